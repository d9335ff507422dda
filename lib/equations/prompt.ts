// What a model is told about the table, and how it is shown an equation.
import type { ProblemDescription, Scored } from '../coevo/problem.js';
import type { Hole } from './forms/form.js';
import type { Dataset } from './dataset.js';
import { constant, constantsOf, mapConstants, type Expression } from './syntax/expression.js';
import type { Variable, Variables } from './syntax/names.js';
import { formatNumber, toNumpy, toText } from './syntax/notation.js';
import { reductionOf } from './units/buckingham.js';
import { unitText, type Unit } from './units/unit.js';
import { rangeOf } from './numerics/rows.js';
import type { EquationSettings } from './settings.js';

/** Only the first inputs get openings, so that a wide table does not have hundreds. */
const MAX_OPENING_INPUTS = 6;
/** An entry of the front is shown if its error is below this share of the last one shown, and so many at most. */
const FRONT = { gain: 0.8, entries: 10 };
/** An input with no more values than this is a setting of the experiment, whose effect between them is unknown. */
const FEW_VALUES = 12;

const SPELLINGS: Record<string, string> = {
  pow: 'fractional or fitted exponents',
  min: 'np.minimum',
  max: 'np.maximum',
};

const signatureOf = ({ inputs }: Variables, name: string): string =>
  `def ${name}(${[...inputs.map(({ identifier }) => identifier), 'params'].join(', ')}):`;

export function codeOf(expression: Expression, variables: Variables, name = 'equation'): string {
  const general = mapConstants(expression, ({ value }, slot) => ({ op: 'constant', value, name: `params[${slot}]` }));
  return `${signatureOf(variables, name)}\n    return ${toNumpy(general, variables)}`;
}

export function feedbackOn(parts: Expression[], nmse: number, complexity: number, residuals: string): string {
  const values = parts.flatMap((part) => constantsOf(part)).map(({ value }) => formatNumber(value, 4));
  return `Normalised mean squared error ${formatNumber(nmse, 3)} (a constant gives 1). Complexity ${complexity}. Fitted params: [${values.join(', ')}].\n${residuals}`.trim();
}

/** The front of error against size, without the entries that gain little. The paper shows a model only the parents. */
export function describeFront(
  members: Scored<Expression>[],
  variables: Variables,
  { fitting }: EquationSettings,
): string | undefined {
  const front: Scored<Expression>[] = [];
  const bySize = members.toSorted(
    (a, b) => a.metrics.complexity - b.metrics.complexity || a.metrics.error - b.metrics.error,
  );
  for (const member of bySize)
    if (member.metrics.error < FRONT.gain * (front.at(-1)?.metrics.error ?? 1)) front.push(member);
  if (front.length === 0 || fitting === 'paper') return undefined;
  return [
    'The best equations so far, by complexity. A new one helps if it is more accurate than every one that is as simple.',
    ...front.toSpliced(FRONT.entries - 1, front.length - FRONT.entries).map(({ solution, metrics }) => {
      const filled = mapConstants(solution, ({ value }) => constant(value));
      return `- Complexity ${metrics.complexity}, error ${formatNumber(metrics.error, 3)}: ${toText(filled, variables, 4)}`;
    }),
  ].join('\n');
}

/** What dimensional analysis says of the law. Nothing where the units leave it open. */
export function describeDimensions({ units, variables }: Pick<Dataset, 'units' | 'variables'>): string | undefined {
  if (!units?.target || units.inputs.includes(null)) return undefined;
  const target = variables.target.identifier;
  const reduction = reductionOf(units);
  if (!reduction)
    return `No product of the inputs has the unit of ${target}, so the law has a constant with a unit, or a unit is wrong.`;
  if (reduction.groups.length === units.inputs.length) return undefined;
  const [scale, ...groups] = [reduction.scale, ...reduction.groups].map((product) => toText(product, variables));
  const rest = groups.length > 0 ? `a function of ${groups.join(', ')}` : 'a number';
  return `If the law has no constant with a unit, then ${target} is ${scale} times ${rest}. Laws that have one are sought too.`;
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
export function describeTask(
  dataset: Dataset,
  settings: EquationSettings,
  holes: Hole[] = [{ name: 'equation', variables: dataset.variables }],
): ProblemDescription {
  const { variables, scoring, error, units, groups } = dataset;
  const line = ({ name, identifier, countedIn }: Variable, values: Float64Array, unit?: Unit | null): string => {
    const distinct = new Set(values).size;
    const measure = countedIn ?? (unit && unitText(unit, units!.symbols));
    const remarks = [
      measure && (measure === '1' ? ', a pure number' : `, in ${measure}`),
      distinct <= FEW_VALUES && `, with only ${distinct} distinct values`,
    ];
    const [low, high] = rangeOf(values).map((end) => formatNumber(end, 3));
    return `- ${identifier}${name === identifier ? '' : ` (the column ${JSON.stringify(name)})`}: from ${low} to ${high}${remarks.filter(Boolean).join('')}`;
  };
  const task = [
    `Find the law that gives ${variables.target.identifier} in a table of measurements. It is fitted to ${scoring.count} rows.`,
    settings.about && `About the data: ${settings.about}`,
    [
      'Inputs:',
      ...variables.inputs.map((variable, i) => line(variable, scoring.inputs[i], units?.inputs[i])),
      'Target:',
      line(variables.target, scoring.target, units?.target),
    ].join('\n'),
    describeDimensions(dataset),
    groups &&
      `The rows fall into ${groups.labels.length} groups, by ${JSON.stringify(groups.name)}. All follow one form, and each gets its own constants.`,
    settings.form &&
      `The law is known to have the form ${settings.form}\nOnly ${holes.map(({ name }) => name).join(' and ')} is to be found. The form's own constants are fitted together with yours.`,
    `Propose the form of the equation; its constants are then fitted by least squares${error === 'relative' ? ' on the relative error' : ''}. ` +
      'Think of the mechanisms that could be at work, and of how the target must behave at the limits of each input. ' +
      'A good equation is accurate and short, and still holds outside these ranges. A constant may have any unit.',
  ];
  const [{ variables: own, name }] = holes;
  const signature = signatureOf(own, name);
  const skeletons = holes.map((hole) => `${signatureOf(hole.variables, hole.name)}\n    return ...\n`);
  const functions = settings.functions.map((name) => SPELLINGS[name] ?? `np.${name}`);
  const format = [
    `Write ${holes.length > 1 ? 'these Python functions in one block, each with params of its own' : 'one Python function of this form'}:\n\n${skeletons.join('\n')}`,
    'Write each unknown constant as params[0], params[1] and so on.',
    `Use only assignments, + - * /, whole powers with **${functions.map((name) => `, ${name}`).join('')}.`,
    'The function sees one row at a time: no loops, sums, means, gradients or indexing of inputs. It must be finite over the ranges given.',
    `Its complexity may be at most ${settings.maxComplexity}, where an input, number or operator counts 1, and a function or constant 2.`,
  ];
  // An opening that has begun to use params and an input leads a small model to finish a formula.
  const first = own.inputs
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
      `Find a formula for ${variables.target.identifier} in terms of ${variables.inputs.map(({ identifier }) => identifier).join(', ')}. ${settings.form ? `It has the form ${settings.form}. ` : ''}${settings.about}`.trim(),
    format: format.join('\n'),
    language: 'python',
    openings: ['params[0] *', ...first].map((start) => `${signature}\n    return ${start}`),
    linePattern: linePattern(own, settings.functions),
    starters: settings.guesses,
  };
}
