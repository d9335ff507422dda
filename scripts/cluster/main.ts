// Shows a cluster on one Linux machine: npm run cluster -- [PART...]. It needs SeaweedFS's `weed`, on PATH or in SKERRY_WEED.
// All of it runs in namespaces of its own, so it needs no root, reaches no other network and leaves no process behind.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fetchEmbedder } from '../../lib/model/embeddings.js';
import { runProgram } from '../../lib/process/child.js';
import { temporalBinary } from '../../server/binary.js';
import { rerunInNamespaces } from '../support/namespace.js';
import { succeeds } from '../support/waiting.js';
import { createNetwork } from './machine.js';
import { PARTS } from './parts.js';
import { Testbed } from './testbed.js';

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(PARTS).filter((name) => name !== 'short');
const { SKERRY_TESTBED, SKERRY_WEED: weed = 'weed' } = process.env;

if (SKERRY_TESTBED) {
  // The first process of a namespace gets only the signals that it handles.
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(1));
  await createNetwork();
  const testbed = await Testbed.start(JSON.parse(SKERRY_TESTBED));
  for (const name of names) await PARTS[name](testbed);
  process.exit(0);
}

if (!names.every((name) => name in PARTS)) throw new Error(`The parts are: ${Object.keys(PARTS).join(', ')}.`);
if (!(await succeeds(runProgram(weed, ['version']))))
  throw new Error(`There is no ${weed}. Install SeaweedFS, and set SKERRY_WEED to it.`);
const paths = {
  weed,
  temporal: await temporalBinary(),
  embedder: dirname((await fetchEmbedder()).tokenizer),
  root: mkdtempSync(join(tmpdir(), 'skerry-cluster-')),
};
const namespaces = '--user --map-root-user --net --mount --pid --fork --mount-proc --kill-child'.split(' ');
process.on('exit', () => rmSync(paths.root, { recursive: true, force: true, maxRetries: 5 }));
process.exitCode = await rerunInNamespaces(namespaces, {
  PATH: process.env.PATH,
  SKERRY_TESTBED: JSON.stringify(paths),
  AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true',
});
