// The page of a `discover` run.
import type { Candidate } from '../../../coevo/population.js';
import { resultAfter } from '../../../coevo/results.js';
import type { DiscoverPlan } from '../plan.js';
import type { DiscoverResult } from '../status.js';
import { inputsOf, type Expression } from '../../../equations/syntax/expression.js';
import { nameVariables, type Variables } from '../../../equations/syntax/names.js';
import { toLatex } from '../../../equations/syntax/notation.js';
import type { Discovery } from '../../../equations/pick/result.js';
import type { Errors } from '../../../equations/numerics/rows.js';
import { UNBALANCED } from '../../../equations/units/constants.js';
import type { Store } from '../../../store/store.js';
import { adviceSection } from '../../../report/coevo/advice.js';
import { ancestrySection } from '../../../report/coevo/ancestry.js';
import { courseOf, headOf, type Lens } from '../../../report/coevo/lens.js';
import { librarySection } from '../../../report/coevo/library.js';
import { modelSection, searchSection } from '../../../report/coevo/samples.js';
import type { Axis } from '../../../report/parts/chart.js';
import { clip, el, type Content } from '../../../report/parts/markup.js';
import {
  folded,
  note,
  scrolling,
  settingsSection,
  standing,
  table,
  tiles,
  verdict,
} from '../../../report/parts/page.js';
import type { Page, Subject, Tile } from '../../../report/parts/page.js';
import { counted, lastPart, listed, sentences, shortNames, significant } from '../../../report/parts/words.js';
import { constantRows, MOST_CONSTANTS } from '../../fit/constants.js';
import { rowsSection } from '../../fit/report.js';
import { fitSection } from './fit.js';
import { frontSection, type Entry } from './front.js';
import { typeset } from './maths.js';
import { doubtsAbout } from '../doubts.js';
import { baselineOf, describeChiSquare, WEIGHTS } from '../summary.js';

export type Discovering = Subject<DiscoverPlan, DiscoverResult>;

export const TRAINING_NMSE: Axis = { label: 'Training NMSE', scale: 'log' };
/** For an equation in a list. */
export const DIGITS = 4;
/** Below this, the share of the variance that is explained rounds to 100% in four decimals. */
const NEGLIGIBLE_NMSE = 1e-6;
/** A test file is warned of if its error is this many times the table's, unless 99% of its variance is still explained. */
const FAR_WORSE = 10;
const HARMLESS_NMSE = 0.01;

export async function discoverPage(store: Store, subject: Discovering): Promise<Page> {
  const { run, result } = subject;
  const { plan } = run;
  const finished = result.generations.length;
  const variables = nameVariables(
    plan.table.inputs.map(({ name }) => name),
    plan.table.target.name,
  );
  const candidates = finished > 0 ? (await resultAfter<Expression>(run.records, finished)).candidates : [];
  const leader = candidates.at(0);
  const found = result.best && leader ? await run.outcome(finished).read<Discovery>('result') : undefined;
  const source = found?.source === undefined ? undefined : candidates[found.source];
  const lens = lensFor(variables, plan.equations);
  const introduction = source
    ? 'How the search reached the pick, before its constants were fitted for the last time.'
    : 'How the search reached its best-scoring equation.';
  return {
    kind: 'discover',
    ...headOf(subject, lastPart(plan.table.file)),
    headline: [
      found ? pickOf(found) : leader ? leaderOf(leader, variables) : verdict('No valid equation has been found.'),
      plan.table.group &&
        note(
          `Each group of “${clip(plan.table.group.name, 80)}” has its own constants. An equation that shows numbers has one group's.`,
        ),
      standing(result, finished),
    ],
    sections: [
      leader && frontSection(found ? finalFront(found) : frontSoFar(candidates, variables), found !== undefined),
      found?.best.groups && { title: 'Constants', content: constantsOf(found.best) },
      found?.best.curves && (await rowsSection(store, plan.table, found.best.curves, found.error === 'relative')),
      leader &&
        !plan.table.group &&
        (await fitSection(store, plan, found?.best.tree ?? leader.solution, found !== undefined)),
      await searchSection(subject, lens, leaderErrors(result)),
      await modelSection(subject),
      leader && (await ancestrySection(subject, lens, source ?? leader, introduction)),
      await librarySection(subject),
      adviceSection(subject),
      settingsSection({ ...courseOf(subject), ...plan.equations }, plan.notes),
    ],
  };
}

/** After each number of generations, from 0. */
export function leaderErrors({ generations }: Pick<DiscoverResult, 'generations'>): number[] {
  return [NaN, ...generations.map((leader) => leader?.nmse ?? NaN)];
}

function constantsOf(best: Discovery['best']): Content {
  const [header, ...rows] = constantRows({ ...best, nmse: best.train.nmse }, significant);
  const shown = rows.slice(0, MOST_CONSTANTS).map((cells) => ({ cells }));
  return [
    table('Constants', header, shown, { text: best.groups ? [1] : [] }),
    note(rows.length > shown.length && `--json and export give all ${rows.length} constants.`),
  ];
}

/** For equations and systems alike. */
export const ERROR_AND_SIZE: Omit<Lens<unknown>, 'show'> = {
  axis: TRAINING_NMSE,
  leading: 'The leader weighs error against size.',
  figureOf: ({ metrics }) => metrics.nmse,
  describe: ({ metrics }) => `training NMSE ${significant(metrics.nmse)} at size ${metrics.complexity}`,
};

function lensFor(variables: Variables, { fitting }: DiscoverPlan['equations']): Lens<Expression> {
  return {
    ...ERROR_AND_SIZE,
    ...(fitting === 'paper' && { leading: undefined }),
    show: ({ solution }) => scrolling('Equation', typeset(toLatex(solution, variables, DIGITS))),
  };
}

function displayed(latex: string, tree: Expression, { inputs, target }: Variables): Content {
  const renamed = [target, ...inputsOf(tree).map((index) => inputs[index])]
    .filter(({ name, identifier }) => name !== identifier)
    .map(({ name, identifier }) => `${clip(identifier, 40)} is “${clip(name, 80)}”`);
  return [
    el('div.equation', scrolling('The equation', typeset(latex))),
    renamed.length > 0 && note(`Here ${listed(renamed, 12)}.`),
  ];
}

function leaderOf({ solution, metrics }: Candidate<Expression>, variables: Variables): Content {
  return [
    verdict('This equation leads so far. Held-out rows are scored when the run ends.'),
    displayed(toLatex(solution, variables), solution, variables),
    tiles(
      { label: 'Training NMSE', value: significant(metrics.nmse), detail: `MSE ${significant(metrics.mse)}` },
      { label: 'Size', value: metrics.complexity },
    ),
  ];
}

function pickOf(found: Discovery): Content {
  const { best, rows, error } = found;
  const doubts = doubtsAbout(found);
  const names = shortNames(best.tests.map(({ file }) => file));
  const tile = (label: string, { mse, nmse }: Errors, where: string): Tile => ({
    label,
    value: significant(nmse),
    detail: [where, el('br'), `MSE ${significant(mse)}`],
  });
  return [
    verdict(sentences(verdictOn(found), warningOn(found, names))),
    displayed(best.latex, best.tree, found),
    doubts.length > 0 && el('p', sentences(...doubts)),
    tiles(
      best.heldOut && tile('Held-out NMSE', best.heldOut, counted(rows.heldOut, 'row')),
      ...best.tests.map((test) => tile('Test NMSE', test, clip(names.get(test.file)!, 40))),
      tile('Training NMSE', best.train, counted(rows.train + rows.validation, 'row')),
      { label: 'Size', value: best.complexity, detail: `Picked by ${found.pickedBy}` },
    ),
    note(
      sentences(
        'NMSE is the mean squared error over the variance of the target: 0 is a perfect fit, and the mean scores 1.',
        WEIGHTS[error],
        found.chiSquare !== undefined && describeChiSquare(found.chiSquare, found.degreesOfFreedom!),
        best.unitsBalance === false && UNBALANCED,
      ),
    ),
    Object.keys(best.constants).length > 0 &&
      !best.groups &&
      folded(
        'Constants and their standard errors',
        el('pre', `${found.target.identifier} = ${best.form}`),
        constantsOf(best),
      ),
    folded('As Python and LaTeX', el('pre', best.python.split(/^/m).slice(0, 500), '\n', best.latex)),
  ];
}

function verdictOn({ relationFound, exact, best, target }: Discovery): string {
  const name = `“${clip(target.name, 80)}”`;
  if (!relationFound)
    return `No relation was found: nothing explains ${name} better than ${baselineOf(best, 'a constant')} by more than chance would.`;
  if (!best.heldOut) {
    const fit = exact ? `fits ${name} to within rounding error` : `is the pick for ${name}`;
    return `This equation ${fit}. No row of the table was held out, so its training error may flatter it.`;
  }
  const nmse: number | null = best.heldOut.nmse;
  if (nmse === null) return 'This equation is undefined in some of the rows that it never saw.';
  if (nmse >= 1) return 'On rows that it never saw, this equation does no better than their mean.';
  if (exact && nmse < NEGLIGIBLE_NMSE) return `This equation fits ${name} to within rounding error.`;
  // Enough decimals that an imperfect fit never reads as 100%.
  const decimals = Math.min(4, Math.max(0, Math.ceil(-Math.log10(nmse)) - 2));
  const share = nmse < NEGLIGIBLE_NMSE ? 'over 99.9999' : (100 * (1 - nmse)).toFixed(decimals);
  return `This equation explains ${share}% of the variance of ${name} in rows that it never saw.`;
}

/** Held-out rows come from the same table, so they do not show how an equation fares beyond it. */
function warningOn({ best: { heldOut, train, tests } }: Discovery, names: Map<string, string>): string | false {
  const tolerable = Math.max(HARMLESS_NMSE, FAR_WORSE * (heldOut ?? train).nmse);
  const failed = tests
    .filter(({ nmse }) => (nmse ?? Infinity) > tolerable)
    .map(({ file }) => clip(names.get(file)!, 40));
  return failed.length > 0 && `It does far worse on ${listed(failed)}.`;
}

function finalFront({ front, pick, inputs, target }: Discovery): Entry[] {
  return front.map(({ tree, complexity, train, heldOut, groups, latex }, index) => ({
    latex: groups ? latex : toLatex(tree, { inputs, target }, DIGITS),
    complexity,
    train: train.nmse,
    heldOut: heldOut?.nmse,
    isPick: index === pick,
  }));
}

/** The leader, and each candidate that fits better than all smaller ones. */
function frontSoFar(candidates: Candidate<Expression>[], variables: Variables): Entry[] {
  let least = Infinity;
  return candidates
    .toSorted((a, b) => a.metrics.complexity - b.metrics.complexity || a.metrics.nmse - b.metrics.nmse)
    .filter((candidate) => {
      const isBetter = candidate.metrics.nmse < least;
      least = Math.min(least, candidate.metrics.nmse);
      return isBetter || candidate === candidates[0];
    })
    .map((candidate) => ({
      latex: toLatex(candidate.solution, variables, DIGITS),
      complexity: candidate.metrics.complexity,
      train: candidate.metrics.nmse,
      isPick: candidate === candidates[0],
    }));
}
