// An equation against the rows of its tables: predictions and residuals.
import type { DiscoverPlan } from '../plan.js';
import { loadTable, type StoredTable } from '../snapshot.js';
import { splitTable } from '../../../equations/dataset.js';
import { inputsOf, type Expression } from '../../../equations/syntax/expression.js';
import { rangeOf, type Rows } from '../../../equations/numerics/rows.js';
import { valuesOf } from '../../../equations/numerics/tape.js';
import { sum } from '../../../statistics.js';
import type { Store } from '../../../store/store.js';
import { chart, charts, type Axis, type Colour, type Mark, type Point } from '../../../report/parts/chart.js';
import { evenIndices } from '../../../report/parts/lists.js';
import type { Content } from '../../../report/parts/markup.js';
import { note, type Section } from '../../../report/parts/page.js';
import { counted, lastPart, sentences, whole } from '../../../report/parts/words.js';

interface Row {
  inputs: number[];
  measured: number;
  predicted: number;
  residual: number;
}

interface Part {
  label: string;
  colour: Colour;
  count: number;
  undefinedRows: number;
  /** Those that are drawn. */
  rows: Row[];
}

/** More dots than this only overlap. */
const MOST_ROWS = 1000;
/** Each test file and each input has a chart of its own, and more would swell the page. */
const MOST_TESTS = 4;
const MOST_INPUTS = 4;
const CURVE_POINTS = 400;

/** Held-out and test rows are drawn only for an equation that `isFinal`, since looking at them sooner would steer the run. */
export async function fitSection(
  store: Store,
  plan: DiscoverPlan,
  equation: Expression,
  isFinal: boolean,
): Promise<Section> {
  const { seen, heldOut, error } = splitTable(await loadTable(store, plan.table), plan.equations, plan.seed);
  const isRelative = error === 'relative';
  const parts = [partOf('Training', 0, seen, equation, isRelative)];
  if (isFinal && heldOut) parts.push(partOf('Held out', 1, heldOut, equation, isRelative));
  for (const [index, test] of plan.tests.slice(0, isFinal ? MOST_TESTS : 0).entries()) {
    const { inputs, target } = await loadTable(store, test);
    const rows = { inputs: inputs.map(({ values }) => values), target: target.values };
    parts.push(partOf(`Test, ${lastPart(test.file)}`, 2 + index, rows, equation, isRelative));
  }
  const used = inputsOf(equation);
  const curves = (isLog: boolean): Mark[] => [
    curveOf(
      equation,
      used[0],
      parts.flatMap((part) => part.rows),
      isLog,
    ),
  ];
  return {
    title: 'Data against prediction',
    content: [
      note(isFinal && plan.tests.length > MOST_TESTS && `The first ${MOST_TESTS} test files are drawn.`),
      fitCharts(parts, plan.table, used, isRelative, curves),
    ],
  };
}

/** `curves` are drawn through the rows if only one input is `used`. */
export function fitCharts(
  parts: Part[],
  table: StoredTable,
  used: number[],
  isRelative: boolean,
  curves: (isLog: boolean) => Mark[],
): Content {
  const rows = parts.flatMap((part) => part.rows);
  const dots = (pointOf: (row: Row) => Point, isLabelled = false): Mark[] =>
    parts.map(({ label, colour, rows }) => ({
      kind: 'dots',
      points: rows.map(pointOf),
      colour,
      label: isLabelled ? label : undefined,
    }));

  const isLog = isRelative && rows.every(({ measured, predicted }) => measured > 0 && predicted > 0);
  const name = table.target.name;
  const target = (side: string): Axis => ({ label: `${side} ${name}`, scale: isLog ? 'log' : undefined });
  const residual: Axis = { label: `Measured − predicted${isRelative ? ', over the size of the measured' : ''}` };
  const zero: Mark = { kind: 'rule', y: 0, colour: 'grey' };
  const diagonal = rangeOf(Float64Array.from(rows, ({ measured }) => measured)).map((end): Point => [end, end]);
  const inputAxis = (input: number): Axis => ({ label: table.inputs[input].name });
  const [total, undefinedRows] = [sum(parts.map(({ count }) => count)), sum(parts.map((part) => part.undefinedRows))];
  return [
    note(
      sentences(
        rows.length + undefinedRows < total &&
          `${whole(rows.length)} of ${whole(total)} rows are drawn: an even sample of each part, with its largest residual on either side.`,
        undefinedRows > 0 && `The equation is undefined in ${counted(undefinedRows, 'row')}.`,
        used.length > MOST_INPUTS && `Residuals are drawn against ${MOST_INPUTS} of its ${used.length} inputs.`,
      ),
    ),
    charts(
      used.length === 1 &&
        chart({
          title: 'The equation through the data',
          x: inputAxis(used[0]),
          y: target('Measured'),
          marks: [...dots((row) => [row.inputs[used[0]], row.measured], true), ...curves(isLog)],
        }),
      chart({
        title: 'Prediction',
        x: target('Measured'),
        y: target('Predicted'),
        marks: [
          ...dots((row) => [row.measured, row.predicted], true),
          { kind: 'dashes', points: diagonal, colour: 'grey', label: 'A perfect fit' },
        ],
      }),
      chart({
        title: 'Residuals',
        x: target('Predicted'),
        y: residual,
        marks: [...dots((row) => [row.predicted, row.residual], true), zero],
        caption: 'A pattern here is something that the equation misses.',
      }),
      used.slice(0, MOST_INPUTS).map((input) =>
        chart({
          title: `Residuals by ${inputAxis(input).label}`,
          x: inputAxis(input),
          y: residual,
          marks: [...dots((row) => [row.inputs[input], row.residual]), zero],
        }),
      ),
    ),
  ];
}

export function partOf(
  label: string,
  colour: Colour,
  { inputs, target }: Pick<Rows, 'inputs' | 'target'>,
  equation: Expression,
  isRelative: boolean,
): Part {
  const count = target.length;
  const predicted = valuesOf(equation, inputs, count);
  const residuals = target.map((y, row) => (y - predicted[row]) / (isRelative ? Math.abs(y) : 1));
  const extremes = rangeOf(residuals.filter(Number.isFinite)).map((end) => residuals.indexOf(end));
  const drawn = [...new Set([...evenIndices(count, MOST_ROWS), ...extremes])].filter((row) =>
    Number.isFinite(predicted[row]),
  );
  return {
    label,
    colour,
    count,
    undefinedRows: count - predicted.filter(Number.isFinite).length,
    rows: drawn.map((row) => ({
      inputs: inputs.map((values) => values[row]),
      measured: target[row],
      predicted: predicted[row],
      residual: residuals[row],
    })),
  };
}

/** An equation of one input, over the range of the rows. */
function curveOf(equation: Expression, input: number, rows: Row[], isLog: boolean): Mark {
  const [low, high] = rangeOf(Float64Array.from(rows, (row) => row.inputs[input]));
  const xs = Float64Array.from({ length: CURVE_POINTS }, (_, i) => low + ((high - low) * i) / (CURVE_POINTS - 1));
  const columns = rows[0].inputs.map(() => xs);
  const points = Array.from(valuesOf(equation, columns, CURVE_POINTS), (y, i): Point => [xs[i], y]);
  return { kind: 'line', points: points.filter(([, y]) => y > 0 || !isLog), colour: 'grey', label: 'The equation' };
}
