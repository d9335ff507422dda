// The pages of a system that was found or fitted, with its trajectories drawn over the data.
import { resultAfter } from '../../coevo/results.js';
import { followAll, keptRows } from '../../equations/dynamics/held-out.js';
import { curveFor, densePaths, pathsOf } from '../../equations/dynamics/paths.js';
import type { Findings, StoredSystem } from '../../equations/dynamics/result.js';
import { indicesOf, selectTrajectories, seriesOf, timesOf, type Span } from '../../equations/dynamics/series.js';
import { filledIn, latexLines, type System } from '../../equations/dynamics/system.js';
import type { Variable } from '../../equations/syntax/names.js';
import { courseOf, headOf, type Lens } from '../../report/coevo/lens.js';
import { adviceSection } from '../../report/coevo/advice.js';
import { librarySection } from '../../report/coevo/library.js';
import { modelSection, searchSection } from '../../report/coevo/samples.js';
import { chart, charts, type Mark, type Point } from '../../report/parts/chart.js';
import { evenIndices, evenly } from '../../report/parts/lists.js';
import { clip, el, type Content } from '../../report/parts/markup.js';
import {
  folded,
  note,
  scrolling,
  settingsSection,
  standing,
  startedOn,
  tiles,
  verdict,
} from '../../report/parts/page.js';
import type { Page, Section, Subject } from '../../report/parts/page.js';
import { counted, lastPart, sentences, significant } from '../../report/parts/words.js';
import type { Store } from '../../store/store.js';
import { frontSection } from '../discover/report/front.js';
import { typeset } from '../discover/report/maths.js';
import { DIGITS, ERROR_AND_SIZE, leaderErrors } from '../discover/report/page.js';
import { loadTable } from '../discover/snapshot.js';
import { constantsSection, flatSettings, noticesOf } from '../fit/report.js';
import { splitOf, type DynamicsPlan, type Fitting, type SystemFitPlan } from './plan.js';
import { upToDate, type DynamicsResult, type SavedSystemFit } from './status.js';
import { caveatsOf, errorRows, inferredOf, NMSE_MEANING, NO_LAW } from './summary.js';
import { labelsOf } from './table.js';

/** As many as the palette tells apart. */
const MOST_TRAJECTORIES = 8;
/** The dots in one chart, which keeps the page small. */
const MOST_POINTS = 1500;

export const shown = (system: System, columns: Variable[], digits?: number): Content =>
  latexLines(system, columns, digits).map((line) => el('div', scrolling('Rate', typeset(line))));

function systemHeadline(system: StoredSystem, columns: Variable[], claim: string): Content {
  return [
    verdict(claim),
    el('div.equation', shown(system.rates, columns)),
    noticesOf(inferredOf(system)),
    tiles(
      ...errorRows(system)
        .map(([label, { nmse }]) => ({ label: `${clip(label, 40)} NMSE`, value: significant(nmse) }))
        .reverse(),
      system.chiSquare !== null && { label: 'Chi-square', value: significant(system.chiSquare, 4) },
      { label: 'Size', value: system.complexity },
    ),
    note(sentences(...caveatsOf(system), NMSE_MEANING)),
    folded('As Python and LaTeX', el('pre', system.python, '\n', system.latex)),
  ];
}

async function trajectoriesSection(store: Store, plan: Fitting, system: StoredSystem): Promise<Section> {
  const { data, kept, columns } = splitOf(await loadTable(store, plan.table), plan);
  const fitted = keptRows(data, kept);
  const fittedPaths = pathsOf(system.curves, system.restarts, seriesOf(selectTrajectories(data, fitted)));
  const paths = followAll(system.rates, fittedPaths, data, kept);
  const times = timesOf(data);
  const labels = labelsOf(plan.table);
  const drawn = evenIndices(data.spans.length, MOST_TRAJECTORIES);
  const most = Math.floor(MOST_POINTS / drawn.length);
  const course = seriesOf(data);
  const fittedRows = fitted.flat();
  const restarts = system.restarts.map(([row]) => fittedRows[row]);
  const parts = drawn.map((index) => {
    const [from, to] = data.spans[index];
    const end = from + kept[index];
    const cuts = [...restarts.filter((row) => row >= from && row < end), end];
    const { tree } = curveFor(system.curves, index)!;
    const curves = (spans: Span[]): Point[][][] => spans.map((span) => densePaths(tree, course, paths, span));
    return {
      rows: evenly(indicesOf([from, to]), most),
      lines: curves(
        evenly(
          cuts.slice(1).map((cut, at): Span => [cuts[at], cut]),
          most,
        ),
      ),
      forecasts: curves(end < to ? [[Math.max(from, end - 1), to]] : []),
      label: labels[index],
    };
  });
  const axis = ({ name, countedIn }: Variable): { label: string } => ({
    label: countedIn ? `${name}, in ${countedIn}` : name,
  });
  const pictures = columns.slice(0, plan.states).flatMap((column, state) => {
    const dots = (value: (row: number) => number): Mark[] =>
      parts.map(({ rows, label }, colour) => ({
        kind: 'dots',
        colour,
        label,
        points: rows.map((row): Point => [times[row], value(row)]),
      }));
    const curves = parts.flatMap(({ lines, forecasts }, colour): Mark[] => [
      ...lines.map((line): Mark => ({
        kind: 'line',
        colour,
        points: evenly(line[state], Math.ceil((2 * most) / lines.length) + 1),
      })),
      ...forecasts.map((line): Mark => ({ kind: 'dashes', colour, points: evenly(line[state], most) })),
    ]);
    const x = axis(columns.at(-1)!);
    const residuals = dots((row) => data.columns[state][row] - paths[state][row]);
    return [
      chart({ title: column.name, x, y: axis(column), marks: [...dots((row) => data.columns[state][row]), ...curves] }),
      chart({
        title: `Residuals of ${column.name}`,
        x,
        y: { label: 'Measured minus integrated' },
        marks: [{ kind: 'rule', y: 0, colour: 'grey' }, ...residuals],
      }),
    ];
  });
  const legend = sentences(
    'Dots are measurements, and lines are the integrated system.',
    system.heldOut && 'A dashed line runs through held-out rows.',
    drawn.length < data.spans.length && `${drawn.length} of the ${data.spans.length} trajectories are drawn.`,
  );
  return { title: 'Trajectories', content: [note(legend), charts(...pictures)] };
}

export const rolesOf = ({ table }: Fitting): { dynamics: string; by?: string; uncertainty?: string } => ({
  dynamics: table.target.name,
  by: table.group?.name,
  uncertainty: table.stateUncertainties?.map(({ name }) => name).join(', '),
});

export async function systemFitPage(
  store: Store,
  { run, result }: Subject<SystemFitPlan, SavedSystemFit>,
): Promise<Page> {
  const { plan } = run;
  const system = upToDate(plan.findings.front[0]);
  const claim = `This system was fitted to all ${counted(result.rows, 'row')}, so its error is a training error.`;
  return {
    kind: 'fit',
    title: run.name,
    facts: [lastPart(run.plan.table.file), `started ${startedOn(run)}`],
    headline: systemHeadline(system, result.columns, claim),
    sections: [
      await trajectoriesSection(store, plan, system),
      constantsSection(inferredOf(system), system.form),
      settingsSection(flatSettings({ ...plan.settings, ...rolesOf(plan), error: undefined }), plan.notes),
    ],
  };
}

function claimOf({ front, pick, relationFound }: Findings): string {
  if (!relationFound) return NO_LAW;
  const { heldOut, explained } = front[pick];
  return sentences(
    explained
      ? 'This system leaves only noise in the rows that it was fitted to.'
      : 'This system is the pick, but it leaves more than noise.',
    !heldOut && 'No row of the table was held out, so its training error may flatter it.',
  );
}

export async function dynamicsPage(store: Store, subject: Subject<DynamicsPlan, DynamicsResult>): Promise<Page> {
  const { run, result } = subject;
  const { plan } = run;
  const { columns, generations } = result;
  const finished = generations.length;
  const findings = result.best && (await run.outcome(finished).read<Findings>('result'));
  const leader = finished > 0 ? (await resultAfter<System>(run.records, finished)).candidates.at(0) : undefined;
  const best = findings && upToDate(findings.front[findings.pick]);
  const lens: Lens<System> = { ...ERROR_AND_SIZE, show: ({ solution }) => shown(filledIn(solution), columns, DIGITS) };
  const soFar = leader
    ? [
        verdict('This system leads so far. Held-out rows are scored when the run ends.'),
        el('div.equation', shown(filledIn(leader.solution), columns)),
      ]
    : verdict('No valid system has been found.');
  const entries = findings?.front.map(({ rates, complexity, train, heldOut }, index) => ({
    latex: latexLines(rates, columns, DIGITS).join(', \\quad '),
    complexity,
    train: train.nmse,
    heldOut: heldOut?.nmse,
    isPick: index === findings.pick,
  }));
  return {
    kind: 'discover',
    ...headOf(subject, lastPart(plan.table.file)),
    headline: [best ? systemHeadline(best, columns, claimOf(findings)) : soFar, standing(result, finished)],
    sections: [
      best && (await trajectoriesSection(store, plan, best)),
      best && constantsSection(inferredOf(best), best.form),
      entries && frontSection(entries, true),
      await searchSection(subject, lens, leaderErrors(result)),
      await modelSection(subject),
      await librarySection(subject),
      adviceSection(subject),
      settingsSection({ ...rolesOf(plan), ...courseOf(subject), ...plan.equations }, plan.notes),
    ],
  };
}
