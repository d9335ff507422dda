import { expect, test } from 'vitest';
import { dbscan } from '../../../../lib/coevo/library/clusters.js';
import { importLibrary } from '../../../../lib/coevo/library/file.js';
import { organise, randomIdeas, similarIdeas } from '../../../../lib/coevo/library/library.js';
import { resolveSettings } from '../../../../lib/coevo/settings.js';
import { InputError } from '../../../../lib/errors.js';
import { Random } from '../../../../lib/random.js';

// An idea's name is its direction, in degrees.
const at = (degrees) => Float32Array.of(Math.cos((degrees * Math.PI) / 180), Math.sin((degrees * Math.PI) / 180));
const compass = { embed: async (texts) => texts.map((text) => at(parseInt(text))) };
const idea = (degrees, uses = 0, gains = 0) => ({ id: `${degrees}`, name: `${degrees}`, definition: '', uses, gains });
const organised = (ideas, settings = {}) => organise(ideas, resolveSettings(settings), compass);
const names = (ideas) => ideas.map(({ name }) => Number(name));

test('DBSCAN chains through core points only, and leaves outliers alone', () => {
  const within11Degrees = 0.02;
  expect(dbscan([0, 10, 20, 30, 90, 180, 185].map(at), within11Degrees, 2)).toEqual([0, 0, 0, 0, 2, 1, 1]);
  const bridged = [0, 2, 4, 8, 18, 28, 32, 34, 36].map(at);
  expect(dbscan(bridged, within11Degrees, 4)).toEqual([0, 0, 0, 0, 0, 1, 1, 1, 1]);
});

test('random reuse gives one idea from each cluster, and reaches every idea', async () => {
  const library = await organised(
    [0, 10, 180, 190].map((degrees) => idea(degrees)),
    { condenseDistance: 0 },
  );
  const draws = Array.from({ length: 40 }, (_, seed) => names(randomIdeas(library, 9, new Random(seed))));
  for (const draw of draws) expect(draw.map((degrees) => degrees > 90).sort()).toEqual([false, true]);
  expect(new Set(draws.flat()).size).toBe(4);
});

test('similarity reuse gives the ideas nearest to any thought', async () => {
  const library = [0, 90, 180, 270].map((degrees) => idea(degrees));
  expect(names(await similarIdeas(library, 2, ['80', '265'], compass))).toEqual([270, 90]);
});

test('a full library keeps a proven idea and a new one before one that never helped', async () => {
  const ideas = [idea(0, 20, 6), idea(90, 20, 0), idea(180), idea(270)];
  expect(names(await organised(ideas, { librarySize: 3 }))).toEqual([0, 180, 270]);
  expect(names(await organised(ideas, { librarySize: 2 }))).toEqual([0, 270]);
  expect(names(await organised(ideas, { librarySize: 3, eviction: 'age' }))).toEqual([90, 180, 270]);
});

test('near-duplicates become the one with the most credit, which keeps the counts of both', async () => {
  const library = await organised([idea(0, 5, 0), idea(90), idea(3, 4, 2)]);
  expect(library).toMatchObject([{ name: '90' }, { name: '3', uses: 9, gains: 2 }]);
});

test('a library typed in an editor needs only names and definitions', () => {
  const ideas = importLibrary('\ufeff{"ideas": [\r\n{"name": " A ", "definition": "B"}]}', 'mine.json');
  expect(ideas).toEqual([{ name: 'A', definition: 'B', description: '', uses: 0, gains: 0 }]);
});

test.each([
  ['{"ideas": [\n{"name": "A",\n}]}', /mine.json is not JSON.*line 3/],
  ['[]', /mine.json: .*A library looks like/],
  ['{"ideas": [{"name": "A", "definition": "B"}, {"name": "C"}]}', /idea 2, "definition"/],
  ['{"ideas": [{"name": "A", "definition": "B", "descripton": "C"}]}', /idea 1: .*descripton/],
  ['{"ideas": [{"name": "A", "definition": "B", "gains": 1}]}', /more gains than uses/],
])('a mistake in a library is located: %s', (json, message) => {
  expect(() => importLibrary(json, 'mine.json')).toThrow(message);
  expect(() => importLibrary(json, 'mine.json')).toThrow(InputError);
});
