/** Tells which columns hold the uncertainties of others: by name, and by their numbers where a name leaves doubt. */
import type { RawColumn } from './column.js';
import { withoutUnit } from './names.js';

const CLEAR = 'err errs error errors errorbar stderr std stdev stddev stdv sd sem unc uncert uncertainty'.split(' ');
/** These also name stresses, widths, differences and rates. */
const DOUBTFUL = 'sigma sig σ se ci rms tol tolerance'.split(' ');
/** These mean an uncertainty only beside a column's name, as in dy or u(y). */
const PREFIXES = 'd delta δ e s u'.split(' ');
const QUALIFIER =
  /^(of|in|on|st|standard|dev|deviation|bars?|abs|rel|absolute|relative|stat|syst?|lo|hi|low|high|lower|upper|plus|minus|\d+)$/;
/** A usual error bar is at most this share of the largest value that it belongs to. */
const MAX_SHARE = 0.25;
/** How far a rate may be from the slope between two rows, as a share of it. */
const RATE_TOLERANCE = 0.3;
/** An uncertainty follows its value within so many columns, as the last of y, low, high and error does. */
const MAX_OWNER_DISTANCE = 3;
/** The variable that a rate is taken against is sought in the first few columns, where tables put it. */
const TIME_COLUMNS = 3;

/** `columns` are the numeric ones, in order. `inputs` are those that the user chose as inputs. */
export function uncertaintiesAmong(columns: RawColumn[], inputs: RawColumn[] = []): Set<RawColumn> {
  const measured = columns.filter((column) => !column.isTime);
  const byName = new Map(measured.map((column) => [wordsOf(withoutUnit(column.heading)).join(''), column]));
  const found = new Set<RawColumn>();
  measured.forEach((column, index) => {
    const before = measured
      .slice(Math.max(0, index - MAX_OWNER_DISTANCE), index)
      .findLast((other) => !found.has(other));
    // With one other column only, this one is what was measured, as in a table of step size and error.
    const mayBe = (): boolean => columns.length > 2 && column.rough.every((value) => !(value < 0));
    const looksLike = (owner = before): boolean =>
      owner !== undefined && !inputs.includes(owner) && mayBe() && isSmallBeside(column, owner);

    const isUncertainty = (heading: string): boolean => {
      const words = wordsOf(heading);
      const ownerWith = (marks: string[], suffixes = marks): RawColumn | undefined => {
        const name = words.filter((word, at) => at === 0 || !QUALIFIER.test(word) || /\d/.test(word)).join('');
        const rests = [
          ...marks.filter((mark) => name.startsWith(mark)).map((mark) => name.slice(mark.length)),
          ...suffixes.filter((mark) => name.endsWith(mark)).map((mark) => name.slice(0, -mark.length)),
        ];
        return rests.map((rest) => (rest ? byName.get(rest) : undefined)).find(Boolean);
      };
      if (ownerWith(CLEAR)) return true;
      const owner = ownerWith([...DOUBTFUL, ...PREFIXES], DOUBTFUL);
      if (owner) return looksLike(owner) && !isRateOf(column, owner, columns);

      const rest = words.filter((word) => !CLEAR.includes(word) && !QUALIFIER.test(word)).join('');
      if (!words.some((word) => CLEAR.includes(word) || /^dev(iation)?$/.test(word)))
        return words.some((word) => DOUBTFUL.includes(word)) && looksLike();
      // As in temp_err beside temperature, or y_sd beside y_mean.
      const isShortened = before && wordsOf(before.heading).join('').startsWith(rest);
      return !rest || isShortened ? mayBe() : looksLike();
    };
    if ([withoutUnit(column.heading), column.heading].some(isUncertainty)) found.add(column);
  });
  return found;
}

/** A header such as "Length ±0.5" states an uncertainty, but does not hold one. */
function wordsOf(heading: string): string[] {
  const spaced = heading
    .normalize('NFKC')
    .replace(/^(±|\+\/?-)|(±|\+\/?-)$/, ' err ')
    .replace(/\b([sS])\.([dDeE])\.(?:([mM])\.?)?/, '$1$2$3')
    .replace(/(?<=\p{Ll})(?=\p{Lu})/gu, ' ');
  return spaced.toLowerCase().match(/\p{L}+|\d+/gu) ?? [];
}

function isSmallBeside(column: RawColumn, owner: RawColumn): boolean {
  const limit = MAX_SHARE * owner.rough.reduce((most, value) => Math.max(most, Math.abs(value) || 0), 0);
  return 2 * column.rough.filter((value) => value <= limit).length > column.numbers;
}

/** Whether the column follows the owner's slope against one of the first columns, as dN does in a table of growth. */
function isRateOf({ rough: rates }: RawColumn, owner: RawColumn, columns: RawColumn[]): boolean {
  const step = ({ rough }: RawColumn, row: number): number => rough[row] - rough[row - 1];
  return columns.slice(0, TIME_COLUMNS).some((time) => {
    const isSlope = (rate: number, row: number): boolean =>
      Math.abs(step(owner, row) / step(time, row) / rate - 1) < RATE_TOLERANCE;
    return time !== owner && 2 * rates.filter(isSlope).length > rates.length;
  });
}
