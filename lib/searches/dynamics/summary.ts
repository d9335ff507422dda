// A system that was found or fitted, in words.
import type { ReportedSystem, SystemErrors } from '../../equations/dynamics/result.js';
import type { Place } from '../../hint.js';
import { counted } from '../../report/parts/words.js';
import { describeCalls, extension } from '../../report/text/effort.js';
import { headingOf, wayOn } from '../../report/text/heading.js';
import { lines, table } from '../../report/text/layout.js';
import { paragraphs } from '../../strings.js';
import { brief } from '../../tables/names.js';
import { errorFigure, frontTable } from '../discover/summary.js';
import { constantsTable } from '../fit/constants.js';
import { describeNoise, describeWarnings, usesOf, type Inferred } from '../fit/summary.js';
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

export const inferredOf = (system: ReportedSystem): Inferred => ({ ...system, nmse: system.train.nmse });

const indented = (text: string): string => text.replace(/^/gm, '    ');

function describeSystem(system: ReportedSystem, { columns }: Layout): string {
  const renamed = columns.filter(({ name, identifier }) => name !== identifier);
  const states = Object.keys(system.train.states);
  return paragraphs(
    indented(system.expression),
    system.form !== system.expression && indented(system.form),
    renamed.length > 0 && `Here ${renamed.map(({ name, identifier }) => `${identifier} is "${name}"`).join(', ')}.`,
    constantsTable(inferredOf(system)),
    table([
      ['NMSE', ...states.map((name) => brief(name))],
      ...errorRows(system).map(([label, errors]) => [label, ...states.map((name) => errorFigure(errors.states[name]))]),
    ]),
    lines(NMSE_MEANING, describeNoise(inferredOf(system)), ...caveatsOf(system)),
    describeWarnings(inferredOf(system)),
  );
}

export function describeSystemFit(result: SystemFit | SavedSystemFit, place: Place): string {
  return paragraphs(
    `Fitted to ${counted(result.rows, 'row')} of ${counted(result.starts.length, 'trajectory', 'trajectories')}.`,
    describeSystem(result, result),
    'run' in result && table(usesOf(result.run, place), 2),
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
  return paragraphs(
    heading,
    result.relationFound ? describeSystem(best, result) : NO_LAW,
    result.relationFound &&
      !best.heldOut &&
      best.tests.length === 0 &&
      'No row was held out, so the error from another start may be larger.',
    frontTable(
      front.map((entry) => ({ ...entry, expression: entry.form.replaceAll('\n', '; ') })),
      best,
    ),
    model ? describeCalls(result) : 'No model was called.',
    table([...usesOf(run, place), ['Search on:', extension(result, place)]], 2),
  );
}

export const systemHeadline = ({ train, complexity }: ReportedSystem): string =>
  `training NMSE ${errorFigure(train.nmse)} at size ${complexity}`;
