// How an `evolve` run went, generation by generation.
import type { Example } from '../../../tasks/example.js';
import { copies } from '../outcome.js';
import type { EroSummary } from '../records.js';
import { mean } from '../../../statistics.js';
import { readList } from '../../../store/list.js';
import type { Store } from '../../../store/store.js';
import { scoreTitle, type Evolution } from './answers.js';
import { chart, charts, GENERATIONS, type Mark, type Point } from '../../../report/parts/chart.js';
import { stretches } from '../../../report/parts/lists.js';
import type { Content } from '../../../report/parts/markup.js';
import type { Section } from '../../../report/parts/page.js';
import { counted, decimal, sentences } from '../../../report/parts/words.js';

/** A chart is too narrow to show more. */
const MOST_POINTS = 250;

/** The validation score of the best model after each number of generations, from 0. The last is the winner's. */
export function bestSoFar({ result }: Evolution, summaries: EroSummary[]): number[] {
  if (result.base.train === null) return [];
  const scores = [result.base.train, ...summaries.map(({ champion }) => champion.standing.score)];
  return scores.with(-1, result.best.train!);
}

export async function convergenceSection(store: Store, evolution: Evolution): Promise<Section | false> {
  const { run, result } = evolution;
  const summaries = await run.summaries<EroSummary>(result.generations.length);
  if (summaries.length === 0) return false;
  const isCopyable = run.plan.isArc && result.score === 'levenshtein';
  const copying = isCopyable && copies(await readList<Example>(store, run.plan.examples.validation));
  const rule = (name: string, y: number, colour: Mark['colour']): Mark => ({
    kind: 'rule',
    y,
    colour,
    label: `${name}, ${decimal(y)}`,
  });
  const baselines = [
    rule('Base model', result.base.train!, 'grey'),
    ...(copying
      ? [rule('Copying the input', copying.input, 3), rule('Copying a demonstration', copying.demonstration, 4)]
      : []),
  ];
  return {
    title: 'Convergence',
    content: charts(validationChart(evolution, summaries, baselines), fitnessChart(evolution, summaries, baselines)),
  };
}

function validationChart(evolution: Evolution, summaries: EroSummary[], baselines: Mark[]): Content {
  const { result } = evolution;
  const validated = (kind: 'mean' | 'member'): Point[] =>
    summaries.map(({ validated }, generation) => [generation + 1, validated?.[kind] ?? NaN]);
  const best = bestSoFar(evolution, summaries).map((score, generation): Point => [generation, score]);
  const heldOut = result.best.heldOut;
  return chart({
    title: 'The best model so far',
    x: GENERATIONS,
    y: { label: `${result.selectedOnTest ? 'Fit to the test answers:' : 'Training'} ${scoreTitle(result.score)}` },
    marks: [
      { kind: 'steps', points: best, colour: 0, label: 'Best so far' },
      { kind: 'dots', points: validated('mean'), colour: 0, label: 'Mean weights' },
      { kind: 'dots', points: validated('member'), colour: 2, label: 'Top member' },
      ...baselines,
      heldOut !== null && {
        kind: 'discs',
        points: [[summaries.length, heldOut]],
        colour: 1,
        label: `Winner, held out, ${decimal(heldOut)}`,
      },
    ],
    caption: sentences(
      `On the ${counted(result.examples.validation, 'validation example')} that picked the winner.`,
      summaries.some(({ validated }) => validated) &&
        summaries.every(({ validated }) => validated?.member === undefined) &&
        'Only the mean weights were validated, and no member.',
    ),
  });
}

function fitnessChart({ result }: Evolution, summaries: EroSummary[], baselines: Mark[]): Content {
  const known = summaries.flatMap(({ fitness }, index) => (fitness ? [{ ...fitness, generation: index + 1 }] : []));
  const parts = stretches(known, MOST_POINTS);
  const rows = parts.map((part) => {
    const average = (field: keyof (typeof known)[0]): number => mean(part.map((row) => row[field]));
    return { x: average('generation'), best: average('best'), centre: average('mean'), spread: average('spread') };
  });
  const isScore = result.fitness === 'score';
  const { population, batch, noise } = result.settings;
  return chart({
    title: 'The population',
    x: GENERATIONS,
    y: { label: `Training fitness: ${isScore ? scoreTitle(result.score) : "the answer's log-probability, per token"}` },
    marks: [
      { kind: 'line', points: rows.map(({ x, centre }) => [x, centre]), colour: 0, label: 'Mean' },
      {
        kind: 'band',
        spans: rows.map(({ x, centre, spread }) => [x, centre - spread, centre + spread]),
        colour: 0,
        label: '± one standard deviation',
      },
      { kind: 'dots', points: rows.map(({ x, best }) => [x, best]), colour: 2, label: 'Top member' },
      ...(isScore ? baselines : []),
    ],
    caption: sentences(
      `Each generation's ${counted(population, 'member')} share a batch of ${counted(batch, 'prompt')}.`,
      noise === 'sampled' && 'They draw their tokens at random, while every other score is of the likeliest tokens.',
      result.calibration?.rounding?.isUsed && 'Fitness is in reduced precision, and every other score in float32.',
      batch < result.examples.train && 'The batch changes, and the curve moves with it.',
      parts.length < known.length && `Each point is the mean of ${parts[0].length} generations.`,
    ),
  });
}
