// Who is in a generation, and how their fitness becomes an update.
import { mean, spread } from '../statistics.js';
import type { Offset } from './draws.js';
import type { EroSettings } from './settings.js';

/** [member][prompt]. Null where the score failed. */
export type Fitness = (number | null)[][];
/** The same before `imputeUnscored`. A reply is unscored if the user's score says that it does not apply. */
export type RawFitness = (number | null | 'unscored')[][];
type Shape = Pick<EroSettings, 'update' | 'population' | 'islands' | 'elites' | 'members'>;
type Pairing = Pick<EroSettings, 'update' | 'members'>;

/** A run that records no `members` is mirrored if its update is weighted. */
export function isMirrored({ update, members }: Pairing): boolean {
  return members ? members === 'mirrored' : update === 'weighted';
}

/** Antithetic sampling: mirrored members 2k and 2k + 1 share a direction. */
export function memberOffset(pairing: Pairing, member: number): Offset {
  return isMirrored(pairing) ? [[member >> 1, member % 2 ? -1 : 1]] : [[member, 1]];
}

/** Islands differ in size by one member at most. */
export function islandMembers({ population, islands }: Shape, island: number): number[] {
  const start = (index: number): number => Math.floor((index * population) / islands);
  return Array.from({ length: start(island + 1) - start(island) }, (_, index) => start(island) + index);
}

/**
 * A member with no score on a prompt gets the lowest that another has there, so that avoiding a score never pays.
 * A prompt that nobody has a score for is left out, or given `neutral`. A failure stays one.
 */
export function imputeUnscored(measured: RawFitness, neutral?: number): Fitness {
  const lowest = measured[0].map((_, prompt) => {
    const scores = measured.map((row) => row[prompt]).filter((score) => typeof score === 'number');
    return scores.length > 0 ? scores.reduce((a, b) => Math.min(a, b)) : neutral;
  });
  const isKept = lowest.map((least, prompt) => least !== undefined || measured.every((row) => row[prompt] === null));
  return measured.map((row) => {
    const hasFailedUnseen = row.some((score, prompt) => score === null && !isKept[prompt]);
    return row
      .map((score, prompt) => (hasFailedUnseen ? null : score === 'unscored' ? lowest[prompt]! : score))
      .filter((_, prompt) => isKept[prompt]);
  });
}

/** A member's mean over the prompts, or null if any of them failed or there is none. */
export function memberFitness(row: (number | null)[]): number | null {
  return row.length === 0 || row.includes(null) ? null : mean(row as number[]);
}

/** Best first by raw fitness, and without the members that failed. */
export function rankMembers(fitness: Fitness, members: number[] = [...fitness.keys()]): number[] {
  const means = fitness.map(memberFitness);
  return members.filter((member) => means[member] !== null).sort((a, b) => means[b]! - means[a]! || a - b);
}

/** Algorithm 1: the average of each island's best ⌊μ/Z⌋. */
export function eliteUpdate(shape: Shape, fitness: Fitness): Offset {
  const each = Math.max(1, Math.floor(shape.elites / shape.islands));
  const elites = Array.from({ length: shape.islands }, (_, island) =>
    rankMembers(fitness, islandMembers(shape, island)).slice(0, each),
  ).flat();
  return elites
    .flatMap((member) => memberOffset(shape, member))
    .map(([direction, sign]) => [direction, sign / elites.length]);
}

/** α × the mean of fitness × noise, with fitness centred within each prompt and divided by its spread. */
export function weightedUpdate(pairing: Pairing, fitness: Fitness, step: number): Offset {
  const byPrompt = imputeFailures(fitness).map((scores) => centred(scores));
  if (byPrompt.length === 0) return [];
  const coefficients = new Map<number, number>();
  for (const member of fitness.keys()) {
    const [[direction, sign]] = memberOffset(pairing, member);
    const weight = (step * mean(byPrompt.map((scores) => scores[member]))) / fitness.length;
    coefficients.set(direction, (coefficients.get(direction) ?? 0) + sign * weight);
  }
  return [...coefficients].filter(([, coefficient]) => coefficient !== 0);
}

/**
 * The advantages of a guided update, as [segment][member]. A segment on which members differ more counts for more, since it has
 * more to learn, but only by the square root of its spread. Undefined if all members did alike.
 */
export function advantagesOf(fitness: Fitness): number[][] | undefined {
  const columns = imputeFailures(fitness).map((scores) => centred(scores, Math.sqrt));
  const varied = columns.filter((column) => column.some((advantage) => advantage !== 0));
  const size = Math.sqrt(mean(varied.flat().map((advantage) => advantage ** 2)));
  return varied.length > 0 ? columns.map((column) => column.map((advantage) => advantage / size)) : undefined;
}

/** [prompt][member]: by how much each reply beat its prompt's mean. A failure counts against that reply alone. */
export function replyAdvantages(fitness: Fitness): number[][] {
  return fitness[0].map((_, prompt) => centred(imputeFailures(fitness.map((row) => [row[prompt]]))[0], () => 1));
}

/** [prompt][member], where a failure counts as worse than the worst score. */
function imputeFailures(fitness: Fitness): number[][] {
  // A member that failed on one prompt is the worst on all, unless that leaves nobody to learn from.
  const anySound = fitness.some((row) => !row.includes(null));
  const rows = fitness.map((row) => (anySound && row.includes(null) ? row.map(() => null) : row));
  return rows[0].map((_, prompt) => {
    const scores = rows.map((row) => row[prompt]);
    const valid = scores.filter((score) => score !== null);
    const floor = valid.length > 0 ? valid.reduce((a, b) => Math.min(a, b)) - (spread(valid) || 1) : 0;
    return scores.map((score) => score ?? floor);
  });
}

/** Each score's distance from the mean, over `scaleOf` their standard deviation. All are 0 if the scores are equal. */
function centred(scores: number[], scaleOf = (deviation: number): number => deviation): number[] {
  const [centre, deviation] = [mean(scores), spread(scores)];
  return scores.map((score) => (deviation > 0 ? (score - centre) / scaleOf(deviation) : 0));
}
