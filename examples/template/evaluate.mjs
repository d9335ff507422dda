// The checker. The candidate runs in another process, which is given the questions and may open no file.
// So it can neither read the answers nor print a score.
import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';

const expected = JSON.parse(readFileSync(process.argv[2], 'utf8'));
const words = Object.keys(expected);

const RUNNER = String.raw`
  const { json } = await import('node:stream/consumers');
  const { source, words } = await json(process.stdin);
  try {
    const { syllables } = await import('data:text/javascript,' + encodeURIComponent(source));
    console.log('\n' + JSON.stringify(words.map((word) => syllables(word))));
  } catch (error) {
    console.error(String(error));
    process.exit(1);
  }`;

function answersOf(source) {
  const noAccess = process.allowedNodeEnvironmentFlags.has('--permission')
    ? '--permission'
    : '--experimental-permission';
  const child = spawnSync(process.execPath, [noAccess, '--no-warnings', '--input-type=module', '--eval', RUNNER], {
    input: JSON.stringify({ source, words }),
    encoding: 'utf8',
  });
  if (child.status !== 0) throw new Error(child.stderr.slice(-1000) || 'The program ended without its answers.');
  return JSON.parse(child.stdout.trim().split('\n').at(-1));
}

function verdict(answers) {
  const wrong = words.flatMap((word, index) =>
    answers[index] === expected[word] ? [] : `${word} has ${expected[word]}, not ${answers[index]}`,
  );
  return {
    score: 1 - wrong.length / words.length,
    metrics: { wrong: wrong.length },
    feedback: wrong.length > 0 ? `Some mistakes: ${wrong.slice(0, 8).join('; ')}.` : 'All are right.',
  };
}

try {
  console.log(JSON.stringify(verdict(answersOf(readFileSync('program.mjs', 'utf8')))));
} catch (error) {
  console.log(JSON.stringify({ error: error.message }));
}
