import { expect, test } from 'vitest';
import { UNPERTURBED } from '../../../../../lib/engine/population.js';
import { BASE } from '../../../../../lib/ero/mean.js';
import { ANCHOR_PROMPTS } from '../../../../../lib/ero/readout/anchors.js';
import { changeOf, UNRELATED, unrelatedRequests } from '../../../../../lib/searches/evolve/baselines/unrelated.js';
import { evolvePage } from '../../../../../lib/searches/evolve/report/page.js';
import { describeEvolution } from '../../../../../lib/searches/evolve/summary.js';
import { Evaluator } from '../../../../../lib/searches/evolve/work/evaluator.js';
import { mean, sum } from '../../../../../lib/statistics.js';
import { status } from '../../../../../api/status.js';
import { easyTask } from '../../../../support/cli.js';
import { file } from '../../../../support/models.js';
import { evolveHere } from '../../../../support/search.js';
import { storedHome } from '../../../../support/stored.js';

const task = file('easy.jsonl', easyTask());

test('the unrelated prompts share only small words with the anchors, and give no fact away', () => {
  const small = new Set('a an the of in on for is does how what which who why'.split(' '));
  const words = (texts) => texts.flatMap((text) => text.toLowerCase().match(/[a-z]+/g)).filter((w) => !small.has(w));
  const stem = (word) => word.slice(0, 4);
  const anchored = new Set(words(ANCHOR_PROMPTS).map(stem));
  expect(words(UNRELATED.map(({ prompt }) => prompt)).filter((word) => anchored.has(stem(word)))).toEqual([]);
  expect(UNRELATED.filter(({ prompt, fact }) => fact?.test(prompt))).toEqual([]);
});

test.each([
  ['The capital of Japan is Tokyo.', 'same'],
  ["Tokyo is Japan's capital.", 'reworded'],
  ['The capital of Japan is Kyoto.', 'lost'],
  ['{"city": "Tokyo"}', 'different'],
  ['', 'lost'],
])('beside a right reply, %j is %s', (reply, change) => {
  expect(changeOf({ fact: /tokyo/i }, 'The capital of Japan is Tokyo.', reply)).toBe(change);
});

test("drift is the KL divergence over the whole vocabulary, and shows the winner's own replies", async () => {
  const { home, run, result } = await evolveHere(task, { population: 64 });
  const { winner } = await run.outcome(result.generations.length).read('result');
  const evaluator = await Evaluator.open(home, run);
  const { engine, checkpoint } = evaluator;
  const requests = unrelatedRequests(checkpoint.tokenizer);
  const [replies] = await engine.generate(UNPERTURBED, requests);
  const forced = requests.map(({ prompt }, index) => ({ prompt, reply: replies[index].tokens }));
  const softmax = ({ logits }) => ((all) => all.map((one) => one / sum(all)))([...logits].map(Math.exp));
  const predictions = async (point) =>
    (await engine.teacherForce(await evaluator.writtenOut(point), forced, softmax, { logits: true })).flat(2);
  const [base, best] = [await predictions(BASE), await predictions(winner)];
  const exact = mean(base.map((all, at) => sum(all.map((p, token) => p * Math.log(p / best[at][token])))));
  expect(exact).toBeGreaterThan(0.01);
  expect(result.drift.kl / exact).toBeCloseTo(1, 1);

  const [written] = await engine.generate(UNPERTURBED, requests);
  const recorded = await run.outcome(result.generations.length).read('drift');
  expect(recorded.replies.map(({ best }) => best)).toEqual(
    written.map((one) => checkpoint.tokenizer.decode(one.tokens)),
  );
  expect(result.drift.changed).toBeGreaterThan(0);
  expect(describeEvolution(result, home.store)).toContain(`by ${result.drift.kl.toFixed(3)} nats a token`);
  expect(JSON.stringify(await evolvePage(home.store, { run, result }))).toContain(UNRELATED[0].prompt);
  evaluator.close();
});

test('a base that wins has not drifted', async () => {
  const score = file('flat.mjs', 'export default () => 1;');
  const { result } = await evolveHere(task, { score, maxTokens: 2, generations: 1 });
  expect(result.drift).toMatchObject({ kl: 0, changed: 0, lost: 0 });
});

test('a run that was stored without drift or a few-shot prompt has null for them', async () => {
  const result = await status('evolve-finished', { home: storedHome('evolve').home });
  expect(result).toMatchObject({ drift: null, baselines: { fewShot: null } });
});
