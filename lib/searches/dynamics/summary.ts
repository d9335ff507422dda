// A system that was found or fitted, in words.
import type { ReportedSystem, SystemErrors } from '../../equations/dynamics/result.js';
import { hint, type Place } from '../../hint.js';
import { counted } from '../../report/parts/words.js';
import { describeCalls, extension } from '../../report/text/effort.js';
import { headingOf, wayOn } from '../../report/text/heading.js';
import { lines, table } from '../../report/text/layout.js';
import { paragraphs } from '../../strings.js';
import { brief } from '../../tables/names.js';
import { errorFigure } from '../discover/summary.js';
import { constantsTable } from '../fit/constants.js';
import type { DynamicsResult, Layout, SavedSystemFit, SystemFit } from './status.js';

/** An error on new rows is warned of if it is this many times the fitted rows', unless it is under a tenth of the variance. */
const FAR_WORSE = 10;
const HARMLESS_NMSE = 0.1;

export const NO_LAW =
  'No law was found: no system explains the states better than noise or a random walk by more than chance would.';
export const NMSE_MEANING =
  "NMSE is an integrated state's mean squared error over its variance in the fitted rows: 0 is a perfect fit.";

/** What a reader must know before trusting a system. */
export function caveatsOf({
  explained,
  segments,
  starts,
  noise,
  train,
  heldOut,
  tests,
}: ReportedSystem): (string | false)[] {
  const fails = ({ nmse }: SystemErrors): boolean =>
    !((nmse ?? Infinity) < Math.max(HARMLESS_NMSE, FAR_WORSE * train.nmse));
  return [
    !explained &&
      'The residuals are not independent noise, so the system leaves something out, and its standard errors are too small.',
    segments > starts.length &&
      `One start could not carry a whole trajectory, as happens with chaos or a missing term, so the fit has ${segments} stretches, each with its own start.`,
    [heldOut, ...tests].some((errors) => errors && fails(errors)) && 'It does far worse on rows that it never saw.',
    noise === 'relative' && 'The noise grows with the states, so the constants weigh rows by it.',
  ];
}

export function errorRows({ train, heldOut, tests }: ReportedSystem): [label: string, errors: SystemErrors][] {
  const all = [
    ['Training', train],
    ...(heldOut ? [['Held out', heldOut]] : []),
    ...tests.map((test) => [`Test, ${test.file}`, test]),
  ];
  return all as [string, SystemErrors][];
}

const indented = (text: string): string => text.replace(/^/gm, '    ');

function describeSystem(system: ReportedSystem, { columns }: Layout): string {
  const renamed = columns.filter(({ name, identifier }) => name !== identifier);
  const states = Object.keys(system.train.states);
  return paragraphs(
    indented(system.expression),
    system.form !== system.expression && indented(system.form),
    renamed.length > 0 && `Here ${renamed.map(({ name, identifier }) => `${identifier} is "${name}"`).join(', ')}.`,
    constantsTable(system),
    table([
      ['NMSE', ...states.map((name) => brief(name))],
      ...errorRows(system).map(([label, errors]) => [label, ...states.map((name) => errorFigure(errors.states[name]))]),
    ]),
    lines(NMSE_MEANING, ...caveatsOf(system)),
  );
}

const nextSteps = (run: string, place: Place): string[][] => [
  ['Integrate it:', hint(place, `predict ${run} TABLE`)],
  ['Save it:', hint(place, `export ${run} --out FOLDER`)],
];

export function describeSystemFit(result: SystemFit | SavedSystemFit, place: Place): string {
  return paragraphs(
    `Fitted to ${counted(result.rows, 'row')} of ${counted(result.starts.length, 'trajectory', 'trajectories')}.`,
    describeSystem(result, result),
    'run' in result && table(nextSteps(result.run, place), 2),
  );
}

export function describeDynamics(result: DynamicsResult, place: Place): string {
  const { generations, front, best, model, run } = result;
  const heading = headingOf(result, generations.length);
  const leader = generations.at(-1);
  if (!best) {
    const soFar = leader && `Best so far, with a training NMSE of ${errorFigure(leader.nmse)}: ${leader.expression}`;
    return lines(heading, soFar, wayOn(result, place));
  }
  const [header, ...rows] = table(
    [
      ['Entry', 'Size', 'Training NMSE', ...(best.heldOut ? ['Held-out NMSE'] : [])],
      ...front.map(({ entry, complexity, train, heldOut }) => [
        `${entry === best.entry ? 'pick → ' : ''}${entry}`,
        `${complexity}`,
        ...[train, ...(heldOut ? [heldOut] : [])].map(({ nmse }) => errorFigure(nmse)),
      ]),
    ],
    0,
  ).split('\n');
  return paragraphs(
    heading,
    result.relationFound ? describeSystem(best, result) : NO_LAW,
    result.relationFound &&
      !best.heldOut &&
      best.tests.length === 0 &&
      'No row was held out, so the error from another start may be larger.',
    lines(`${header}   System`, ...rows.map((row, index) => `${row}   ${front[index].form.replaceAll('\n', '; ')}`)),
    model ? describeCalls(result) : 'No model was called.',
    table([...nextSteps(run, place), ['Search on:', extension(result, place)]], 2),
  );
}

export const systemHeadline = ({ train, complexity }: ReportedSystem): string =>
  `training NMSE ${errorFigure(train.nmse)} at size ${complexity}`;
