// An equation of a run's front, made ready for `predict`. Its intervals are worked out from the run's own rows.
import { splitTable } from '../../equations/dataset.js';
import { selectRows, type Rows } from '../../equations/numerics/rows.js';
import { valuesOf } from '../../equations/numerics/tape.js';
import { curveThrough, scatterOf, type Curve } from '../../equations/prediction.js';
import { usesInput, type Expression } from '../../equations/syntax/expression.js';
import type { Store } from '../../store/store.js';
import type { Predictor } from '../kind.js';
import { entryOf } from './entry.js';
import type { DiscoverRun } from './records.js';
import { loadTable } from './snapshot.js';

export async function discoverPredictor(store: Store, run: DiscoverRun, wanted?: number): Promise<Predictor> {
  const { discovery, equation, entry } = await entryOf(store, run, wanted);
  const { tree, expression } = equation;
  const { table, equations, seed } = run.plan;
  const throughRows = async (): Promise<Curve> => {
    const { whole, places } = splitTable(await loadTable(store, table), equations, seed);
    const aside = new Set(discovery.farRows?.filter(({ use }) => use === 'set aside').map(({ row }) => row - 1));
    const seen = selectRows(
      whole,
      places.seen.filter((row) => !aside.has(row)),
    );
    const widening = Math.sqrt(seen.count / (discovery.dependence?.independentRows ?? seen.count));
    const curve = curveThrough(tree, discovery.error === 'mixed' ? weighedByScatter(seen, tree) : seen, widening);
    return { ...curve, ranges: discovery.inputs.map(({ range }) => range) };
  };
  return {
    entry,
    expression,
    table,
    curves: equation.curves ?? [await throughRows()],
    notes: [
      `Entry ${entry} of ${run.name}: ${discovery.target.identifier} = ${expression}`,
      ...(!usesInput(tree) && !discovery.relationFound ? ['The run found no relation, so this is a constant.'] : []),
    ],
  };
}

function weighedByScatter(rows: Rows, tree: Expression): Rows {
  const values = valuesOf(tree, rows.inputs, rows.count);
  const { floor, share } = scatterOf(
    values,
    rows.target.map((measured, row) => measured - values[row]),
  );
  return { ...rows, weights: values.map((value) => 1 / (Math.hypot(floor, share * value) || 1)) };
}
