// Tells which rows of tables are the same, by their numbers alone: not by a file's name, nor by the order of its rows.
import type { Rows } from '../../../equations/numerics/rows.js';
import { sha256 } from '../../../hash.js';

/** Some rows of a table, with the names of their inputs. */
export interface NamedRows extends Pick<Rows, 'inputs' | 'target'> {
  names: string[];
}

/** More than this share of a test file among the rows that a search saw is no coincidence. */
const MOST_SEEN = 0.1;

/** Gives the same key to rows that have the same targets and agree in each input that both have. */
export class RowKeys {
  /** From the hash of a target column to the sets of rows seen with it. A set is known by the hashes of its inputs. */
  private readonly known = new Map<string, Map<string, string>[]>();

  keyOf({ names, inputs, target }: NamedRows): string {
    const targets = sha256(target.toSorted());
    const hashes = names.map((name, at): [string, string] => {
      const order = orderOf(target, [inputs[at]]);
      return [name, sha256(Float64Array.from(order, (row) => inputs[at][row]))];
    });
    const kinds = this.known.get(targets) ?? [];
    this.known.set(targets, kinds);
    let kind = kinds.findIndex((other) => hashes.every(([name, hash]) => (other.get(name) ?? hash) === hash));
    if (kind < 0) kind = kinds.push(new Map()) - 1;
    for (const [name, hash] of hashes) kinds[kind].set(name, hash);
    return `${targets}-${kind}`;
  }
}

/** The rows' indices by target, and then by each of `others`. */
export function orderOf(target: Float64Array, others: Float64Array[] = []): Uint32Array {
  return Uint32Array.from(target.keys()).sort(
    (a, b) => target[a] - target[b] || others.reduce((order, values) => order || values[a] - values[b], 0),
  );
}

/** Whether a test file repeats rows that the search saw. */
export function repeatsRowsOf(test: NamedRows, seen: NamedRows): boolean {
  const textOf = ({ inputs, target }: NamedRows, row: number): string =>
    [target[row], ...inputs.map((values) => values[row])].join();
  const targets = new Set(test.target);
  const known = new Set<string>();
  seen.target.forEach((value, row) => targets.has(value) && known.add(textOf(seen, row)));
  return test.target.filter((_, row) => known.has(textOf(test, row))).length > MOST_SEEN * test.target.length;
}
