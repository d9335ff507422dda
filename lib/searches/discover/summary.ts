// The results of a search for an equation, in words.
import { paragraphs } from '../../strings.js';
import type { DiscoverResult, ReportedEquation } from './status.js';
import { formatNumber } from '../../equations/syntax/notation.js';
import type { Errors } from '../../equations/numerics/rows.js';
import { UNBALANCED } from '../../equations/units/constants.js';
import { hint, type Place } from '../../hint.js';
import { describeCalls, extension } from '../../report/text/effort.js';
import { headingOf, wayOn } from '../../report/text/heading.js';
import { lines, table } from '../../report/text/layout.js';
import { doubtsAbout } from './doubts.js';
import { constantsTable } from '../fit/constants.js';
import { thinned } from './thinning.js';
import type { DiscoveryExport } from './export.js';
import { counted } from '../../report/parts/words.js';

type Details = NonNullable<DiscoverResult['details']>;

/** The front is cut to this many rows and columns, so that the result fits a terminal. */
const ENTRIES_SHOWN = 12;
const EXPRESSION_WIDTH = 80;

/** What to say of each way to weigh the rows. */
export const WEIGHTS: Record<Details['error'], string | false> = {
  absolute: false,
  relative: 'The constants minimise the relative error. MSE and NMSE are of the plain one.',
  uncertainties: 'The constants weigh each row by its uncertainty. MSE and NMSE do not.',
  mixed: 'The noise grows with the target, so the constants weigh rows by it. MSE and NMSE do not.',
};

const LOST_GUESS =
  'The pick is not the guess that --shared applies to, so it shares no constant. To fit the guess itself, use skerry fit.';

function isGuessLost({ best, relationFound, settings }: DiscoverResult): boolean {
  return Boolean(relationFound && settings.equations.shared?.length && Object.keys(best!.constants).length === 0);
}

export function describeDiscovery(result: DiscoverResult, place: Place): string {
  const { generations, front, best, details } = result;
  const heading = headingOf(result, generations.length);
  const leader = generations.at(-1);
  if (!best || !details) {
    return lines(
      heading,
      leader && `Best so far, with a training NMSE of ${errorFigure(leader.nmse)}: ${leader.expression}`,
      generations.length > 0 && describeEffort(result),
      wayOn(result, place),
    );
  }
  if (!leader) {
    return lines(
      heading,
      `No proposal was valid, so there is no equation. "${hint(place, `export ${result.run} --out FOLDER`)}" gives each reason.`,
      describeEffort(result),
    );
  }
  return paragraphs(
    heading,
    result.relationFound
      ? describePick(best, details)
      : `No relation was found: no equation explains "${details.target.name}" better than ${baselineOf(best, `the constant ${best.expression}`)} by more than chance would.`,
    lines(...doubtsAbout(details), isGuessLost(result) && LOST_GUESS),
    lines(errorsTable(best, details), ...caveats(best, details)),
    frontTable(front, best),
    describeEffort(result),
    nextSteps(result, place),
  );
}

/** Null is what JSON makes of the error of an equation that is undefined in some row. */
export function errorFigure(value: number | null): string {
  if (value === null || !Number.isFinite(value)) return 'undefined';
  return value === 0 || (value >= 0.001 && value < 1e4) ? formatNumber(value, 3) : value.toExponential(2);
}

export function describeChiSquare(chiSquare: number, degreesOfFreedom: number): string {
  const freedom = counted(degreesOfFreedom, 'degree of freedom', 'degrees of freedom');
  return `Chi-square is ${formatNumber(chiSquare, 4)} on ${freedom}. Standard errors follow from the given uncertainties, and are not rescaled.`;
}

/** What the pick is where no relation was found. */
export const baselineOf = ({ groups }: Pick<ReportedEquation, 'groups'>, single: string): string =>
  groups ? 'a constant for each group' : single;

function describePick(best: ReportedEquation, { target, inputs }: Details): string {
  const renamed = [target, ...inputs].filter(({ name, identifier }) => name !== identifier);
  const hasConstants = best.form !== best.expression;
  return paragraphs(
    lines(
      `    ${target.identifier} = ${best.expression}`,
      hasConstants && `    ${' '.repeat(target.identifier.length)} = ${best.form}`,
    ),
    renamed.length > 0 && `Here ${renamed.map(({ name, identifier }) => `${identifier} is "${name}"`).join(', ')}.`,
    constantsTable({ ...best, nmse: best.train.nmse }) ||
      'No constant is left to fit: any number here is a round value that the data agree with.',
    best.unitsBalance === false && UNBALANCED,
  );
}

function errorsTable({ train, heldOut, tests }: ReportedEquation, { rows }: Details): string {
  const row = (label: string, { mse, nmse }: Errors): string[] => [label, errorFigure(mse), errorFigure(nmse)];
  return table([
    ['Error', 'MSE', 'NMSE'],
    row(`Training, ${counted(rows.train + rows.validation, 'row')}`, train),
    ...(heldOut ? [row(`Held out, ${counted(rows.heldOut, 'row')}`, heldOut)] : []),
    ...tests.map((test) => row(`Test, ${test.file}`, test)),
  ]);
}

function caveats(
  { heldOut, tests }: ReportedEquation,
  { error, chiSquare, degreesOfFreedom }: Details,
): (string | false)[] {
  return [
    'NMSE is the MSE over the variance of the target: 0 is a perfect fit, and the mean scores 1.',
    !heldOut && tests.length === 0 && 'No row was held out, so the error on new rows may be larger.',
    WEIGHTS[error],
    chiSquare !== undefined && describeChiSquare(chiSquare, degreesOfFreedom!),
  ];
}

type Listed = Pick<ReportedEquation, 'entry' | 'complexity' | 'train' | 'heldOut' | 'expression'>;

export function frontTable(front: Listed[], best: Listed): string {
  const steps = front.map(({ complexity, train }) => ({ complexity, error: train.nmse }));
  const shown = thinned(steps, best.entry - 1, ENTRIES_SHOWN).map((index) => front[index]);
  const [header, ...rows] = table(
    [
      ['Entry', 'Size', 'Training NMSE', ...(best.heldOut ? ['Held-out NMSE'] : [])],
      ...shown.map(({ entry, complexity, train, heldOut }) => [
        `${entry === best.entry ? 'pick → ' : ''}${entry}`,
        `${complexity}`,
        ...[train, ...(heldOut ? [heldOut] : [])].map(({ nmse }) => errorFigure(nmse)),
      ]),
    ],
    0,
  ).split('\n');
  const brief = (text: string): string =>
    text.length > EXPRESSION_WIDTH ? `${text.slice(0, EXPRESSION_WIDTH - 1)}…` : text;
  return lines(
    `${header}   Equation`,
    ...rows.map((row, index) => `${row}   ${brief(shown[index].expression)}`),
    shown.length < front.length && `--json and export give all ${front.length} entries.`,
  );
}

function describeEffort(result: DiscoverResult): string {
  const { model, totals } = result;
  const refiner = `The numeric search put forward ${counted(totals.refined, 'candidate')}.`;
  if (!model)
    return `${refiner} No model was called.\nTo add one: --llm local needs no key, and --llm MODEL takes any OpenAI-compatible server.`;
  return lines(describeCalls(result), totals.refined > 0 && refiner);
}

function nextSteps(result: DiscoverResult, place: Place): string {
  const { run, details } = result;
  return table(
    [
      ['Apply it:', hint(place, `predict ${run} TABLE [--entry N]`)],
      ['Save it:', hint(place, `export ${run} --out FOLDER [--entry N]`)],
      ...(details?.exact ? [] : [['Search on:', extension(result, place)]]),
    ],
    2,
  );
}

export function describeEquation({ run, out, entry, expression, files }: DiscoveryExport): string {
  return paragraphs(`Wrote entry ${entry} of ${run} to ${out}: ${expression}`, table(Object.entries(files), 2));
}

export function discoverHeadline({ best, relationFound }: DiscoverResult): string {
  if (!best || !relationFound) return 'no relation found';
  return `training NMSE ${formatNumber(best.train.nmse, 3)} at size ${best.complexity}`;
}
