// Fits a filled form to groups of rows, and prices it. A table without groups is one group.
import type { Random } from '../../random.js';
import { sum } from '../../statistics.js';
import { constantsIn, fitGroups, grouped, type Grouped } from '../fitting/grouped.js';
import type { StoppingRule } from '../fitting/least-squares.js';
import { constantNames } from '../fitting/model.js';
import type { Rows } from '../numerics/rows.js';
import { Cost, roundingError } from '../pick/cost.js';
import { interpolates } from '../pick/evidence.js';
import { constantsOf, mapConstants, shapeOf, withValues, type Expression } from '../syntax/expression.js';
import { assemble, namedFill, type Form } from './form.js';

/** The whole equation with the first group's constants, so that it can be shown like any other. */
export type Filled = Expression & {
  /** By hole. */
  fills: Expression[];
  /** By group, and then by slot. */
  values: number[][];
  error: number;
};

/** One group's equation: what is in each hole, and the values of the form's own constants. */
export interface Member {
  fills: Expression[];
  given: Map<string, number>;
}

/** Close enough for an exact equation to show as one. */
const CLOSE: StoppingRule = { iterations: 30, tolerance: 1e-6 };

export const withNamed = (expression: Expression, values: Map<string, number>): Expression =>
  mapConstants(expression, (node) => ({ ...node, value: values.get(node.name!) ?? node.value }));

export class Fitter {
  readonly cost: Cost;
  /** The shared constants are in the form if it has any, and otherwise in a guess, which is a fill. */
  readonly sharedInFills: string[];

  constructor(
    readonly form: Form,
    readonly groups: Rows[],
    readonly shared: string[],
  ) {
    this.sharedInFills = form.names.length > 0 ? [] : shared;
    this.cost = new Cost(sum(groups.map(({ count }) => count)), sum(groups.map(roundingError)));
  }

  sharedIn(expression: Expression): number[] {
    return constantNames(expression).flatMap((name, slot) => (this.shared.includes(name) ? [slot] : []));
  }

  /** `ids` number the groups. One that has not been fitted has the equation's own constants. */
  grouped(filled: Filled, ids: number[] = [...this.groups.keys()]): Grouped {
    const own = constantsOf(filled).map(({ value }) => value);
    return grouped(filled, new Map(ids.map((id, at) => [id, filled.values[at] ?? own])), this.sharedIn(filled));
  }

  /** The count over all groups. */
  constantsIn(filled: Filled): number {
    return constantsIn(this.grouped(filled));
  }

  costOf(filled: Filled): number {
    return this.cost.of({ expression: this.grouped(filled), error: filled.error });
  }

  /** Whether it would fit any target in every group. */
  interpolates(expression: Expression): boolean {
    return this.groups.every((rows) => interpolates(expression, rows));
  }

  isExact(expression: Expression, error: number): boolean {
    return this.cost.isExact({ expression, error }) && !this.interpolates(expression);
  }

  /** A fill's constants lose the names that tied them to the whole, unless they are shared or occur twice in it. */
  membersOf(filled: Filled): Member[] {
    const names = constantNames(filled);
    return filled.values.map((values) => {
      const given = new Map(names.map((name, slot) => [name, values[slot]]));
      const fills = filled.fills.map((fill, hole) =>
        withValues(
          fill,
          constantNames(namedFill(fill, hole, this.sharedInFills)).map((name) => given.get(name)!),
        ),
      );
      return { fills, given: new Map(this.form.names.map((name) => [name, given.get(name)!])) };
    });
  }

  equationOf({ fills, given }: Member, change?: Parameters<typeof assemble>[2]): Expression {
    const named = fills.map((fill, hole) => namedFill(fill, hole, this.sharedInFills));
    return withNamed(assemble(this.form, named, change), given);
  }

  /**
   * Each group starts from its member, or from the first one if that has another shape. With `random`, other starts are
   * tried: in every group if it `isNew`, and otherwise in those that fit poorly.
   */
  fit(members: Member[], random?: Random, isNew = false): Filled {
    const { groups } = this;
    const equations = members.map((member) => this.equationOf(member));
    const [expression] = equations;
    const shape = shapeOf(expression);
    const starts = groups.map((_, at) =>
      constantsOf(equations[at] && shapeOf(equations[at]) === shape ? equations[at] : expression).map(
        ({ value }) => value,
      ),
    );
    const shared = this.sharedIn(expression);
    const { values, error } = fitGroups(expression, groups, { starts, shared, stopping: CLOSE, random, isNew });
    return { ...withValues(expression, values[0]), fills: members[0].fills, values, error };
  }
}
