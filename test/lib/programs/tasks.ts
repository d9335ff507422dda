// Task folders, and a scripted model that answers each request for a program with the next of a list.
import { spawnSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { updateLibrary } from '../../../lib/coevo/generation.js';
import { propose } from '../../../lib/coevo/island.js';
import { begin } from '../../../lib/coevo/start.js';
import { Bench } from '../../../lib/programs/bench.js';
import { planImprovement } from '../../../lib/searches/improve/plan.js';
import { readRequest } from '../../../lib/searches/improve/request.js';
import { openSearch, select } from '../../../lib/searches/improve/search.js';
import { improveResult } from '../../../lib/searches/improve/status.js';
import { conclude } from '../../../lib/searches/improve/winner.js';
import { Run } from '../../../lib/store/run.js';
import { scratch } from '../../support/models.js';
import { completion } from '../chat/scripted.js';
import { embedder, MemoryStore, scriptedChat } from '../coevo/word-game.js';
import { canSandbox } from '../sandbox/users.js';

export const hasPython = canSandbox && spawnSync('python3', ['--version']).status === 0;

export function folderOf(files) {
  const folder = scratch();
  for (const [path, contents] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), contents);
  }
  return folder;
}

export const marked = (body) => `// EVOLVE-BLOCK-START\n${body}\n// EVOLVE-BLOCK-END\n`;
export const reply = (code) => `Description: A try.\nCode:\n\`\`\`\n${code}\n\`\`\``;
export const edit = (from, to) => `<<<<<<< SEARCH\n${from}\n=======\n${to}\n>>>>>>> REPLACE`;

/** The score is the number that the program exports, times the one in the file that the command names. */
export function numberTask(settings = '', files = {}) {
  return folderOf({
    'skerry.yaml': `description: Export a large number.\nprogram: program.mjs\nevaluate: node evaluate.mjs factor.txt\n${settings}`,
    'program.mjs': marked('export default 1;'),
    'factor.txt': '1',
    'evaluate.mjs': `
      import { readFileSync } from 'node:fs';
      const factor = Number(readFileSync(process.argv[2], 'utf8'));
      const { default: value } = await import('./program.mjs');
      console.log(JSON.stringify({ score: factor * value, feedback: 'It gave ' + factor * value + '.' }));
      process.exit();`,
    ...files,
  });
}

/** One call for each proposal, on one island. */
const PLAIN = { tree: [], islands: 1, librarySize: 0 };

export function inTurn(replies) {
  return (_, index) => completion(replies[index % replies.length]);
}

/** Plans a run, and goes through its units in this process. */
export async function improveHere(
  folder,
  script,
  options = {},
  { home = { folder: scratch(), store: new MemoryStore() }, name = 'a' } = {},
) {
  const plan = await planImprovement(home, folder, {
    llm: 'm',
    baseUrl: 'http://localhost/v1',
    ...PLAIN,
    generations: 1,
    ...options,
  });
  const { generations, maxCalls } = plan.limits;
  const run = await Run.create(home.store, { name }, { kind: 'improve', generations, plan });
  const search = { ...openSearch(home, run), maxCalls };
  let calls = 0;
  const chat = scriptedChat(typeof script === 'function' ? script : () => script[calls++ % script.length]);
  await begin(search, [], embedder);
  for (let generation = 0; generation < generations; generation++) {
    const islands = [...Array(plan.search.islands).keys()];
    await Promise.all(islands.map((island) => propose(search, { generation, island }, { chat, embedder })));
    if (plan.search.librarySize > 0) await updateLibrary(search, generation, { chat, embedder });
    await select(search, generation, 1);
  }
  await conclude(home, run, generations);
  const prompts = chat.requests.map(({ messages }) => messages.map(({ content }) => content).join('\n'));
  return { ...(await improveResult(run, await run.state(), 'completed')), prompts, requests: chat.requests };
}

/** Measures programs with the evaluator of a folder that holds these files. */
export async function measuredBy(files, programs) {
  const records = scratch();
  const request = await readRequest(folderOf(files), { llm: 'm' }, records);
  const bench = await Bench.open(request.setup, 'search', request.files, records);
  return Promise.all(programs.map((program) => bench.measure(program))).finally(() => bench.close());
}
