// The units of a system's constants. Each rate, times the time and over its state, is a pure number.
import {
  call,
  constantsOf,
  input,
  isLiteral,
  isOperation,
  mul,
  nodesOf,
  power,
  replaceAt,
  times,
  type Expression,
  type Operation,
} from '../syntax/expression.js';
import { clashesIn, unitsOfConstants, withUnitsInConstants, type ConstantUnits } from '../units/constants.js';
import type { TableUnits } from '../units/unit.js';
import { joined, normalForm, type System } from './system.js';

/** The table's target is the time, which a system has as its last input. */
function asPureNumbers(system: System, { symbols, inputs, target }: TableUnits): [Expression, TableUnits] {
  const time = input(inputs.length);
  const terms = system.map((rate, state) => (isLiteral(rate, 0) ? rate : mul(rate, time, power(input(state), -1))));
  return [call('add', ...terms), { symbols, inputs: [...inputs, target], target: symbols.map(() => 0) }];
}

export function unitsOfSystem(system: System, table: TableUnits): ConstantUnits {
  const [expression, units] = asPureNumbers(system, table);
  return unitsOfConstants(
    expression,
    constantsOf(expression).map(({ name }) => name!),
    units,
  );
}

/** Puts a constant wherever a plain number, or an unwritten 1, would carry a unit. So a search pays for it, and fits it. */
export function balanced(system: System, table?: TableUnits): System {
  if (!table) return system;
  const clashes = (rates: System): number => clashesIn(...asPureNumbers(rates, table));
  if (clashes(system) === 0) return system;
  const terms = (withUnitsInConstants(...asPureNumbers(system, table)) as Operation).args;
  let best = terms.map((term) => (isOperation(term) ? term.args[0] : term));
  // From the last node on, so that the positions of those still to come do not move. A factor's constant merges with its product's.
  for (let position = nodesOf(joined(best)).length - 1; position > 0 && clashes(best) > 0; position--) {
    const whole = joined(best);
    const freed = (replaceAt(whole, position, times(1, nodesOf(whole)[position])) as Operation).args;
    if (clashes(freed) < clashes(best)) best = freed;
  }
  return normalForm(best);
}
