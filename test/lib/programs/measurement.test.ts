import { expect, test } from 'vitest';
import { measurementOf } from '../../../lib/programs/measurement.js';
import { feedbackOn } from '../../../lib/programs/prompt.js';
import { limitSettings } from '../../../lib/sandbox/settings.js';

const read = (stdout, code = 0) =>
  measurementOf({ ending: { kind: 'exit', code }, stdout, stderr: '', seconds: 0 }, limitSettings.parse({}));

test.each([
  '{"score": 2, "metrics": {"a": 1, "b": NaN}, "feedback": "NaN {"}',
  'log\n{"score": 9}\n{"score": 2, "a": 1, "feedback": "NaN {", "error": null}\r\n\n',
  'log\n{\n"score": 2e0,\n"metrics":\n{"a": 1},\n"feedback": "NaN {"\n}\n',
  'working...{"score": 2, "note": "\\"} \\\\", "a": 1, "feedback": "NaN {"} \r\ndone\r\n',
  '  {"score": 2, "a": 1, "feedback": "NaN {"}\n{"level": "info", "was": {"score": 9}}\nsettings {\'n\': 1}\n',
])('the last object with a score is the result: %#', (stdout) => {
  expect(read(stdout)).toEqual({ ok: true, score: 2, metrics: { a: 1 }, feedback: 'NaN {' });
});

test.each([
  ...['NaN', '-Infinity', 'inf', '-nan', 'null', '1e999'].map((score) => [
    `{"score": 9}\n{"score": ${score}}`,
    'not-finite',
  ]),
  [`{"score": 9}\n{'score': 0}`, 'no-score'],
  ['{"score": "9"}', 'no-score'],
  ['', 'no-score'],
  ['{"score": 0, "error": "overlap"}', 'rejected'],
])('%j is a failure of the kind %s', (stdout, kind) => {
  expect(read(stdout)).toMatchObject({ ok: false, kind });
});

test('no text or metric crowds another out of what the model sees', () => {
  const long = (name) => `${name}-start ${'😀'.repeat(5000)} ${name}-end`;
  const metrics = Object.fromEntries(Array.from({ length: 40 }, (_, index) => [`metric_${index}`, index / 7]));
  const said = {
    feedback: long('a'),
    metrics: { ...metrics, mode: 'fast' },
    artifacts: { log: long('b'), hint: 'Sort.' },
  };
  const texts = [
    feedbackOn(read(JSON.stringify({ score: 1, ...said }))),
    read(JSON.stringify({ error: long('c'), ...said })).reason,
  ];
  for (const text of texts) {
    expect(text).toMatch(
      /a-start[^]*a-end\nmode: fast\nlog: b-start[^]*b-end\nhint: Sort.\nMetrics: metric_0 [^]*metric_39 /,
    );
    expect([text.length < 3000, text.isWellFormed()]).toEqual([true, true]);
  }
  expect(texts[0]).toContain('metric_20 ');
});

test('a score counts only if the evaluator ends cleanly', () => {
  expect(read('{"score": 9}', 137)).toMatchObject({ ok: false, kind: 'crash' });
});
