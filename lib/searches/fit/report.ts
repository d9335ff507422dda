// The page of a saved fit.
import { rowsByGroup } from '../../equations/fitting/groups.js';
import { selectRows, weighRows } from '../../equations/numerics/rows.js';
import { predict, type Curve } from '../../equations/prediction.js';
import { inputsOf } from '../../equations/syntax/expression.js';
import { COLOURS, type Colour, type Mark, type Point, type Span } from '../../report/parts/chart.js';
import { el, type Content } from '../../report/parts/markup.js';
import { folded, note, scrolling, settingsSection, startedOn, table, tiles, verdict } from '../../report/parts/page.js';
import type { Page, Section, Subject } from '../../report/parts/page.js';
import { counted, lastPart, MISSING, sentences, significant, whole } from '../../report/parts/words.js';
import type { Store } from '../../store/store.js';
import { fitCharts, partOf } from '../discover/report/fit.js';
import { typeset } from '../discover/report/maths.js';
import { loadTable, type StoredTable } from '../discover/snapshot.js';
import type { FitPlan, SavedFit } from './saved-fit.js';
import { constantRows } from './constants.js';
import type { FitSettings } from './settings.js';
import { describeNoise, type Inferred } from './summary.js';

/** As many as a chart can tell apart across its width, so that a narrow peak shows. */
const CURVE_POINTS = 1000;
/** More would push the equation off the screen. */
const MOST_WARNINGS = 10;
/** A longer module is cut, so that the page stays small. */
const MOST_PYTHON_LINES = 500;

export async function fitPage(store: Store, { run, result }: Subject<FitPlan, SavedFit>): Promise<Page> {
  const { plan } = run;
  const { groups, chiSquare, degreesOfFreedom } = result;
  return {
    kind: 'fit',
    title: run.name,
    status: result.status,
    facts: [
      lastPart(plan.table.file),
      counted(result.rows, 'row'),
      groups && counted(plan.curves.length, 'group'),
      `fitted ${startedOn(run)}`,
    ],
    headline: [
      verdict('No row was held out from this fit, so its errors are training errors.'),
      el('div.equation', scrolling('The equation', typeset(result.latex))),
      noticesOf(result),
      tiles(
        { label: 'Training NMSE', value: significant(result.nmse), detail: `MSE ${significant(result.mse)}` },
        chiSquare !== null && { label: 'Chi-square', value: significant(chiSquare, 4) },
        { label: 'Degrees of freedom', value: whole(degreesOfFreedom) },
      ),
      folded(
        'As Python and LaTeX',
        el('pre', result.python.split(/^/m).slice(0, MOST_PYTHON_LINES), '\n', result.latex),
      ),
    ],
    sections: [
      constantsSection(result),
      await rowsSection(store, plan.table, plan.curves, plan.settings.error === 'relative', plan.strayRows),
      settingsSection(flatSettings(plan.settings), result.notes),
    ],
  };
}

export function flatSettings(settings: Partial<FitSettings>): object {
  const flat = (value: unknown): unknown =>
    typeof value === 'object' && !Array.isArray(value) ? JSON.stringify(value) : value;
  return Object.fromEntries(Object.entries(settings).map(([name, value]) => [name, flat(value)]));
}

export const noticesOf = ({ warnings }: Inferred): Content =>
  warnings.slice(0, MOST_WARNINGS).map((warning) => el('p.notice', warning));

/** `form` shows where the constants stand, if the page does not. */
export function constantsSection(fit: Inferred, form?: string): Section | false {
  const [header, ...constants] = constantRows(fit, significant);
  return (
    constants.length > 0 && {
      title: 'Constants',
      content: [
        form && el('pre', form),
        table(
          'Constants',
          header,
          constants.map((cells) => ({ cells })),
          { text: fit.groups ? [1] : [] },
        ),
        note(describeNoise(fit)),
        fit.covariance.length > 1 && folded('Correlations', correlations(fit)),
      ],
    }
  );
}

function correlations({ constants, standardErrors, covariance }: Inferred): Section['content'] {
  const names = Object.keys(constants);
  const cell = (i: number, j: number): string => {
    const scale = (standardErrors[names[i]] ?? 0) * (standardErrors[names[j]] ?? 0);
    return scale > 0 && covariance[i][j] !== null ? significant(covariance[i][j] / scale, 4) : MISSING;
  };
  return table(
    'Correlations',
    ['Constant', ...names],
    names.map((name, i) => ({ cells: [name, ...names.map((_, j) => cell(i, j))] })),
  );
}

export async function rowsSection(
  store: Store,
  stored: StoredTable,
  curves: Curve[],
  isRelative: boolean,
  strayRows: number[] = [],
): Promise<Section> {
  const data = await loadTable(store, stored);
  const all = weighRows(data, false);
  const strays = new Set(strayRows);
  const groups = (data.group ? rowsByGroup(data.group).slice(0, COLOURS) : [[...all.target.keys()]]).map((rows) =>
    selectRows(
      all,
      rows.filter((row) => !strays.has(row)),
    ),
  );
  const parts = groups.map((rows, at) =>
    partOf(data.group?.labels?.[at] ?? 'Measured', at, rows, curves[at].tree, isRelative),
  );
  const used = inputsOf(curves[0].tree);
  const marksOf = (isLog: boolean): Mark[] =>
    parts.flatMap((_, at) => curveMarks(curves[at], used[0], data.group ? at : 'grey', isLog));
  return {
    title: 'Data against prediction',
    content: [
      note(
        sentences(
          used.length === 1 && "A band is the 95% interval for the equation's value.",
          strays.size > 0 && 'Rows that were set aside are not drawn.',
          curves.length > COLOURS && `The first ${COLOURS} of ${whole(curves.length)} groups are drawn.`,
        ),
      ),
      fitCharts(parts, stored, used, isRelative, marksOf),
    ],
  };
}

/** An equation of one input over its fitted range, on its band. */
function curveMarks(curve: Curve, input: number, colour: Colour, isLog: boolean): Mark[] {
  const [low, high] = curve.ranges[input];
  const xs = Float64Array.from({ length: CURVE_POINTS }, (_, i) => low + ((high - low) * i) / (CURVE_POINTS - 1));
  const { values, curveMargins } = predict(
    curve,
    curve.ranges.map(() => xs),
    CURVE_POINTS,
  );
  const spans = Array.from(values, (y, i): Span => [xs[i], y - curveMargins[i], y + curveMargins[i]]);
  const points = Array.from(values, (y, i): Point => [xs[i], y]);
  const isDrawn = ([, y]: number[]): boolean => y > 0 || !isLog;
  return [
    { kind: 'band', spans: spans.filter(isDrawn), colour },
    { kind: 'line', points: points.filter(isDrawn), colour, label: colour === 'grey' ? 'The equation' : undefined },
  ];
}
