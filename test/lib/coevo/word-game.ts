// A problem that is no equation, a scripted model that plays it, and the loop that a workflow runs.
import { setTimeout as sleep } from 'node:timers/promises';
import { allFinished } from '../../../lib/promises.js';
import { aggregate, updateLibrary } from '../../../lib/coevo/generation.js';
import { propose, refine } from '../../../lib/coevo/island.js';
import { resultAfter, rowsOf } from '../../../lib/coevo/results.js';
import { resolveSettings, stepsOf } from '../../../lib/coevo/settings.js';
import { begin } from '../../../lib/coevo/start.js';
import { Random } from '../../../lib/random.js';
import { Records } from '../../../lib/store/records.js';

const SECRET = 'abcdabcdab';

const mutated = (word, random) => [...word].with(random.int(word.length), random.pick([...'abcd'])).join('');

function scored(word) {
  const score = [...word].filter((letter, index) => letter === SECRET[index]).length;
  const feedback = `${score} letters are right.`;
  return { solution: word, score, code: `say ${word}`, feedback, metrics: { wrong: 10 - score }, niche: word[0] };
}

/** Guess a secret word, told only how many letters are right. */
export function wordGame(description = {}) {
  const [evaluated, refinements] = [[], []];
  return {
    evaluated,
    refinements,
    describe: () => ({
      task: 'Guess the word.',
      format: 'say WORD',
      language: 'game',
      openings: ['say '],
      ...description,
    }),
    parse: (code) =>
      /^say [a-d]{10}$/i.test(code)
        ? { ok: true, solution: code.slice(4) }
        : { ok: false, reason: 'Ten letters, please.' },
    identify: (word) => word.toLowerCase(),
    async evaluate(word) {
      evaluated.push(word.toLowerCase());
      return { ok: true, ...scored(word.toLowerCase()) };
    },
    async refine(request) {
      refinements.push(request);
      const random = new Random(...request.seed);
      const from = request.pool[0]?.solution ?? 'dddddddddd';
      return [1, 2].map(() => ({ ...scored(mutated(from, random)), parents: request.pool.length > 0 ? [0] : [] }));
    },
  };
}

/** Changes a letter of the last word that it is shown. The reply depends on the request alone. */
export function player({ messages, seed, opening }) {
  const random = new Random(seed);
  const prompt = messages.at(-1).content;
  const last = prompt.match(/(?<=say )[a-d]{10}\b/g)?.at(-1) ?? 'dddddddddd';
  const word = random.int(8) === 0 ? 'oops' : mutated(last, random);
  const topic = `${random.pick(['vowels', 'rhymes', 'echoes', 'pairs'])} ${random.int(6)}`;
  if (opening) return `${opening} ${opening.startsWith('```') ? word : topic}`;
  if (prompt.includes('numbered list')) return `1. Try ${topic}\n2. Try harder\n3. Try again`;
  if (prompt.includes('Definition:')) return `Name: ${topic}\nDefinition: Mind the ${topic}.\nDescription: It helped.`;
  return `Description: A guess.\nFormula: $$w_1$$\nCode:\n\`\`\`game\nsay ${word}\n\`\`\``;
}

export function scriptedChat(script = player, delay = () => 0) {
  const requests = [];
  return {
    requests,
    async complete(request) {
      requests.push(request);
      if (delay()) await sleep(delay());
      return { text: script(request), promptTokens: 10, replyTokens: 2, cutOff: false };
    },
  };
}

/** A bag of words. */
export const embedder = {
  embed: async (texts) =>
    texts.map((text) => {
      const vector = new Float32Array(64);
      for (const word of text.toLowerCase().match(/\w+/g) ?? ['']) vector[new Random(word).int(64)]++;
      const length = Math.hypot(...vector);
      return vector.map((count) => count / length);
    }),
};

export class MemoryStore {
  values = new Map();
  bytes = 0;

  async get(key) {
    this.bytes += this.values.get(key)?.length ?? 0;
    return this.values.get(key);
  }

  async putIfAbsent(key, value) {
    if (this.values.has(key)) return false;
    this.bytes += value.length;
    this.values.set(key, value);
    return true;
  }

  async list(prefix) {
    const below = [...this.values.keys()].filter((key) => key.startsWith(`${prefix}/`));
    return [...new Set(below.map((key) => key.slice(prefix.length + 1).split('/')[0]))].sort();
  }
}

export function newSearch(settings = {}, { problem = wordGame(), store = new MemoryStore(), seed = 1, preset } = {}) {
  return { seed, problem, store, settings: resolveSettings(settings, preset), records: new Records(store, 'run') };
}

export async function runSearch(search, generations, { chat = scriptedChat(), ideas = [], ...rest } = {}) {
  const models = { chat, embedder, ...rest };
  const steps = stepsOf(search.settings);
  await begin(search, ideas, models.embedder);
  const summaries = [];
  for (let generation = (await search.records.at('summaries').names()).length; generation < generations; generation++) {
    await allFinished(
      Array.from({ length: search.settings.islands }, async (_, island) => {
        if (steps.propose) await propose(search, { generation, island }, models);
        if (steps.refine) await refine(search, { generation, island });
      }),
    );
    if (steps.updateLibrary) await updateLibrary(search, generation, models);
    summaries.push(await aggregate(search, generation));
  }
  const rows = [];
  for await (const row of rowsOf(search, generations)) rows.push(row);
  const prompts = chat.requests?.map(({ messages }) => messages.at(-1).content);
  return { ...(await resultAfter(search.records, generations)), rows, summaries, prompts };
}
