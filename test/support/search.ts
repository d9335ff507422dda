import { planEvolution } from '../../lib/searches/evolve/plan.js';
import { summaryOf } from '../../lib/searches/evolve/records.js';
import { sample } from '../../lib/searches/evolve/work/sample.js';
import { EroSearch } from '../../lib/searches/evolve/work/search.js';
import { evolveResult } from '../../lib/searches/evolve/status.js';
import { openHome } from '../../lib/home.js';
import { Run } from '../../lib/store/run.js';
import { scratch, tiny } from './models.js';

export async function plan(tasks, options = {}, home = openHome({ home: scratch() })) {
  return planEvolution(home.store, [tasks].flat(), { model: tiny(), population: 16, generations: 4, ...options });
}

/** Goes through a run's units in this process, in the order that the workflows do. One that `forgets` loads the model anew for each. */
export async function evolveHere(
  tasks,
  options,
  {
    home = openHome({ home: scratch() }),
    name = 'r',
    forgets = false,
    open = (run) => EroSearch.open(home, run),
    onGeneration = () => undefined,
  } = {},
) {
  const planned = await plan(tasks, options, home);
  const run = await Run.create(
    home.store,
    { name },
    { kind: 'evolve', generations: planned.settings.generations, plan: planned },
  );
  let search = await open(run);
  const next = async () => {
    if (!forgets) return search;
    search.evaluator.close();
    return (search = await open(run));
  };
  const summaries = [];
  try {
    await search.prepare();
    while (summaries.length < planned.settings.generations && !summaries.at(-1)?.stop) {
      const generation = summaries.length;
      for (const [island, units] of (await sample(run, generation)).units.entries()) {
        for (const unit of units.keys()) await (await next()).evaluate(generation, island, unit);
      }
      await (await next()).aggregate(generation);
      await onGeneration(search.evaluator);
      summaries.push(await summaryOf(run, generation));
    }
    await search.finish(summaries.length);
  } finally {
    search.evaluator.close();
  }
  return { home, run, summaries, result: await evolveResult(run, await run.state(), 'completed') };
}
