// The servers, and a laptop with the user's files, from which every run is started.
import { cpSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { remember } from '../../lib/cache.js';
import { Random } from '../../lib/random.js';
import { BucketStore } from '../../lib/store/bucket.js';
import { Run } from '../../lib/store/run.js';
import { TINY_MODEL, writeTask } from '../faults/subjects.js';
import { until } from '../support/waiting.js';
import { Machine } from './machine.js';
import { CHAT_KEY, startBucket, startChat, startTemporal, STORE } from './servers.js';

interface Paths {
  weed: string;
  temporal: string;
  /** The folder of the sentence embedder, named by its commit. */
  embedder: string;
  root: string;
}

/** What a machine has besides Skerry itself. */
interface Equipment {
  /** Where its copy of the tiny checkpoint lies, and of the score module. */
  model?: string;
  score?: string;
  /** The chat server's key, and the embedder that it would otherwise download. */
  chat?: boolean;
}

export class Testbed {
  readonly store = new BucketStore(STORE);
  /** Who sent each chat call. */
  readonly chatSenders = startChat();
  laptop!: Machine;

  private constructor(
    private readonly paths: Paths,
    private readonly env: NodeJS.ProcessEnv,
  ) {}

  static async start(paths: Paths): Promise<Testbed> {
    const { root, weed, temporal } = paths;
    const settings = await Promise.all([
      startBucket(weed, join(root, 'weed')),
      startTemporal(temporal, join(root, 'tls')),
    ]);
    const env = Object.assign({ PATH: `${process.env.PATH}:${dirname(temporal)}`, HF_HUB_OFFLINE: '1' }, ...settings);
    Object.assign(process.env, env);
    const testbed = new Testbed(paths, env);
    testbed.laptop = await testbed.machine('laptop', { model: 'model', score: 'score.mjs', chat: true });
    writeInputs(testbed.laptop.folder);
    return testbed;
  }

  async machine(name: string, { model, score, chat }: Equipment = {}): Promise<Machine> {
    const machine = await Machine.create(this.paths.root, name, {
      ...this.env,
      ...(chat && { SKERRY_API_KEY: CHAT_KEY }),
    });
    if (model) cpSync(TINY_MODEL, join(machine.folder, model), { recursive: true });
    if (score) writeFileSync(join(machine.folder, score), 'export default (reply) => reply.codePointAt(0) % 97 || 0;');
    if (chat) {
      const [cached, commit] = [
        join(machine.folder, '.cache/skerry/models/Xenova--all-MiniLM-L6-v2'),
        basename(this.paths.embedder),
      ];
      cpSync(this.paths.embedder, join(cached, commit), { recursive: true, dereference: true });
      await remember(join(cached, 'refs/main'), commit);
    }
    return machine;
  }

  async untilFinished(name: string, generations: number): Promise<void> {
    const run = await Run.open(this.store, name);
    await until(async () => (await run.state()).finished >= generations);
  }
}

function writeInputs(folder: string): void {
  writeTask(folder);
  const random = new Random(1);
  const draw = (): number => 1 + random.int(2000) / 1000;
  const rows = Array.from({ length: 60 }, () => [draw(), draw()]).map(
    ([x, v]) => `${x},${v},${x * v + Math.sin(v) + draw() / 20}`,
  );
  writeFileSync(join(folder, 'table.csv'), ['x,v,y', ...rows].join('\n'));
}
