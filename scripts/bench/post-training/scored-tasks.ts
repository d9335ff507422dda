// Generated tasks that have a checker, in python/post_training/rewards.py, and no single right answer.
import { Random } from '../../../lib/random.js';
import type { Answered, Example, Task } from './task.js';

const [TRAIN, TEST] = [360, 120];

const listOf = (text: string): string[] => text.split(' ');
const NAMES = listOf(
  'Maya Omar Lucy Ivan Nora Hugo Priya Felix Clara Tom Aisha Leo Emma Jonas Rosa Sam Mei Paul Zoe Ben',
);
const CITIES = listOf('Leeds Paris Oslo Cairo Lima Tokyo Denver Madrid Dublin Boston Vienna Sydney');
const JOBS = listOf('baker nurse pilot teacher farmer lawyer dentist painter driver chemist');
const PETS = listOf('cat dog parrot rabbit horse turtle hamster goat');
const THINGS = listOf(
  'garden bicycle piano book window boat camera letter cake train lamp river jacket clock bridge ticket ' +
    'kitchen map basket mirror candle ladder forest market blanket',
);
const QUALITIES = listOf('old red quiet small bright heavy warm broken green strange empty beautiful');

type Shot = Example & Answered;

/** No prompt is drawn twice, so none is in two of the training set, the test set and the worked examples. */
function generated(reward: string, maxTokens: number, shots: Shot[], draw: (random: Random) => Example): Task {
  const random = new Random('post-training', reward);
  const rows = new Map<string, Example>(shots.map((shot) => [shot.prompt, shot]));
  while (rows.size < shots.length + TRAIN + TEST) {
    const row = draw(random);
    rows.set(row.prompt, row);
  }
  const drawn = random.shuffled([...rows.values()].slice(shots.length));
  return { train: drawn.slice(0, TRAIN), test: drawn.slice(TRAIN), shots, checker: { reward, maxTokens } };
}

export function initials(): Task {
  const row = (verb: string, count: number, letter: string, wording: number): Example => {
    const form = ['Separate them with commas, and write nothing else.', 'Reply with only the words, comma-separated.'];
    const prompt = `${verb} ${count} different words that start with the letter ${letter}. ${form[wording]}`;
    return { prompt, count, letter };
  };
  const shots = [
    { ...row('List', 3, 'B', 0), answer: 'bread, blue, basket' },
    { ...row('Name', 5, 'S', 1), answer: 'sun, salt, stone, sheep, silver' },
    { ...row('Write', 2, 'M', 0), answer: 'moon, market' },
  ];
  return generated('initials', 20, shots, (random) => {
    const verb = random.pick(['List', 'Name', 'Write', 'Give me', 'Think of']);
    return row(verb, 2 + random.int(4), random.pick([...'ABCDEFGHILMNOPRSTW']), random.int(2));
  });
}

export function tagged(): Task {
  const row = (name: string, thing: string, tag: string): Example => {
    const request = `Write a very short message that thanks ${name} for the ${thing}.`;
    return { prompt: `${request} Put it between <${tag}> and </${tag}>, and write nothing else.`, name, thing, tag };
  };
  const shots = [
    { ...row('Anna', 'scarf', 'note'), answer: '<note>Thank you for the lovely scarf, Anna!</note>' },
    { ...row('David', 'coffee', 'reply'), answer: '<reply>David, thanks so much for the coffee.</reply>' },
    { ...row('Kim', 'photo', 'text'), answer: '<text>Thanks for the photo, Kim. I love it!</text>' },
  ];
  const tags = ['note', 'reply', 'text', 'message', 'answer', 'card'];
  return generated('tagged', 24, shots, (random) => row(random.pick(NAMES), random.pick(THINGS), random.pick(tags)));
}

export function record(): Task {
  type Person = Record<'name' | 'job' | 'city' | 'pet', string>;
  const row = (person: Person, keys: (keyof Person)[], freeKey: string): Example => ({
    prompt:
      `${person.name} is a ${person.job} who lives in ${person.city} and has a ${person.pet}. Reply with only a JSON ` +
      `object with the keys "${keys[0]}", "${keys[1]}" and "${freeKey}". Make up the ${freeKey}.`,
    keys,
    values: keys.map((key) => person[key]),
    free_key: freeKey,
  });
  const shots = [
    {
      ...row({ name: 'Anna', job: 'doctor', city: 'Rome', pet: 'dog' }, ['name', 'city'], 'hobby'),
      answer: '{"name": "Anna", "city": "Rome", "hobby": "chess"}',
    },
    {
      ...row({ name: 'David', job: 'cook', city: 'Berlin', pet: 'fish' }, ['pet', 'job'], 'mood'),
      answer: '{"pet": "fish", "job": "cook", "mood": "cheerful"}',
    },
    {
      ...row({ name: 'Kim', job: 'tailor', city: 'Seoul', pet: 'cat' }, ['job', 'name'], 'surname'),
      answer: '{"job": "tailor", "name": "Kim", "surname": "Park"}',
    },
  ];
  return generated('record', 32, shots, (random) => {
    const [name, job, city, pet] = [NAMES, JOBS, CITIES, PETS].map((values) => random.pick(values));
    const keys = random.shuffled(['name', 'job', 'city', 'pet'] as const).slice(0, 2);
    return row({ name, job, city, pet }, keys, random.pick(['hobby', 'mood', 'surname', 'nickname', 'sport']));
  });
}

export function sentence(): Task {
  const row = (count: number, ...words: string[]): Example => ({
    prompt: `Write one sentence of exactly ${count} words that uses the words "${words[0]}" and "${words[1]}".`,
    count,
    words,
  });
  const shots = [
    { ...row(6, 'cold', 'soup'), answer: 'Nobody wanted to eat cold soup.' },
    { ...row(9, 'tall', 'tree'), answer: 'A tall tree stands at the end of town.' },
    { ...row(5, 'new', 'hat'), answer: 'She loves her new hat.' },
  ];
  return generated('sentence', 20, shots, (random) =>
    row(5 + random.int(6), random.pick(QUALITIES), random.pick(THINGS)),
  );
}

export function countdown(): Task {
  const row = (target: number, ...numbers: number[]): Example => ({
    prompt:
      `Use each of the numbers ${numbers[0]}, ${numbers[1]} and ${numbers[2]} once, with +, - or *, to make ${target}. ` +
      'Reply with only the expression.',
    numbers,
    target,
  });
  const shots = [
    { ...row(9, 4, 7, 2), answer: '4 + 7 - 2' },
    { ...row(17, 5, 3, 4), answer: '3 * 4 + 5' },
    { ...row(15, 6, 1, 8), answer: '6 + 1 + 8' },
  ];
  return generated('countdown', 16, shots, (random) => {
    const [a, b, c] = random.indices(9, 3).map((index) => index + 1);
    const targets = [a + b + c, a + b - c, a - b - c, a * b + c, a * b - c].filter((target) => target > 0);
    return row(random.pick(targets), ...random.shuffled([a, b, c]));
  });
}
