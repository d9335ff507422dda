// What a model is told about the trajectories, and about a system that was tried.
import type { ProblemDescription } from '../../coevo/problem.js';
import { rangeOf } from '../numerics/rows.js';
import type { EquationSettings } from '../settings.js';
import { constantsOf } from '../syntax/expression.js';
import type { Variable } from '../syntax/names.js';
import { formatNumber } from '../syntax/notation.js';
import { unitText, type TableUnits } from '../units/unit.js';
import type { Series } from './series.js';
import { joined, rateName, sizeOf, withNames, type System } from './system.js';

const rangeText = (values: Float64Array): string =>
  `from ${rangeOf(values)
    .map((end) => formatNumber(end, 3))
    .join(' to ')}`;

/** Tells the model the ranges of the training rows and of their slopes, and no row itself. */
export function describeTask(
  { columns: values, slopes, states }: Series,
  columns: Variable[],
  {
    about,
    functions,
    maxComplexity,
    guesses,
  }: Pick<EquationSettings, 'about' | 'functions' | 'maxComplexity' | 'guesses'>,
  units?: TableUnits,
): ProblemDescription {
  const lines = columns.map(({ name, identifier }, index) => {
    const column = name === identifier ? '' : ` (the column ${JSON.stringify(name)})`;
    const rate = index < states ? `, changing at rates ${rangeText(slopes[index])}` : ', the time';
    const unit = units && [...units.inputs, units.target][index];
    return `- ${identifier}${column}: ${rangeText(values[index])}${unit ? `, in ${unitText(unit, units.symbols)}` : ''}${rate}`;
  });
  const rates = columns.slice(0, states).map((_, state) => rateName(columns, state));
  const task = [
    'Find the differential equations that govern measured trajectories.',
    about && `About the data: ${about}`,
    lines.join('\n'),
    'Propose the form of each rate. Its constants are then fitted by integrating the system along the data. ' +
      'Think of what flows between the states, of what is conserved, and of where the system comes to rest. ' +
      'A good system is short, leaves only noise, and still holds from other starts.',
  ];
  const format = [
    `Write only these lines, with no function around them:\n\n${rates.map((rate) => `${rate} = ...`).join('\n')}\n`,
    'Any name that is not a column is a constant to fit. A name that stands in two rates is one constant.',
    `Use only + - * /, whole powers with **${functions.map((name) => `, ${name === 'pow' ? 'other powers' : name}`).join('')}.`,
    `The rates' size may be at most ${maxComplexity} in all, where a column, number or operator counts 1, and a function or constant 2.`,
  ];
  return {
    task: task.filter(Boolean).join('\n\n'),
    brief: `Find formulas for ${rates.join(', ')}. ${about}`.trim(),
    format: format.join('\n'),
    language: 'python',
    openings: rates.flatMap((rate, state) => [`${rate} = c1 *`, `${rate} = c1 * ${columns[state].identifier} +`]),
    starters: guesses,
  };
}

export function feedbackOn(system: System, columns: Variable[], errors: number[], isExplained: boolean): string {
  const byState = errors.map((nmse, state) => `${columns[state].identifier} ${formatNumber(nmse, 3)}`);
  const values = constantsOf(joined(withNames(system, columns))).map(
    ({ name, value }) => `${name} = ${formatNumber(value, 4)}`,
  );
  const verdict = isExplained
    ? 'Only noise is left, so only a shorter system can be better.'
    : 'The residuals still drift, so a term is missing or wrong.';
  return `Normalised mean squared error of the integrated states: ${byState.join(', ')}. ${verdict} Size ${sizeOf(system)}. Fitted constants: ${values.join(', ') || 'none'}.`;
}
