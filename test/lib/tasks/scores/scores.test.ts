import { expect, onTestFinished, test } from 'vitest';
import { chooseScore, Judge, levenshtein } from '../../../../lib/tasks/scores/scores.js';
import { file } from '../../../support/models.js';

const example = { id: 'e', messages: [], record: { prompt: 'p', weight: 2 } };

async function verdicts(score, replies) {
  const judge = new Judge(await chooseScore({ score, scoreTimeout: 3 }, [example]));
  onTestFinished(() => judge.close());
  const judged = await judge.judge(
    replies.map(() => example),
    replies.map((text) => ({ text, cutOff: false })),
  );
  return judged.map(({ score, error }) => score ?? error);
}

test('Levenshtein is Equation 2, and an empty reply scores nothing', () => {
  expect([levenshtein('kitten', 'sitting'), levenshtein('', 'a'), levenshtein('a', 'a')]).toEqual([1 - 3 / 7, 0, 1]);
});

test('a TypeScript module gets the whole record, and goes on after it throws, hangs, exits or prints', async () => {
  const module = file(
    'score.ts',
    `export async function score(reply: string, example: { weight: number }): Promise<number> {
      console.log(999);
      if (reply === 'throw') throw new Error('no good');
      if (reply === 'exit') process.exit(3);
      while (reply === 'hang');
      return reply === 'nan' ? NaN : reply.length * example.weight;
    }`,
  );
  expect(await verdicts(module, ['hang', 'abc', 'throw', 'a', 'exit', 'nan', 'ab'])).toEqual([
    ...['it gave no answer in 3 s', 6, 'it threw: no good', 2],
    ...[expect.stringContaining('it ended (status 3)'), 'it returned NaN', 4],
  ]);
});

test('a command stays alive between replies, and may answer as Python prints', async () => {
  const script = file(
    'reward.cjs',
    `let calls = 0;
    console.log('Loading the reward…');
    require('readline').createInterface({ input: process.stdin }).on('line', (line) => {
      const { reply } = JSON.parse(line);
      console.log(JSON.stringify({ level: 'info' }));
      console.log(reply === 'count' ? ++calls : reply);
    });`,
  );
  const unusable = expect.stringContaining('no finite score');
  const replies = ['count', '{"score": 0.5}', '{"score": NaN}', '-inf', '[0.25]', '{"error": "bad"}', 'True', 'count'];
  const command = `"${process.execPath}" "${script}" --quiet`;
  example.answer = '1';
  onTestFinished(() => delete example.answer);
  expect(await verdicts(command, replies)).toEqual([1, 0.5, unusable, unusable, 0.25, 'bad', 1, 2]);
});

test("a module's time to load does not count against its timeout", async () => {
  const module = file('slow.mjs', 'await new Promise((done) => setTimeout(done, 3500)); export default () => 1;');
  expect(await chooseScore({ score: module, scoreTimeout: 3 }, [example])).toMatchObject({ kind: 'module' });
});

test.each([
  [
    `"${process.execPath}" -e "process.stdin.on('data', () => console.log([1, 2].join(require('os').EOL)))"`,
    /more scores than it was asked for/,
  ],
  [`"${process.execPath}" -e "process.stdin.on('data', () => console.log('tensor(0.5)'))"`, /printed "tensor\(0\.5\)"/],
  ['absent.js', /absent\.js, which does not exist/],
  [file('empty.mjs', 'export const other = 1;'), /exports no function/],
  [file('typo.ts', 'export default ( => 1'), /does not work/],
])('the score %s is refused at once', async (score, message) => {
  await expect(verdicts(score, [])).rejects.toMatchObject({
    name: 'InputError',
    message: expect.stringMatching(message),
  });
});
