// Training examples drive the search, validation examples pick the winner, and held-out examples are scored after that.
import { InputError } from '../errors.js';
import { Random } from '../random.js';
import { promptKey, type Example } from './example.js';
import { MAX_HELD_OUT, type SplitSettings } from './settings.js';
import type { Tasks } from './task-files.js';

export type Split = 'train' | 'validation' | 'heldOut';
export type Splits<T = Example[]> = Record<Split, T>;

export function splitTasks(
  tasks: Tasks,
  test: Tasks | undefined,
  settings: SplitSettings,
): Splits & { notes: string[] } {
  const random = new Random(settings.seed, 'split');
  const notes: string[] = [];
  let pool = tasks.arc.length > 0 ? tasks.arc.flatMap((task) => task.demonstrations) : tasks.examples;
  let heldOut = testExamples(test ?? { ...tasks, examples: tasks.heldOut ?? [] });

  if (test && test.arc.length > 0 !== tasks.arc.length > 0) {
    throw new InputError('--test must be of the same kind as the task: both ARC, or both your own examples.');
  }
  if (settings.selectOn === 'test') {
    pool = tasks.arc.flatMap((task) => task.tests);
    if (pool.length === 0) throw new InputError('--select-on test needs ARC tasks whose test pairs have outputs.');
    if (!test) heldOut = [];
  }
  if (test || tasks.heldOut) {
    const source = test ? '--test' : 'the held-out split';
    const tested = new Set(heldOut.map(promptKey));
    const kept = pool.filter((example) => !tested.has(promptKey(example)));
    if (kept.length === 0)
      throw new InputError(`Every prompt of the task is also in ${source}, so none is left to train on.`);
    if (kept.length < pool.length) {
      notes.push(`Left ${pool.length - kept.length} examples out of training, since their prompts are in ${source}.`);
    }
    pool = kept;
    if (!test && heldOut.length > MAX_HELD_OUT) {
      notes.push(`Took ${MAX_HELD_OUT} of that split's ${heldOut.length} examples. To take all, name it with --test.`);
      heldOut = random.shuffled(heldOut).slice(0, MAX_HELD_OUT);
    }
  } else if (tasks.arc.length === 0) {
    [heldOut, pool] = setAside(pool, Math.min(MAX_HELD_OUT, Math.ceil(settings.heldOut * pool.length)), random);
  }

  const [validation, train] =
    pool.length <= settings.validation
      ? [pool, pool]
      : setAside(pool, Math.min(settings.validation, Math.floor(pool.length / 3) || 1), random);
  return {
    train,
    validation: validation.length > 0 ? validation : train.slice(0, settings.validation),
    heldOut,
    notes,
  };
}

/** What `score` and --test ask: ARC's test pairs, or all of the user's examples. */
export function testExamples({ arc, examples }: Tasks): Example[] {
  return arc.length > 0 ? arc.flatMap((task) => task.tests) : examples;
}

/**
 * Takes about `count` examples, with all repeats of their prompts, and leaves at least one prompt. Where a prompt has
 * more repeats than that, the surplus goes unused: it may not be trained on, and is not worth scoring.
 */
function setAside(examples: Example[], count: number, random: Random): [Example[], Example[]] {
  const groups = new Map<string, Example[]>();
  for (const example of examples) {
    const key = promptKey(example);
    if (!groups.get(key)?.push(example)) groups.set(key, [example]);
  }
  const taken = new Set<Example>();
  const removed = new Set<Example>();
  for (const group of random.shuffled([...groups.values()]).slice(1)) {
    if (taken.size >= count) break;
    for (const example of group) removed.add(example);
    for (const example of group.slice(0, count)) taken.add(example);
  }
  return [examples.filter((example) => taken.has(example)), examples.filter((example) => !removed.has(example))];
}
