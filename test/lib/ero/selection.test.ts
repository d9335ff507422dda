import fc from 'fast-check';
import { expect, test } from 'vitest';
import { eliteUpdate, islandMembers, rankMembers, weightedUpdate } from '../../../lib/ero/selection.js';

const column = (...scores) => scores.map((score) => [score]);

const mirrored = { update: 'weighted' };

test('every member is on one island, and islands differ by one member at most', () => {
  fc.assert(
    fc.property(fc.integer({ min: 1, max: 40 }), fc.nat(200), (islands, extra) => {
      const shape = { population: islands + extra, islands };
      const members = Array.from({ length: islands }, (_, island) => islandMembers(shape, island));
      const sizes = members.map(({ length }) => length);
      expect(members.flat()).toEqual([...Array(shape.population).keys()]);
      expect(Math.max(...sizes) - Math.min(...sizes)).toBeLessThanOrEqual(1);
    }),
  );
});

test('elites are chosen within each island, at least one from each', () => {
  const fitness = column(7, 9, 8, 1, 3, 2);
  const elites = (elites) => eliteUpdate({ population: 6, islands: 2, elites }, fitness);
  expect(elites(1)).toEqual([
    [1, 0.5],
    [4, 0.5],
  ]);
  expect(elites(5)).toEqual([1, 2, 4, 5].map((member) => [member, 0.25]));
});

test('the weighted step is α times the mean of standardised fitness times noise', () => {
  // The first prompt standardises to ±1. The second is a tie, and weighs nothing.
  const fitness = [
    [30, 5],
    [10, 5],
    [10, 5],
    [30, 5],
  ];
  expect(weightedUpdate(mirrored, fitness, 2)).toEqual([
    [0, 0.5],
    [1, -0.5],
  ]);
  expect(weightedUpdate({ update: 'weighted', members: 'independent' }, fitness, 2)).toEqual([
    [0, 0.25],
    [1, -0.25],
    [2, -0.25],
    [3, 0.25],
  ]);
});

test('equal scores get equal weight', () => {
  expect(weightedUpdate(mirrored, column(0.1, 0.1, 0.1, 0.1, 0.1, 0.1), 1)).toEqual([]);
  const [[, first], [, second], ...rest] = weightedUpdate(mirrored, column(1, 0, 1, 0, 0, 0), 1);
  expect([first, rest]).toEqual([second, []]);
});

test('a member whose score failed never wins, even against negative scores', () => {
  const fitness = [
    [null, 100],
    [-5, -5],
    [-5, -5],
    [-5, -5],
  ];
  expect(rankMembers(fitness)).toEqual([1, 2, 3]);
  expect(eliteUpdate({ population: 4, islands: 4, elites: 4 }, fitness).map(([member]) => member)).toEqual([1, 2, 3]);
  expect(weightedUpdate(mirrored, column(null, -5, -5, -5), 1)[0][1]).toBeLessThan(0);
  expect(
    weightedUpdate(
      mirrored,
      [
        [null, 100],
        [0, 0],
        [0, 0],
        [0, 0],
      ],
      1,
    )[0][1],
  ).toBeLessThan(0);
});
