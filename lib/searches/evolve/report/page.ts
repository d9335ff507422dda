// The page of an `evolve` run.
import { unanswered } from '../../../tasks/answers.js';
import { describeFewShot, describeWinner, shortfalls } from '../claims.js';
import type { Comparison } from '../outcome.js';
import { meanScore, scoresOf, type Counts } from '../../../tasks/scores/scores.js';
import { termRows } from '../../../tasks/scores/weighted-sum.js';
import { shownSettings, type EvolveResult } from '../status.js';
import { mean } from '../../../statistics.js';
import type { Store } from '../../../store/store.js';
import { answersOf, bestLabel, byTask, copiesByTask, scoreTitle, type Answers, type Evolution } from './answers.js';
import { confusionSection } from './confusion.js';
import { convergenceSection } from './convergence.js';
import { driftSection, driftTile } from './drift.js';
import { clip, type Content } from '../../../report/parts/markup.js';
import {
  change,
  note,
  settingsSection,
  standing,
  startedOn,
  table,
  tiles,
  verdict,
} from '../../../report/parts/page.js';
import type { Page, Row, Section } from '../../../report/parts/page.js';
import { replyList } from './replies.js';
import { counted, decimal, lastPart, listed, MISSING, sentences, signed, whole } from '../../../report/parts/words.js';

export async function evolvePage(store: Store, evolution: Evolution): Promise<Page> {
  const { run, result } = evolution;
  const { train, heldOut } = await answersOf(evolution);
  const shown = heldOut ?? train;
  const label = heldOut ? 'Held out' : trainLabel(result);
  return {
    kind: 'evolve',
    title: run.name,
    status: result.status,
    facts: [
      result.adapter ? `${result.model} with ${result.adapter}` : result.model,
      listed(run.plan.tasks.map(lastPart)),
      `${counted(result.generations.length, 'generation')} of ${counted(result.settings.population, 'member')}`,
      `started ${startedOn(run)}`,
    ],
    headline: [
      verdict(sentences(verdictOn(result), ...caveats(result))),
      headlineTiles(result),
      baselineTiles(result),
      standing(result, result.generations.length),
    ],
    sections: [
      await convergenceSection(store, evolution),
      result.comparison && resultsSection(result, result.comparison),
      shown && (await tasksSection(store, result, shown, label)),
      shown && (await confusionSection(store, result, shown, label)),
      ...(shown ? await replySections(store, result, shown, label) : []),
      await driftSection(evolution),
      settingsSection({ ...shownSettings(result), score: result.score, ...calibrated(result) }, run.plan.notes),
    ],
  };
}

export function trainLabel({ selectedOnTest }: EvolveResult): string {
  return selectedOnTest ? 'Fit to the test answers' : 'Training';
}

function calibrated({ calibration }: EvolveResult): object {
  if (!calibration) return {};
  const { sigma, step, rounding } = calibration;
  const precision = rounding && { precision: rounding.isUsed ? 'reduced' : 'float32' };
  return { sigma: sigma.matrices, sigmaGains: sigma.gains, step, ...precision };
}

function caveats({ comparison, drift, noSignal }: EvolveResult): (string | false | null)[] {
  return [
    ...(comparison ? shortfalls(comparison.heldOut ?? comparison.train) : []),
    !!drift?.lost &&
      `On unrelated prompts, it lost ${drift.lost} of the ${counted(drift.right, 'fact')} that the base had right.`,
    noSignal,
  ];
}

function verdictOn({ comparison, selectedOnTest, winner, score, examples }: EvolveResult): string {
  if (!winner) return 'The base model has not been scored yet.';
  if (selectedOnTest && !comparison?.heldOut)
    return 'The search selected on the test answers, so these figures are a fit to them and say nothing of ability.';
  if (!comparison) return 'These are training figures. Held-out examples are scored when the run ends.';
  if (winner.kind === 'base') return 'No evolved model beat the base on the validation examples.';
  const { heldOut } = comparison;
  if (!heldOut && examples.heldOut > 0) return 'No held-out example has a score, so these are training figures.';
  if (!heldOut) return 'Nothing was held out, so these training figures say nothing of new examples.';
  const copying = score === 'levenshtein' && heldOut.copies && Math.max(...Object.values(heldOut.copies));
  return sentences(
    {
      gain: 'The evolved model does better than the base on examples that it never saw.',
      unclear: `The held-out score rose, but on ${counted(heldOut.items, 'example')} that could be chance.`,
      'no gain': 'The evolved model does no better than the base on examples that it never saw.',
    }[heldOut.verdict],
    typeof copying === 'number' && copying >= heldOut.best.score && 'Copying a grid scores at least as well.',
  );
}

function headlineTiles(result: EvolveResult): Content {
  const { base, best, comparison, examples, winner } = result;
  const heldOut = comparison?.heldOut;
  const score = scoreTitle(result.score);
  const sides = `Base → ${comparison ? 'evolved' : 'best so far'}`;
  return (
    winner &&
    tiles(
      heldOut && {
        label: `Held-out ${score}`,
        value: change(decimal(base.heldOut), decimal(best.heldOut)),
        detail: `${sides}, on ${counted(heldOut.items, 'example')}`,
      },
      heldOut && {
        label: 'Held-out gain',
        value: signed(heldOut.gain),
        detail: heldOut.interval ? `95% interval ${intervalOf(heldOut)}` : 'Too few differing results for an interval',
      },
      {
        label: `${trainLabel(result)}${result.selectedOnTest ? ':' : ''} ${score}`,
        value: change(decimal(base.train), decimal(best.train)),
        detail: `${heldOut ? 'On' : `${sides}, on`} ${counted(examples.validation, 'example')} that selection saw`,
      },
    )
  );
}

function baselineTiles(result: EvolveResult): Content {
  const heldOut = result.comparison?.heldOut;
  const all = [
    heldOut?.commonest && {
      label: 'Commonest answer',
      value: decimal(heldOut.commonest.score),
      detail: `Always replying “${clip(heldOut.commonest.answer, 40)}”`,
    },
    heldOut?.fewShot && {
      label: 'Few-shot prompt',
      value: decimal(heldOut.fewShot.score),
      detail: `Evolved has ${decimal(heldOut.fewShot.best)} on the same ${counted(heldOut.fewShot.items, 'example')}`,
    },
    driftTile(result),
  ];
  return all.some(Boolean) && tiles(...all);
}

function intervalOf({ interval }: Pick<Comparison, 'interval'>): string {
  return interval ? interval.map(signed).join(' to ') : MISSING;
}

function resultsSection(result: EvolveResult, { train, heldOut }: NonNullable<EvolveResult['comparison']>): Section {
  const rows = (label: string, comparison: Comparison): (Row | false)[] => {
    const { items, base, best, gain, copies, commonest, fewShot } = comparison;
    const minor = (name: string, ...values: (number | null)[]): Row => ({
      cells: [name, ...[0, 1].map((side) => (side in values ? decimal(values[side]) : '')), '', '', ''],
      style: 'minor',
    });
    // Selection saw the training figures, so an interval on them would mean nothing.
    const interval = comparison === heldOut ? intervalOf(comparison) : '';
    return [
      {
        cells: [label, decimal(base.score), decimal(best.score), signed(gain), interval, whole(items)],
        style: comparison === heldOut ? 'strong' : undefined,
      },
      ...termRows(base, best).map((row) => minor(...row)),
      result.score !== 'exact' && base.exact !== null && minor('Exact match', base.exact, best.exact),
      !!commonest && minor('Commonest training answer', commonest.score),
      !!fewShot && {
        cells: [
          'With a few-shot prompt on the base',
          decimal(fewShot.score),
          decimal(fewShot.best),
          signed(fewShot.gain),
          intervalOf(fewShot),
          whole(fewShot.items),
        ],
        style: 'minor',
      },
      ...(copies
        ? [minor('Copying the input', copies.input), minor('Copying a demonstration', copies.demonstration)]
        : []),
    ];
  };
  return {
    title: 'Results',
    content: [
      table(
        'Results',
        ['Examples', 'Base', 'Evolved', 'Gain', '95% interval', 'Items'],
        [...(heldOut ? rows('Held out', heldOut) : []), ...rows(trainLabel(result), train)],
      ),
      note(
        sentences(
          describeWinner(result),
          heldOut && describeFewShot(heldOut),
          mishaps("the base's", (heldOut ?? train).base),
          mishaps("the winner's", (heldOut ?? train).best),
          mishaps("the members'", result.counts),
        ),
      ),
    ],
  };
}

export function mishaps(whose: string, counts: Counts): string {
  const { replies, cutOff, failed, unscored, firstError = '' } = counts;
  return sentences(
    cutOff > 0 && `The cap cut off ${whole(cutOff)} of ${whose} ${counted(replies, 'reply', 'replies')}.`,
    ...unanswered(whose, counts),
    !!unscored && `The score gave None or null to ${whole(unscored)} of ${whose} replies, which have no score.`,
    failed > 0 && `The score failed on ${whole(failed)} of ${whose} replies, first because ${clip(firstError, 200)}`,
  );
}

/** As [base, best], with failures counted as they are in the result. */
function scoresIn({ base, best }: Answers): (number | undefined)[][] {
  return [scoresOf(base, best), scoresOf(best, base)];
}

async function tasksSection(store: Store, result: EvolveResult, answers: Answers, label: string): Promise<Section> {
  const [before, after] = scoresIn(answers);
  const copies = await copiesByTask(store, answers.examples);
  const hasExact = result.score !== 'exact' && answers.best.every(({ exact }) => exact !== undefined);
  const tasks = [...byTask(answers.base, after)].map(([task, indices]) => {
    const [base, best] = [before, after].map((scores) => meanScore(indices.map((index) => scores[index])));
    const exact = hasExact ? [answers.base, answers.best].map((all) => mean(indices.map((i) => all[i].exact!))) : [];
    const copying = copies.get(task);
    const figures = [base, best, best - base, ...exact, ...(copying ? [copying.input, copying.demonstration] : [])];
    return { task, items: indices.length, figures };
  });
  const cells = (figures: number[]): string[] => figures.map((value, at) => (at === 2 ? signed : decimal)(value));
  const means = tasks[0].figures.map((_, column) => mean(tasks.map(({ figures }) => figures[column])));
  return {
    title: 'By task',
    content: [
      note(`${label}: ${scoreTitle(result.score)}.`),
      table(
        'By task',
        [
          ...['Task', 'Base', bestLabel(result), 'Gain'],
          ...(hasExact ? ['Exact, base', 'Exact, evolved'] : []),
          ...(copies.size > 0 ? ['Copying the input', 'Copying a demonstration'] : []),
          'Items',
        ],
        tasks.map(({ task, items, figures }) => ({ cells: [clip(task, 60), ...cells(figures), whole(items)] })),
        { last: tasks.length > 1 && { cells: ['Mean of the tasks', ...cells(means), ''], style: 'strong' } },
      ),
    ],
  };
}

async function replySections(
  store: Store,
  result: EvolveResult,
  answers: Answers,
  label: string,
): Promise<(Section | false)[]> {
  const [before, after] = scoresIn(answers);
  const gains = after.map((score, index) => (score === undefined ? undefined : score - before[index]!));
  const count = (sign: number): string =>
    whole(gains.filter((gain) => gain !== undefined && Math.sign(gain) === sign).length);
  const sides = [
    { label: 'Base', replies: answers.base },
    { label: bestLabel(result), replies: answers.best },
  ];
  const worse = [...gains.keys()].filter((index) => gains[index]! < 0);
  const losses = {
    merit: gains.map((gain) => gain && -gain),
    order: 'from the largest loss to the smallest',
    among: worse,
  };
  return [
    {
      title: 'Replies, before and after',
      content: [
        note(`${label}: ${count(1)} scored higher, ${count(0)} the same and ${count(-1)} lower.`),
        await replyList(store, answers.examples, sides, {
          merit: gains,
          order: 'from the largest gain to the smallest',
        }),
      ],
    },
    worse.length > 0 && {
      title: 'Replies that got worse',
      content: await replyList(store, answers.examples, sides, losses),
    },
  ];
}
