// The process that runs a user's score module. It speaks the same JSON lines as a score command.
import { createInterface } from 'node:readline';
import { inspect } from 'node:util';
import { createJiti } from 'jiti';
import { messageOf } from '../../errors.js';

const answer = process.stdout.write.bind(process.stdout);
// What the module prints must not be taken for a score.
process.stdout.write = process.stderr.write.bind(process.stderr);

async function load(path: string): Promise<(reply: string, example: object) => unknown> {
  const module = await createJiti(path, { fsCache: false }).import<{ default?: unknown; score?: unknown }>(path);
  const score = [module.score, module.default, module].find((value) => typeof value === 'function');
  if (!score) throw new Error('the module exports no function, as its default or as "score"');
  return score as (reply: string, example: object) => unknown;
}

const score = await load(process.argv[2]).catch((error: unknown) => {
  console.error(messageOf(error));
  process.exit(1);
});
answer('0\n'); // Loaded.
const lines = createInterface({ input: process.stdin }).on('close', () => process.exit());
for await (const line of lines) {
  const { reply, example } = JSON.parse(line);
  try {
    const result = await score(reply, example);
    const value = Array.isArray(result) && result.length === 1 ? result[0] : result;
    const isScore = value === null || typeof value === 'boolean' || Number.isFinite(value);
    answer(`${JSON.stringify(isScore ? { score: value } : { error: `it returned ${inspect(value)}` })}\n`);
  } catch (error) {
    answer(`${JSON.stringify({ error: `it threw: ${messageOf(error)}` })}\n`);
  }
}
