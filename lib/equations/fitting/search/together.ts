// The search for the best constants of groups that share some. A few groups propose the shared values, each group then finds
// its own for those, and a joint descent finishes. So the work grows only with the rows.
import { evenly } from '../../../report/parts/lists.js';
import { median, minBy } from '../../../statistics.js';
import { joinRows, type Rows } from '../../numerics/rows.js';
import { literal, mapConstants } from '../../syntax/expression.js';
import { clamped } from '../bounds.js';
import { descendJointly, partOf, projectJointly, type JointPoint, type Part } from '../joint.js';
import { EXACT_ERROR, ROUGH } from '../least-squares.js';
import type { Model } from '../model.js';
import { Search } from './alone.js';
import { Anatomy } from './anatomy.js';
import { Gaps } from './features.js';

/** So many groups are fitted alone, to propose the shared values. Up to twice as many groups all get a whole search. */
const PROBES = 5;
/** Of more groups, one is searched only if the others' solutions leave it this many times the probes' mean error. */
const SUSPICIOUS = 2;
/** Own and shared constants are improved in turn for a few rounds, while each lowers the error by this share. */
const ROUNDS = { most: 4, gain: 1e-3 };

export function searchGroups(model: Model, groups: Rows[]): JointPoint {
  const anatomy = new Anatomy(model.expression);
  const parts = groups.map((rows) => partOf(model.expression, rows));
  const alone = (rows: Rows): number[] => new Search(anatomy, model, rows).best();
  if (groups.length === 1) return descendJointly(parts, [alone(groups[0])], model);

  const usual = median(groups.map(({ count }) => count));
  const probes = evenly(
    [...groups.keys()].filter((at) => groups.length <= PROBES || groups[at].count >= usual),
    PROBES,
  );
  const pooled = joinRows(groups);
  const solutions = [...probes.map((at) => alone(groups[at])), alone(pooled)];
  const trials = solutions.map((proposal) => {
    const own = new OwnSearch(model, proposal);
    return descendJointly(
      probes.map((at) => parts[at]),
      probes.map((at) => own.near(groups[at], solutions)),
      model,
      ROUGH,
    );
  });
  const known = minBy(trials, ({ error }) => error).values;

  let best: JointPoint = { values: groups.map(() => known[0]), error: Infinity };
  for (let round = 0; round < ROUNDS.most; round++) {
    const own = new OwnSearch(model, best.values[0]);
    const near = groups.map((rows, at) => own.near(rows, [best.values[at], ...known]));
    const meanError = (values: number[], at: number): number => parts[at].errorAt(values) / parts[at].count;
    for (const at of probes) near[at] = own.best(groups[at], near[at]);
    const usualError = median(probes.map((at) => meanError(near[at], at)));
    const tolerable = groups.length > 2 * PROBES ? SUSPICIOUS * usualError + EXACT_ERROR : 0;
    const starts = near.map((values, at) =>
      probes.includes(at) || meanError(values, at) < tolerable ? values : own.best(groups[at], values),
    );
    const before = best.error;
    best = settleShared(anatomy, model, parts, pooled, descendJointly(parts, starts, model));
    if (!(best.error < before * (1 - ROUNDS.gain))) break;
  }
  return best;
}

/** The most natural form of the optimum that a descent reaches from these values, by group. */
export function settleGroups(model: Model, groups: Rows[], starts: number[][]): JointPoint {
  const own = new OwnSearch(model, starts[0]);
  return descendJointly(
    groups.map((rows) => partOf(model.expression, rows)),
    groups.map((rows, at) => own.near(rows, [starts[at]])),
    model,
  );
}

/** Searches a group's own constants, with the shared ones held at their values in a solution. */
class OwnSearch {
  private readonly slots: number[];
  private readonly model: Model;
  private readonly anatomy: Anatomy;

  constructor(
    { expression, start, bounds, shared }: Model,
    private readonly held: number[],
  ) {
    this.slots = [...held.keys()].filter((slot) => !shared.includes(slot));
    this.model = {
      expression: mapConstants(expression, (node, slot) => (shared.includes(slot) ? literal(held[slot]) : node)),
      start: this.own(start),
      bounds: bounds && this.own(bounds),
      shared: [],
    };
    this.anatomy = new Anatomy(this.model.expression);
  }

  near(rows: Rows, solutions: number[][]): number[] {
    return this.whole(new Search(this.anatomy, this.model, rows).near(solutions.map((values) => this.own(values))));
  }

  best(rows: Rows, known: number[]): number[] {
    return this.whole(new Search(this.anatomy, this.model, rows).best([this.own(known)]));
  }

  private own<T>(all: T[]): T[] {
    return this.slots.map((slot) => all[slot]);
  }

  private whole(own: number[]): number[] {
    return this.held.map((value, slot) => own[this.slots.indexOf(slot)] ?? value);
  }
}

/** A descent cannot move a shared step, so its gaps are tried for all groups at once. */
function settleShared(anatomy: Anatomy, model: Model, parts: Part[], pooled: Rows, from: JointPoint): JointPoint {
  let best = from;
  for (const location of anatomy.locations.filter(({ slot, isBreak }) => isBreak && model.shared.includes(slot))) {
    const { values } = best;
    const at = (value: number): number[][] =>
      values.map((own) => clamped(own.with(location.slot, value), model.bounds));
    const trials = new Gaps(anatomy, location, values[0], pooled)
      .likeliest((value) => projectJointly(parts, at(value), model).error)
      .map((value) => descendJointly(parts, at(value), model));
    best = minBy([...trials, best], ({ error }) => error);
  }
  return best;
}
