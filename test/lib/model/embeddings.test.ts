import { expect, test } from 'vitest';
import { cosineDistance, dbscan } from '../../../lib/coevo/library/clusters.js';
import { resolveSettings } from '../../../lib/coevo/settings.js';
import { SentenceEmbedder } from '../../../lib/model/embeddings.js';
import { THEMES } from './idea-sentences.js';

const embedder = new SentenceEmbedder();
const { clusterDistance, condenseDistance } = resolveSettings({});
const [themeOf, ideaOf] = [(index) => index >> 2, (index) => index >> 1];
const pairs = Array.from({ length: 32 }, (_, a) => Array.from({ length: a }, (_, b) => [a, b])).flat();

// The first four of the 384 components, from sentence-transformers/all-MiniLM-L6-v2 in PyTorch.
test.each([
  ['accents and emoji', 'Añade un término cúbico: x³ 🙂', [-0.0107559, 0.019118, -0.0208144, 0.0038621]],
  ['a text past the limit', 'damping '.repeat(400), [-0.0017107, 0.0166914, 0.0387101, -0.0281476]],
])('the embedding of %s equals the reference', async (_, text, expected) => {
  const [vector] = await embedder.embed([text]);
  expect(vector).toHaveLength(384);
  expected.forEach((value, index) => expect(vector[index]).toBeCloseTo(value, 5));
});

test('by default a cluster holds one theme, and rewordings share a cluster', async () => {
  const labels = dbscan(await embedder.embed(THEMES.flat(2)), clusterDistance, 2);
  const together = pairs.filter(([a, b]) => labels[a] === labels[b]);
  expect(together.filter(([a, b]) => themeOf(a) !== themeOf(b))).toEqual([]);
  expect(together.filter(([a, b]) => ideaOf(a) === ideaOf(b)).length).toBeGreaterThanOrEqual(15);
});

test('by default close rewordings are condensed, and different ideas are not', async () => {
  const vectors = await embedder.embed(THEMES.flat(2));
  const merged = pairs.filter(([a, b]) => cosineDistance(vectors[a], vectors[b]) < condenseDistance);
  expect(merged.filter(([a, b]) => ideaOf(a) !== ideaOf(b))).toEqual([]);
  expect(merged.length).toBeGreaterThanOrEqual(7);
});
