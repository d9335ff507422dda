// Numbers and names, as a page prints them.

export const MISSING = '–';

const withMinus = (text: string): string => text.replace(/^-/, '−');

export const whole = (count: number): string => count.toLocaleString('en');

export function counted(count: number, noun: string, plural = `${noun}s`): string {
  return `${whole(count)} ${count === 1 ? noun : plural}`;
}

export function percent(share: number): string {
  return `${Math.round(100 * share)}%`;
}

/** To three decimals, which suits a score near 1. A user's own score can be of any size. */
export function decimal(value: number | null | undefined): string {
  if (value === null || value === undefined) return MISSING;
  const size = Math.abs(value);
  return size >= 1e6 || (size > 1e-12 && size < 5e-4) ? significant(value) : withMinus(value.toFixed(3));
}

export function signed(value: number): string {
  return `${value > 0 ? '+' : ''}${decimal(value)}`;
}

/** Null is what a record holds for the error of an equation that is undefined in some row. */
export function significant(value: number | null, digits = 3): string {
  if (value === null || !Number.isFinite(value)) return 'undefined';
  const rounded = Number(value.toPrecision(digits));
  const size = Math.abs(rounded);
  if (size === 0 || (size >= 1e-3 && size < 1e6)) return withMinus(String(rounded));
  const [mantissa, exponent] = rounded.toExponential().split('e');
  return `${withMinus(mantissa)}×${powerOfTen(Number(exponent))}`;
}

function powerOfTen(exponent: number): string {
  return `10${String(exponent).replace(/./g, (sign) => (sign === '-' ? '⁻' : '⁰¹²³⁴⁵⁶⁷⁸⁹'[Number(sign)]))}`;
}

/** The end of a path or of a model's id. */
export function lastPart(path: string): string {
  return path.split(/[\\/]/).filter(Boolean).at(-1) ?? path;
}

/** For each path, as little of its end as tells it from the others. */
export function shortNames(paths: string[]): Map<string, string> {
  const all = [...new Set(paths)].map((path) => ({ path, parts: path.split(/[\\/]/) }));
  return new Map(
    all.map(({ path, parts }) => {
      const end = (other: string[], count: number): string => other.slice(-count).join('/');
      const isShared = (count: number): boolean =>
        all.some((other) => other.path !== path && end(other.parts, count) === end(parts, count));
      let count = 1;
      while (count < parts.length && isShared(count)) count++;
      return [path, end(parts, count)];
    }),
  );
}

export function listed(names: string[], most = 3): string {
  const rest = names.length > most ? [`${whole(names.length - most)} more`] : [];
  return new Intl.ListFormat('en-GB').format([...names.slice(0, most), ...rest]);
}

export function sentences(...parts: (string | false | null | undefined)[]): string {
  return parts.filter(Boolean).join(' ');
}
