// Works out the unit of each constant. Every sum and function gives a linear equation in the powers of units.
import { zeros } from '../numerics/linear-algebra.js';
import {
  constant,
  constantsOf,
  nodesOf,
  replaceAt,
  isLiteral,
  isOperation,
  mapConstants,
  usesInput,
  valueAt,
  type Expression,
} from '../syntax/expression.js';
import { isOne, isZero, unitText, type TableUnits, type Unit } from './unit.js';

export interface ConstantUnits {
  /** Null for a constant whose unit the columns' units leave open. */
  units: Record<string, string | null>;
  /** False if the units agree only where a plain number, or an unwritten 1, is given a unit too. */
  unitsBalance: boolean;
}

/** A unit that may rest on unknown ones: the powers of the symbols, and then those of the unknowns. */
type Powers = number[];

const combined = (a: Powers, times: number, b: Powers): Powers =>
  Array.from({ length: Math.max(a.length, b.length) }, (_, i) => (a[i] ?? 0) + times * (b[i] ?? 0));

/** Gaussian elimination, one equation at a time, so that one which contradicts the earlier ones can be left out. */
class Equations {
  private readonly pivots: { at: number; row: Powers }[] = [];
  private size: number;

  constructor(private readonly table: TableUnits) {
    this.size = table.symbols.length;
  }

  unknown(): Powers {
    return [...zeros(this.size++), 1];
  }

  /** Whether the two can be equal, as they are from now on. */
  equate(a: Powers, b: Powers): boolean {
    const row = this.reduced(combined(a, -1, b));
    const at = this.firstUnknown(row);
    if (at < 0) return isOne(row.slice(0, this.table.symbols.length), this.table.symbols);
    this.pivots.push({ at, row: combined([], 1 / row[at], row) });
    return true;
  }

  solve(powers: Powers): Unit | null {
    const row = this.reduced(powers);
    return this.firstUnknown(row) < 0 ? row.slice(0, this.table.symbols.length) : null;
  }

  private reduced(powers: Powers): Powers {
    return this.pivots.reduce((rest, { at, row }) => combined(rest, -(rest[at] ?? 0), row), powers);
  }

  private firstUnknown(row: Powers): number {
    return row.findIndex((power, at) => at >= this.table.symbols.length && !isZero(power));
  }
}

/** By slot, with the count of places where units clash. A fitted exponent counts with its value, so a power law's coefficient has a fractional unit. */
function infer(expression: Expression, table: TableUnits): { texts: (string | null)[]; clashes: number } {
  const equations = new Equations(table);
  const named = mapConstants(expression, ({ value }, slot) => ({ op: 'constant', value, name: `${slot}` }));
  const constants = constantsOf(expression).map(() => equations.unknown());
  const inputs = table.inputs.map((unit) => unit ?? equations.unknown());
  /** These are pure numbers where they can be. Custom allows the logarithm, or any power, of a length. */
  const preferablyPure: Powers[] = [];
  let clashes = 0;
  const alike = (nodes: Expression[], unit = equations.unknown()): Powers => {
    // Plain numbers come last, so that the columns decide where they disagree. Zero suits any unit.
    const ordered = nodes.toSorted((a, b) => Number(a.op === 'literal') - Number(b.op === 'literal'));
    for (const node of ordered) if (!isLiteral(node, 0) && !equations.equate(unitOf(node), unit)) clashes++;
    return unit;
  };
  const unitOf = (node: Expression): Powers => {
    if (node.op === 'input') return inputs[node.index];
    if (!isOperation(node)) return node.op === 'constant' ? constants[Number(node.name)] : [];
    const { op, args } = node;
    if (op === 'mul') return args.map(unitOf).reduce((a, b) => combined(a, 1, b));
    if (op === 'add' || op === 'min' || op === 'max' || op === 'abs') return alike(args);
    if (op === 'where') return (alike(args.slice(0, 2)), alike(args.slice(2)));
    if (op === 'pow' && !usesInput(args[1])) {
      const base = unitOf(args[0]);
      alike([args[1]], []);
      if (constantsOf(args[1]).length > 0) preferablyPure.push(base);
      return combined([], valueAt(args[1], []), base);
    }
    if (op === 'log') preferablyPure.push(unitOf(args[0]));
    else alike(args, op === 'sign' ? undefined : []);
    return [];
  };
  const terms = (node: Expression): Expression[] => (node.op === 'add' ? node.args.flatMap(terms) : [node]);
  alike(terms(named), table.target ?? undefined);
  for (const unit of preferablyPure) equations.equate(unit, []);
  const texts = constants
    .map((unknown) => equations.solve(unknown))
    .map((unit) => unit && unitText(unit, table.symbols));
  return { texts, clashes };
}

export const clashesIn = (expression: Expression, table: TableUnits): number => infer(expression, table).clashes;

/** `names` are by slot. */
export function unitsOfConstants(expression: Expression, names: string[], table: TableUnits): ConstantUnits {
  const { texts, clashes } = infer(expression, table);
  return { units: Object.fromEntries(names.map((name, slot) => [name, texts[slot]])), unitsBalance: clashes === 0 };
}

/** Whether a part of an equation has a unit at all, as a length plus a time, or the sine of a length, has not. */
export function hasUnit(part: Expression, table: TableUnits): boolean {
  return clashesIn(part, { ...table, target: null }) === 0;
}

/** A number that carries a unit is round only by the choice of units, so it becomes a constant again. */
export function withUnitsInConstants(expression: Expression, table: TableUnits): Expression {
  const nodes = nodesOf(expression);
  const exponents = nodes.flatMap((node) => (node.op === 'pow' ? [node.args[1]] : []));
  return nodes.reduce((current, node, position) => {
    if (node.op !== 'literal' || node.value === -1 || exponents.includes(node)) return current;
    const freed = replaceAt(current, position, constant(node.value));
    return infer(freed, table).clashes < infer(current, table).clashes ? freed : current;
  }, expression);
}

export const UNBALANCED =
  'The units do not balance: a plain number in the equation, or an unwritten 1, carries a unit, or the unit of a column is wrong.';

/** A constant's cell in a table's column of units, or without a name its heading. A table with no units has no such column. */
export function unitCell(units: ConstantUnits['units'] | undefined, name?: string): string[] {
  return units ? [name === undefined ? 'Unit' : (units[name] ?? 'not known')] : [];
}
