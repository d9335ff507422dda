// A counter-based generator of Gaussian noise. Stored runs hold only seeds, so this is part of the record format.
import { streamKey, streamWord, type SeedPath } from '../random.js';

let table: Float32Array | undefined;

/** Sets `into` to `base + scale × z`, where z is the stream's standard normal numbers. `into` may be `base`. */
export function addGaussian(into: Float32Array, base: Float32Array, scale: number, path: SeedPath): void {
  const quantiles = (table ??= quantileTable());
  const [key0, key1] = streamKey(path);
  const even = into.length - (into.length % 2);
  // One 32-bit word gives two numbers, each by looking up a quantile.
  for (let i = 0; i < even; i += 2) {
    const word = streamWord(key0, key1, i >>> 1);
    into[i] = base[i] + scale * quantiles[word & 0xffff];
    into[i + 1] = base[i + 1] + scale * quantiles[word >>> 16];
  }
  if (even < into.length) into[even] = base[even] + scale * quantiles[streamWord(key0, key1, even >>> 1) & 0xffff];
}

/** The middles of 65,536 equally likely slices of the normal distribution, by arithmetic that every machine rounds alike. */
function quantileTable(): Float32Array {
  const quantiles = new Float32Array(65536);
  let x = 0;
  for (let slice = 0; slice < 32768; slice++) {
    const mass = ((slice + 0.5) / 65536) * Math.sqrt(2 * Math.PI);
    for (let newtonStep = 0; newtonStep < 6; newtonStep++) {
      // ∫₀ˣ e^(−t²/2) dt = odd / exponential, both as series.
      let [odd, exponential, oddTerm, evenTerm] = [0, 0, x, 1];
      for (let n = 1; evenTerm > 1e-18; n++) {
        odd += oddTerm;
        exponential += evenTerm;
        oddTerm *= (x * x) / (2 * n + 1);
        evenTerm *= (x * x) / (2 * n);
      }
      x += mass * exponential - odd;
    }
    quantiles[32768 + slice] = x;
    quantiles[32767 - slice] = -x;
  }
  return quantiles;
}
