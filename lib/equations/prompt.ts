// What a model is told about the table, and how it is shown an equation.
import type { ProblemDescription } from '../coevo/problem.js';
import type { Dataset } from './dataset.js';
import { constantsOf, mapConstants, type Expression } from './syntax/expression.js';
import type { Variable, Variables } from './syntax/names.js';
import { formatNumber, toNumpy } from './syntax/notation.js';
import { rangeOf } from './numerics/rows.js';
import type { EquationSettings } from './settings.js';

/** Only the first inputs get openings, so that a wide table does not have hundreds. */
const MAX_OPENING_INPUTS = 6;

const SPELLINGS: Record<string, string> = {
  pow: 'fractional or fitted exponents',
  min: 'np.minimum',
  max: 'np.maximum',
};

const signatureOf = ({ inputs }: Variables): string =>
  `def equation(${[...inputs.map(({ identifier }) => identifier), 'params'].join(', ')}):`;

export function codeOf(expression: Expression, variables: Variables): string {
  const general = mapConstants(expression, ({ value }, slot) => ({ op: 'constant', value, name: `params[${slot}]` }));
  return `${signatureOf(variables)}\n    return ${toNumpy(general, variables)}`;
}

export function feedbackOn(expression: Expression, nmse: number, complexity: number): string {
  const values = constantsOf(expression).map(({ value }) => formatNumber(value, 4));
  return `Normalised mean squared error ${formatNumber(nmse, 3)} (a constant gives 1). Complexity ${complexity}. Fitted params: [${values.join(', ')}].`;
}

/** Keeps a small model to the names that exist. It matches any beginning of a formula, and a whole one with its line break. */
function linePattern({ inputs }: Variables, functions: readonly string[]): string {
  const names = [...inputs.map(({ identifier }) => identifier), 'np.pi'];
  const calls = functions.filter((name) => name !== 'pow').map((name) => `${SPELLINGS[name] ?? `np.${name}`}(`);
  const anyOf = (words: string[]): string => [...new Set(words)].join('|').replace(/[.([]/g, '\\$&');
  const beginnings = [...names, ...calls, 'params['].flatMap((word) => [...word].map((_, i) => word.slice(0, i + 1)));
  const operand = `(?:${anyOf(names)}|params\\[\\d\\]|\\d+(?:\\.\\d*)?)(?![\\w.([])`;
  return `^(?:${[operand, ...(calls.length > 0 ? [anyOf(calls)] : []), '[-+*/(), ]'].join('|')})*(?:${anyOf(beginnings)}|params\\[\\d|\\n[^]*)?$`;
}

/** Tells the model the ranges of the training rows, and no row itself. */
export function describeTask({ variables, scoring, error }: Dataset, settings: EquationSettings): ProblemDescription {
  const line = ({ name, identifier }: Variable, values: Float64Array): string => {
    const [low, high] = rangeOf(values).map((end) => formatNumber(end, 3));
    return `- ${identifier}${name === identifier ? '' : ` (the column ${JSON.stringify(name)})`}: from ${low} to ${high}`;
  };
  const task = [
    `Find the law that gives ${variables.target.identifier} in a table of measurements.`,
    settings.about && `About the data: ${settings.about}`,
    [
      'Inputs:',
      ...variables.inputs.map((variable, i) => line(variable, scoring.inputs[i])),
      'Target:',
      line(variables.target, scoring.target),
    ].join('\n'),
    `Propose the form of the equation; its constants are then fitted by least squares${error === 'relative' ? ' on the relative error' : ''}. ` +
      'Think of the mechanisms that could be at work, and of how the target must behave at the limits of each input. ' +
      'A good equation is accurate and short, and still holds outside these ranges.',
  ];
  const signature = signatureOf(variables);
  const functions = settings.functions.map((name) => SPELLINGS[name] ?? `np.${name}`);
  const format = [
    `Write one Python function of this form:\n\n${signature}\n    return ...\n`,
    'Write each unknown constant as params[0], params[1] and so on.',
    `Use only assignments, + - * /, whole powers with **${functions.map((name) => `, ${name}`).join('')}.`,
    'The function sees one row at a time: no loops, sums, means, gradients or indexing of inputs. It must be finite over the ranges given.',
    `Its complexity may be at most ${settings.maxComplexity}, where an input, number or operator counts 1, and a function or constant 2.`,
  ];
  // An opening that has begun to use params and an input leads a small model to finish a formula.
  const first = variables.inputs
    .slice(0, MAX_OPENING_INPUTS)
    .flatMap(({ identifier }) => [
      `params[0] * ${identifier} +`,
      `params[0] * ${identifier} *`,
      `params[0] * ${identifier} / (params[1] +`,
      ...(['exp', 'sin'] as const)
        .filter((name) => settings.functions.includes(name))
        .map((name) => `params[0] * np.${name}(params[1] * ${identifier}`),
    ]);
  return {
    task: task.filter(Boolean).join('\n\n'),
    brief:
      `Find a formula for ${variables.target.identifier} in terms of ${variables.inputs.map(({ identifier }) => identifier).join(', ')}. ${settings.about}`.trim(),
    format: format.join('\n'),
    language: 'python',
    openings: ['params[0] *', ...first].map((start) => `${signature}\n    return ${start}`),
    linePattern: linePattern(variables, settings.functions),
    starters: settings.guesses,
  };
}
