// Lays out a step's tokens as the inputs that layer-graphs.ts declares.
import { Tensor } from 'onnxruntime-node';
import type { Architecture } from './architecture.js';
import { PREFIX, type Feed, type Lane } from './lane.js';
import type { Population } from './population.js';
import { widen } from './safetensors.js';
import type { Tensors } from './stages.js';

/** A token of a step, with its place in the cache. A step lists them lane by lane. */
export interface Row {
  feed: Feed;
  owner: Lane;
  lane: number;
  slot: number;
}

export function embedded({ hidden, vocabulary }: Architecture, population: Population, rows: Row[]): Tensor {
  const name = 'embed_tokens.weight';
  const { weights, directions, members } = population;
  const [halves, factors] = [weights.halves.get(name), directions?.factors.get(name)];
  const x = new Float32Array(rows.length * hidden);
  rows.forEach(({ feed: { token }, owner }, index) => {
    const row = x.subarray(index * hidden, (index + 1) * hidden);
    if (halves) widen(halves.bits.subarray(token * hidden, (token + 1) * hidden), halves.dtype, row);
    else row.set(weights.get(name)!.subarray(token * hidden, (token + 1) * hidden));
    for (let factor = 0; factors && factor < factors.right.length / hidden; factor++) {
      const coefficient = members[owner.member][Math.floor(factor / directions!.rank)];
      if (coefficient === 0) continue;
      const weight = coefficient * factors.left[factor * vocabulary + token];
      for (let at = 0; at < hidden; at++) row[at] += weight * factors.right[factor * hidden + at];
    }
  });
  return new Tensor(x, [rows.length, hidden]);
}

export function mixes({ directions, members }: Population, rows: Row[]): Tensors {
  const mix = (repeat: number): Tensor => {
    const width = members[0].length * repeat;
    const data = new Float32Array(rows.length * width);
    rows.forEach(({ owner }, row) => {
      const coefficients = members[owner.member];
      for (let column = 0; column < width; column++) data[row * width + column] = coefficients[(column / repeat) | 0];
    });
    return new Tensor(data, [rows.length, width]);
  };
  return directions ? { mix: mix(1), factorMix: mix(directions.rank) } : {};
}

export function rotations({ ropes }: Architecture, rows: Row[]): Tensors {
  const ropeFrequencies = ropes[0].frequencies;
  const pairs = ropeFrequencies.length;
  const [cos, sin] = [new Float32Array(rows.length * pairs), new Float32Array(rows.length * pairs)];
  rows.forEach(({ feed }, row) => {
    for (let pair = 0; pair < pairs; pair++) {
      // Rounded to float32 where transformers rounds, which shows at late positions.
      const angle = Math.fround(feed.position * Math.fround(ropeFrequencies[pair]));
      cos[row * pairs + pair] = Math.cos(angle);
      sin[row * pairs + pair] = Math.sin(angle);
    }
  });
  return { cos: new Tensor(cos, [1, rows.length, pairs]), sin: new Tensor(sin, [1, rows.length, pairs]) };
}

/** Deals the rows out to the lanes from their first to their last, padded to one width, with a mask that is 0 where a row may look. */
export function attention({ heads, keyValueHeads }: Architecture, stride: number, rows: Row[]): Tensors {
  const first = rows[0].lane;
  const lanes = rows[rows.length - 1].lane - first + 1;
  const counts = new Int32Array(lanes);
  const columns = rows.map(({ lane }) => counts[lane - first]++);
  const width = Math.max(...counts);
  const group = heads / keyValueHeads;
  // Padding repeats the first row. What comes of it is never read.
  const toLanes = new Int32Array(lanes * keyValueHeads * width);
  const fromLanes = new Int32Array(rows.length * keyValueHeads);
  const mask = new Float32Array(lanes * width * group * stride);
  rows.forEach(({ feed: { segment, position }, owner: { slots }, lane: number }, row) => {
    const lane = number - first;
    for (let head = 0; head < keyValueHeads; head++) {
      const place = (lane * keyValueHeads + head) * width + columns[row];
      toLanes[place] = row * keyValueHeads + head;
      fromLanes[row * keyValueHeads + head] = place;
    }
    const start = (lane * width + columns[row]) * group * stride;
    for (let slot = 0; slot < stride; slot++) {
      const other = slots[slot];
      const isSeen = other && (other.segment === segment || other.segment === PREFIX) && other.position <= position;
      if (!isSeen) mask[start + slot] = -1e30;
    }
    for (let head = 1; head < group; head++) mask.copyWithin(start + head * stride, start, start + stride);
  });
  return {
    toLanes: new Tensor(toLanes, [lanes, keyValueHeads, width]),
    fromLanes: new Tensor(fromLanes),
    mask: new Tensor(mask, [lanes, 1, width * group, stride]),
  };
}
