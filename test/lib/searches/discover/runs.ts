// Tables as files, a scripted model, and a run's units called in order with no Temporal.
import { refine } from '../../../../lib/coevo/island.js';
import { begin } from '../../../../lib/coevo/start.js';
import { planDiscovery } from '../../../../lib/searches/discover/plan.js';
import { conclude, openSearch, select } from '../../../../lib/searches/discover/search.js';
import { openHome } from '../../../../lib/home.js';
import { Random } from '../../../../lib/random.js';
import { Run } from '../../../../lib/store/run.js';
import { toCsv } from '../../../../lib/tables/csv.js';
import { file, scratch } from '../../../support/models.js';
import { completion } from '../../chat/scripted.js';

export function csvOf({ inputs, target }) {
  const columns = [...inputs, target];
  const rows = Array.from(target.values, (_, row) => columns.map(({ values }) => values[row]));
  return file('table.csv', toCsv([columns.map(({ name }) => name), ...rows]));
}

/** Proposes sums of terms in x and v. The reply depends on the request alone. */
export function proposer({ messages, seed }) {
  const random = new Random(seed);
  const prompt = messages.at(-1).content;
  const terms = random.shuffled(['x', 'v', 'x * v', 'x ** 2', 'np.sin(v)', 'np.exp(x)']).slice(0, 1 + random.int(3));
  if (prompt.includes('numbered list')) return completion(`1. Try ${terms[0]}\n2. Try less\n3. Try more`);
  if (prompt.includes('Definition:'))
    return completion(`Name: Term\nDefinition: Add ${terms[0]}.\nDescription: It helped.`);
  const sum = terms.map((term, index) => `params[${index}] * ${term}`).join(' + ');
  return completion(
    `Description: A sum.\nFormula: $$y$$\nCode:\n\`\`\`python\ndef equation(x, v, params):\n    return ${sum}\n\`\`\``,
  );
}

export async function newRun(table, options = {}) {
  const { store, folder: home } = openHome({ home: scratch() });
  const plan = await planDiscovery(store, table, { islands: 1, ...options });
  const run = await Run.create(
    store,
    { name: 'a', stem: '' },
    { kind: 'discover', generations: plan.limits.generations, plan },
  );
  return { home, store, run };
}

/** Goes on until the run ends. Without `refining` the guesses alone compete, which takes no time. */
export async function finish({ store, run }, { refining = false, seconds = 1 } = {}) {
  const search = await openSearch(store, run);
  if (!refining) search.problem.refine = async () => [];
  await begin(search, [], undefined);
  for (;;) {
    const { finished: generation, generations, stop } = await run.state();
    if (stop || generation >= generations) return conclude(store, run, generation);
    await refine(search, { generation, island: 0 });
    await select(search, generation, seconds);
  }
}
