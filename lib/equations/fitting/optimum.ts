// Finds the best and most natural constants of an equation, for one set of rows or for groups that share some.

import { joinRows, rangeOf, type Rows } from '../numerics/rows.js';
import { descendJointly, partOf, type JointPoint } from './joint.js';
import { ROUGH } from './least-squares.js';
import type { Model } from './model.js';
import { Anatomy } from './search/anatomy.js';
import {
  carryFit,
  carryInner,
  carryModel,
  equationFrom,
  farOrigins,
  rowsFrom,
  withFixedCopies,
  withoutCopies,
  type Origins,
} from './search/origins.js';
import { searchGroups, settleGroups } from './search/together.js';

/** Another origin is worth a word if it would leave less than this share of the error. */
const FAR_BETTER = 0.5;
/** Whether a form depends on the origin is tested by a shift of one part in so many of the span, which nothing overflows at. */
const NUDGES = 7;

export interface Optimum extends JointPoint {
  /** As it was given, unless origins were moved. */
  model: Model;
  /** The first values of the inputs that are far from zero. */
  origins: Origins;
  /**
   * What became of those. They are `moved` where the form means the same from any origin, but float64 cannot hold its
   * constants for zero. They are `better` where it means something else from them, which fits far better.
   */
  origin: 'kept' | 'moved' | 'better';
  /** The same curves, in constants that a descent can follow. */
  handy: { model: Model; values: number[][] };
}

const optimumFrom = (model: Model, groups: Rows[], known?: number[][]): JointPoint =>
  known ? settleGroups(model, groups, known) : searchGroups(model, groups);

/** With `known` values for each group, it is the optimum near to those, and no other is sought. */
export function findOptimum(model: Model, groups: Rows[], known?: number[][]): Optimum {
  const origins = farOrigins(model.expression, joinRows(groups));
  if (!origins.some(Boolean)) return unmoved(model, origins, optimumFrom(model, groups, known));
  const count = origins.length;
  const found = fromOrigins(
    { ...model, expression: withFixedCopies(model.expression, count) },
    groups.map((rows) => ({ ...rows, inputs: [...rows.inputs, ...rows.inputs] })),
    origins,
    known,
  );
  const plain = (copied: Model): Model => ({ ...copied, expression: withoutCopies(copied.expression, count) });
  return { ...found, model: plain(found.model), handy: { ...found.handy, model: plain(found.handy.model) } };
}

function unmoved(model: Model, origins: Origins, point: JointPoint): Optimum {
  return { ...point, model, origins, origin: 'kept', handy: { model, values: point.values } };
}

function fromOrigins(model: Model, groups: Rows[], origins: Origins, known?: number[][]): Optimum {
  const pooled = joinRows(groups);
  const asGiven = (point: JointPoint): Optimum => unmoved(model, origins, point);
  const anatomy = new Anatomy(model.expression);
  const near = groups.map((rows) => rowsFrom(origins, rows));
  const pooledNear = joinRows(near);
  const nearModel = carryModel(anatomy, model, pooled, pooledNear);
  const found = optimumFrom(
    nearModel,
    near,
    known?.map((values) => carryInner(anatomy, values, pooled, pooledNear)),
  );
  if (found.error === Infinity) return asGiven(optimumFrom(model, groups, known));
  const handy = { model: { ...nearModel, expression: equationFrom(origins, model.expression) }, values: found.values };
  const carried = carryFit(anatomy, model, found, near, groups);
  if (carried && !model.bounds) return { ...asGiven(carried), handy };
  if (carried) {
    // A bound may mean something else from another origin, as one on an intercept does.
    const parts = groups.map((rows) => partOf(model.expression, rows));
    const [bounded, direct] = [descendJointly(parts, carried.values, model), searchGroups(model, groups)];
    return asGiven(direct.error < bounded.error * (1 - ROUGH.tolerance) ? direct : bounded);
  }

  const nudge = origins.map((origin, index) => origin && (origin - rangeOf(pooled.inputs[index])[1]) / NUDGES);
  const isFreeOfOrigin = carryFit(
    anatomy,
    model,
    found,
    near,
    near.map((rows) => rowsFrom(nudge, rows)),
  );
  if (isFreeOfOrigin) return { ...found, model: handy.model, origins, origin: 'moved', handy };
  const direct = optimumFrom(model, groups, known);
  return { ...asGiven(direct), origin: found.error < FAR_BETTER * direct.error ? 'better' : 'kept' };
}
