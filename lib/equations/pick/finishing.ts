// The last fit of each equation of the front, to all the rows seen, and the form in which it is then written.
import { Random } from '../../random.js';
import type { Dataset } from '../dataset.js';
import { APPROACH_ROWS, finish } from '../fitting/fit.js';
import { grouped, groupsOf, measured, memberOf, refit, rewritten, type Grouped } from '../fitting/grouped.js';
import { measure, type Fitted, type StoppingRule } from '../fitting/least-squares.js';
import { findOptimum } from '../fitting/optimum.js';
import { sampleRows } from '../fitting/starts.js';
import { normalized, rangeOf, type Rows } from '../numerics/rows.js';
import { BLOCK } from '../numerics/simd/loops.js';
import { valuesOf } from '../numerics/tape.js';
import type { EquationSettings } from '../settings.js';
import { withNaturalSigns } from '../syntax/conventions.js';
import { constantsOf, forbiddenFunction, mapConstants, withValues, type Expression } from '../syntax/expression.js';
import { shortened } from '../syntax/shortening.js';
import { withUnitsInConstants } from '../units/constants.js';
import { roundingError } from './cost.js';
import type { Tameness } from './poles.js';

/** The search has brought every equation near its optimum. */
export const CLOSE: StoppingRule = { iterations: 15, tolerance: 1e-8 };
/** Two forms whose values differ by a smaller error differ by rounding. */
const SAME_VALUES = 1e-20;
/** The natural optimum may have a χ² this much higher, as a wave has beside the luckiest of its aliases. */
const NATURAL_CHI_SQUARE = 16;

export class Finisher {
  /** Enough rows to tell two forms apart, and the sign of a part. */
  private readonly sample: Rows;

  constructor(
    readonly dataset: Dataset,
    private readonly settings: EquationSettings,
    private readonly poles: Tameness,
  ) {
    this.sample = sampleRows(dataset.seen, BLOCK, new Random('signs'));
  }

  /** The pick also gets the care that `fit` takes, which would cost too much for every entry. */
  finish(equation: Grouped, isPick: boolean): Fitted {
    const { seen, units, constantNames = [] } = this.dataset;
    const isPaper = this.settings.fitting === 'paper';
    // The user's form keeps its order and its signs, which give its constants their meaning.
    const isFree = constantNames.length === 0 && this.settings.form === undefined;
    const isTame = ({ expression, error }: Fitted): boolean =>
      error < Infinity && (isPaper || this.poles.passesEveryRow(expression));
    const freed = (member: Expression): Expression => (units ? withUnitsInConstants(member, units) : member);
    const short = isFree && !isPaper ? rewritten(equation, (member) => this.shortened(member)) : equation;
    const start = isFree ? rewritten(this.poles.passesEveryRow(short) ? short : equation, freed) : equation;
    const finished = seen.group ? refit(start, seen, CLOSE) : finish(start, seen, CLOSE);
    let fitted = seen.group || isTame(finished) ? finished : measure(equation, seen);
    if (isPick && !isPaper && fitted.error < Infinity) {
      const natural = this.natural(fitted.expression);
      const tolerable = fitted.error * (1 + NATURAL_CHI_SQUARE / seen.count) + roundingError(seen);
      if (natural.error < tolerable && isTame(natural)) fitted = natural;
    }
    if (!isFree) return fitted;
    const signOf = (node: Expression): number => {
      const [low, high] = rangeOf(this.valuesOf(node));
      return low >= 0 ? 1 : high <= 0 ? -1 : 0;
    };
    return { ...fitted, expression: rewritten(fitted.expression, (member) => withNaturalSigns(member, signOf)) };
  }

  private valuesOf(expression: Expression): Float64Array {
    return valuesOf(expression, this.sample.inputs, this.sample.count);
  }

  private shortened(expression: Expression): Expression {
    const curve = normalized({ ...this.sample, target: this.valuesOf(expression) });
    return shortened(
      expression,
      (form) => measure(form, curve).error < SAME_VALUES && !forbiddenFunction(form, this.settings.functions),
    );
  }

  /** The optimum nearby, found from the first row where an input is far from zero, with no alias and with natural signs. */
  private natural(equation: Grouped): Fitted {
    const { seen } = this.dataset;
    const groups = groupsOf(seen.group ? seen : sampleRows(seen, APPROACH_ROWS, new Random('approach')));
    const shared = equation.groups?.shared ?? [];
    const known = groups.map(({ id }) => constantsOf(memberOf(equation, id)).map(({ value }) => value));
    if (known[0].length === shared.length) return measured(equation, seen);
    const expression = mapConstants(equation, ({ value }, slot) => ({ op: 'constant', value, name: `c${slot}` }));
    const { values, origin } = findOptimum(
      { expression, start: known[0].map(() => undefined), shared },
      groups.map(({ rows }) => rows),
      known,
    );
    // Those would be the constants of another form.
    if (origin === 'moved') return measured(equation, seen);
    if (seen.group)
      return measured(grouped(equation, new Map(groups.map(({ id }, at) => [id, values[at]])), shared), seen);
    return finish(withValues(equation, values[0]), seen, CLOSE);
  }
}
