// Fits a filled form to groups of rows, and prices it. A table without groups is one group.
import type { Random } from '../../random.js';
import { median, minBy, sum } from '../../statistics.js';
import { descendJointly, partOf, type JointPoint } from '../fitting/joint.js';
import { LeastSquares, type StoppingRule } from '../fitting/least-squares.js';
import { constantNames } from '../fitting/model.js';
import { searchStarts } from '../fitting/starts.js';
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
/** A group that is fitted this many times worse than the median one may be at a false optimum. */
const POOR_FIT = 3;
/** The budget for trying other starts in one group: a few milliseconds, in the units of `meter`. */
const RESTART_WORK = 4e6;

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

  /** The count over all groups. */
  constantsIn(expression: Expression): number {
    const [all, shared] = [constantsOf(expression).length, this.sharedIn(expression).length];
    return shared + (all - shared) * this.groups.length;
  }

  /** As `Cost` has it, with the same price for the further groups' constants as for the first one's. */
  costOf(filled: Filled): number {
    const { cost, groups } = this;
    const { error } = filled;
    const further = this.constantsIn(filled) - constantsOf(filled).length;
    const each = Math.log(cost.rows / groups.length) - Math.log(Math.min(1, Math.max(error, cost.floor)));
    return cost.of({ expression: filled, error }) + (further * each) / cost.rows;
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
    const problems = groups.map((rows) => new LeastSquares(expression, rows));
    const points = problems.map((problem, at) => problem.descend(starts[at], CLOSE));
    const usual = median(points.map(({ error }, at) => error / groups[at].count));
    points.forEach((point, at) => {
      if (!random || (!isNew && point.error / groups[at].count <= POOR_FIT * usual)) return;
      const start = searchStarts(withValues(expression, starts[at]), groups[at], random, RESTART_WORK);
      const others = [constantsOf(start).map(({ value }) => value), points.at(at - 1)!.values];
      points[at] = minBy([point, ...others.map((values) => problems[at].descend(values, CLOSE))], ({ error }) => error);
    });
    const alone = { values: points.map(({ values }) => values), error: sum(points.map(({ error }) => error)) };
    const { values, error } = this.tied(expression, alone, starts);
    return { ...withValues(expression, values[0]), fills: members[0].fills, values, error };
  }

  /** A small group can stray when it is fitted alone, so the joint fit is tried from the starts too. */
  private tied(expression: Expression, alone: JointPoint, starts: number[][]): JointPoint {
    const shared = this.sharedIn(expression);
    if (shared.length === 0 || alone.error === Infinity) return alone;
    const parts = this.groups.map((rows) => partOf(expression, rows));
    const descend = (all: number[][]): JointPoint => {
      const first = all[0].map((value, slot) => (shared.includes(slot) ? median(all.map((own) => own[slot])) : value));
      return descendJointly(parts, all.with(0, first), { shared }, CLOSE);
    };
    return minBy([alone.values, starts].map(descend), ({ error }) => error);
  }
}
