// Runs to report on, made in this process with no Temporal.
import { readFileSync } from 'node:fs';
import { propose, refine } from '../../../lib/coevo/island.js';
import { updateLibrary } from '../../../lib/coevo/generation.js';
import { resolveSettings, stepsOf } from '../../../lib/coevo/settings.js';
import { begin } from '../../../lib/coevo/start.js';
import { planDiscovery } from '../../../lib/searches/discover/plan.js';
import { conclude, openSearch, select } from '../../../lib/searches/discover/search.js';
import { openHome } from '../../../lib/home.js';
import { Random } from '../../../lib/random.js';
import { Run } from '../../../lib/store/run.js';
import { report } from '../../../api/report.js';
import { file } from '../../support/models.js';
import { embedder, scriptedChat } from '../coevo/word-game.js';

/** Would run a script, load a picture and end an attribute, an element or a formula, if it were ever markup. */
export const HOSTILE = `"'></title></svg></math><img src=x onerror=alert(1)><script>alert(2)</script>$\\href{a}{b}&amp;`;

export const pageOn = async (home, ...runs) => readFileSync((await report(runs, { home })).path, 'utf8');

/** A page's words, with a bar after each cell. */
export const wordsOf = (page) =>
  page
    .replace(/<style>.*<\/style>/s, '')
    .replace(/<\/t[dh]>/g, '|')
    .replace(/<[^>]*>/g, ' ')
    .replace(/&#(\d+);/g, (_, code) => String.fromCharCode(code))
    .replace(/ *\| */g, '|')
    .replace(/\s+/g, ' ');

const TOPICS = ['power law', 'periodic forcing', 'coupled inputs', 'saturation', 'exponential growth', 'damping'];

/** Proposes sums of terms in two inputs, and now and then something that is no equation. */
export function theorist([x, v] = ['x', 'v'], flourish = '') {
  const all = [x, v, `${x} * ${v}`, `${x} ** 2`, `np.sin(${v})`, `np.exp(${x})`, `${x} / ${v}`, `np.log(${x})`];
  return ({ messages, seed }) => {
    const random = new Random(seed);
    const [prompt, topic] = [messages.at(-1).content, random.pick(TOPICS)];
    const terms = random.shuffled(all).slice(0, 1 + random.int(3));
    if (prompt.includes('numbered list')) return `1. Try ${topic}${flourish}\n2. Drop a term\n3. Look at the limits`;
    if (prompt.includes('Definition:'))
      return `Name: ${flourish}${topic}\nDefinition: ${topic} by ${terms.join(' and ')}.${flourish}\nDescription: It helped.`;
    const sum = random.int(5) ? terms.map((term, index) => `params[${index}] * ${term}`).join(' + ') : 'unknown(1)';
    const code = `def equation(${x}, ${v}, params):\n    return ${sum}`;
    return `Description: A sum of terms.${flourish}\nFormula: $$y${flourish}$$\nCode:\n\`\`\`python\n${code}\n\`\`\``;
  };
}

/** With a `script`, a model proposes. With `stopAfter`, the run is left paused. */
export async function discoverHere(
  home,
  name,
  table,
  { script, model = 'm', course, stopAfter, about, ...options } = {},
) {
  const { store } = openHome({ home });
  const plan = await planDiscovery(store, table, { generations: 3, islands: 1, ...options });
  if (script) {
    plan.search = resolveSettings({ islands: 1, samples: 3, refinerCalls: 0, ...course });
    plan.llm = { kind: 'server', settings: { model } };
    if (about) plan.equations.about = about;
    plan.limits.maxCalls = 1e6;
  }
  const run = await Run.create(store, { name }, { kind: 'discover', generations: plan.limits.generations, plan });
  const search = await openSearch(store, run);
  const [models, steps] = [{ chat: scriptedChat(script), embedder }, stepsOf(plan.search)];
  // Without a model the guesses alone compete, which takes no time.
  if (!script) search.problem.refine = async () => [];
  await begin(search, [], embedder);
  for (;;) {
    const { finished: generation, generations, stop } = await run.state();
    if (generation === stopAfter) return { run };
    if (stop || generation >= generations) return { run, found: await conclude(store, run, generation) };
    for (let island = 0; island < plan.search.islands; island++) {
      if (steps.propose) await propose(search, { generation, island }, models);
      if (steps.refine) await refine(search, { generation, island });
    }
    if (steps.updateLibrary) await updateLibrary(search, generation, models);
    await select(search, generation, 1);
  }
}

/** An ARC task that swaps two cells. */
export function arcTask(name, colour) {
  const pair = (other) => ({ input: [[colour, other]], output: [[other, colour]] });
  return file(`${name}.json`, JSON.stringify({ train: [pair(1), pair(2)], test: [pair(3)] }));
}
