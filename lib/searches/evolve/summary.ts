// The results of ERO, in words.
import { paragraphs } from '../../strings.js';
import { unanswered } from '../../tasks/answers.js';
import { describeDrift, describeFewShot, describeWinner, shortfalls } from './claims.js';
import type { Comparison, Copies } from './outcome.js';
import type { Counts } from '../../tasks/scores/scores.js';
import { termRows } from '../../tasks/scores/weighted-sum.js';
import type { EvolveResult } from './status.js';
import { hint, type Place } from '../../hint.js';
import { mean } from '../../statistics.js';
import { headingOf, wayOn } from '../../report/text/heading.js';
import { figure, lines, signed, table } from '../../report/text/layout.js';

export function describeEvolution(result: EvolveResult, place: Place): string {
  const { run, generations, comparison, winner, base, best, drift } = result;
  const heading = headingOf(result, generations.length);
  if (!comparison) {
    return lines(
      heading,
      best.train !== null &&
        `${trainLabel(result)} ${result.score}: base ${figure(base.train)}, best so far ${figure(best.train)}.`,
      result.noSignal,
      describeCounts("the members'", result.counts),
      wayOn(result, place),
    );
  }
  const { train, heldOut } = comparison;
  return paragraphs(
    heading,
    table([
      [result.score, 'Items', 'Base', 'Evolved', 'Gain', '95% interval'],
      ...(heldOut ? rows('Held out', heldOut, result.score, true) : []),
      ...rows(trainLabel(result), train, result.score, false),
    ]),
    lines(
      verdict(result, heldOut),
      ...shortfalls(heldOut ?? train),
      heldOut && describeFewShot(heldOut),
      drift && winner?.kind !== 'base' && describeDrift(drift),
      result.noSignal,
      describeWinner(result),
      describeCounts("the members'", result.counts),
      describeCounts("the base's", (heldOut ?? train).base),
      describeCounts("the winner's", (heldOut ?? train).best),
    ),
    winner?.kind !== 'base' && `Save it with: ${hint(place, `export ${run} --out FOLDER`)}`,
  );
}

/** The paper's Table 1: a row for each task. */
export function describeEach(results: EvolveResult[], place: Place): string {
  const shown = results.map(({ comparison }) => comparison?.heldOut ?? comparison?.train);
  const columns = (comparison: Comparison | undefined, row: number): (number | null | undefined)[] => [
    ...[comparison?.base.score, comparison?.best.score, comparison?.base.exact, comparison?.best.exact],
    ...[comparison?.commonest?.score, comparison?.fewShot?.score],
    ...[comparison?.copies?.input, comparison?.copies?.demonstration, results[row].drift?.kl],
  ];
  const values = shown.map(columns);
  const figuresOf = (result: EvolveResult): string => (result.comparison?.heldOut ? 'Held out' : trainLabel(result));
  // A mean of training and held-out figures would be neither.
  const isMixed = new Set(results.map(figuresOf)).size > 1;
  const means = values[0].map((_, column) => {
    const known = values.map((row) => row[column]).filter((value) => typeof value === 'number');
    return known.length === values.length && !isMixed ? mean(known) : null;
  });
  const label = (result: EvolveResult): string => {
    if (!result.comparison) return result.status;
    return result.status === 'completed' ? figuresOf(result) : `${figuresOf(result)}, ${result.status}`;
  };
  return paragraphs(
    table(
      [
        [
          ...['Run', 'Figures', 'Items', 'Base', 'Evolved', 'Exact: base', 'evolved'],
          ...['Commonest answer', 'Few-shot', 'Copying: input', 'demonstration', 'Drift'],
        ],
        ...results.map((result, row) => [
          result.run,
          label(result),
          `${shown[row]?.items ?? '-'}`,
          ...values[row].map(figure),
        ]),
        ['Mean', '', '', ...means.map(figure)],
      ],
      2,
    ),
    lines(...results.map(({ run, status, reason }) => status === 'failed' && `${run} failed: ${reason}`)),
    lines(
      ...results.flatMap(({ run }, row) =>
        (shown[row] ? shortfalls(shown[row]) : []).map((words) => `${run}: ${words}`),
      ),
    ),
    lines(...results.map(({ run, noSignal }) => noSignal !== null && `${run}: ${noSignal}`)),
    shown.some((one) => one?.fewShot && one.fewShot.items < one.items) &&
      "A few-shot prompt is scored on a part of the held-out examples, and a run's own summary compares the two there.",
    `See one with "${hint(place, 'status RUN')}", and go on with an unfinished one with "${hint(place, 'resume RUN')}".`,
  );
}

export function describeCounts(whose: string, counts: Counts): string {
  const { replies, cutOff, failed, unscored, firstError } = counts;
  return lines(
    cutOff > 0 && `The reply cap cut off ${cutOff} of ${whose} ${replies} replies.`,
    ...unanswered(whose, counts),
    failed > 0 && `The score failed on ${failed} of ${whose} replies, first because ${firstError}`,
    !!unscored && `The score gave None or null to ${unscored} of ${whose} replies, which have no score.`,
  );
}

export function copyRows(copies: Copies | null): string[][] {
  if (!copies) return [];
  return [
    ['  copying the input', figure(copies.input)],
    ['  copying a demonstration', figure(copies.demonstration)],
  ];
}

function rows(label: string, comparison: Comparison, score: string, isHeldOut: boolean): string[][] {
  const { items, base, best, gain, interval, copies, commonest, fewShot } = comparison;
  // Selection saw the training examples, so an interval on them would mean nothing.
  const range = (ends: Comparison['interval']): string => (isHeldOut && ends ? ends.map(signed).join(' to ') : '');
  return [
    [label, String(items), figure(base.score), figure(best.score), signed(gain), range(interval)],
    ...(score !== 'exact' && base.exact !== null
      ? [['  exact match', '', figure(base.exact), figure(best.exact)]]
      : []),
    ...termRows(base, best).map(([name, ...means]) => [`  ${name}`, '', ...means.map((mean) => figure(mean))]),
    ...copyRows(copies).map(([name, value]) => [name, '', value]),
    ...(commonest ? [['  commonest answer', '', figure(commonest.score)]] : []),
    ...(fewShot
      ? [
          [
            '  few-shot prompt',
            String(fewShot.items),
            figure(fewShot.score),
            figure(fewShot.best),
            signed(fewShot.gain),
            range(fewShot.interval),
          ],
        ]
      : []),
  ];
}

function trainLabel({ selectedOnTest }: EvolveResult): string {
  return selectedOnTest ? 'Fit to the test answers' : 'Training';
}

function verdict({ selectedOnTest, score, examples }: EvolveResult, heldOut: Comparison | null): string {
  if (!heldOut && examples.heldOut > 0) return 'No held-out example has a score, so these figures show no gain.';
  if (!heldOut) {
    return selectedOnTest
      ? 'The search selected on the test answers. These figures are a fit to them, and show no ability.'
      : 'Nothing was held out, so these figures show no gain on new examples.';
  }
  const { copies, best } = heldOut;
  const isBelowCopying =
    score === 'levenshtein' && copies && best.score <= Math.max(copies.input, copies.demonstration);
  const words = {
    gain:
      shortfalls(heldOut).length > 0
        ? 'The evolved model scores above the base on held-out examples.'
        : 'The evolved model is better on held-out examples.',
    unclear: 'No clear gain: the held-out score rose, but with so few items chance could explain it.',
    'no gain': 'No gain on held-out examples.',
  };
  return words[heldOut.verdict] + (isBelowCopying ? ' Copying a grid scores at least as well.' : '');
}

export function evolveHeadline({ best: { train, heldOut }, selectedOnTest }: EvolveResult): string | null {
  if (train === null) return null;
  const training = `best ${figure(train)} (${selectedOnTest ? 'fit to test' : 'training'})`;
  return heldOut === null ? training : `${training}, ${figure(heldOut)} held out`;
}
