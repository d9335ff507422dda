/** One column, gathered a cell at a time. Its numbers are settled last, since 1,234 depends on what else the file holds. */
import { InputError } from '../errors.js';
import type { Cell, Grid } from './grid.js';
import { brief } from './names.js';
import { type DecimalMark, isGap, readNumber } from './numbers.js';

interface Sighting {
  cell: Cell;
  line: number;
}

/** What a file as a whole says about decimal marks. */
export interface Convention {
  /** The user's word. */
  given?: DecimalMark;
  /** What its other numbers show. */
  shown?: DecimalMark;
  separator: Grid['kind'];
}

export class RawColumn {
  numbers = 0;
  words = 0;
  firstWord?: Sighting;
  /** The first cell that is a number under one mark alone. */
  readonly needs: Partial<Record<DecimalMark, Sighting>> = {};
  private readonly cells: number[] = [];
  private readonly units = new Map<string, Sighting>();
  /** Cells that differ by mark. `cells` has them as read with a point. */
  private readonly doubtful = { rows: [] as number[], withComma: [] as number[] };
  private firstDoubtful?: Sighting;

  constructor(
    private readonly file: string,
    readonly name: string,
    /** The name as the header has it, which may be empty or repeated. */
    readonly heading: string,
    private readonly statedUnit: string,
  ) {}

  get isNumeric(): boolean {
    return this.numbers > 0 && this.numbers >= this.words;
  }

  get unit(): string | undefined {
    return this.statedUnit || this.typedUnit || undefined;
  }

  private get typedUnit(): string | undefined {
    return this.units.keys().next().value;
  }

  add(cell: Cell | undefined, line: number): void {
    const reading = readNumber(cell);
    if (cell === undefined || !reading) {
      this.cells.push(NaN);
      if (cell === undefined || isGap(cell)) return;
      this.words++;
      this.firstWord ??= { cell, line };
      return;
    }
    const { point, comma, unit } = reading;
    this.numbers++;
    if (this.units.size < 2 && !this.units.has(unit)) this.units.set(unit, { cell, line });
    if (Number.isNaN(comma)) this.needs.point ??= { cell, line };
    else if (Number.isNaN(point)) this.needs.comma ??= { cell, line };
    else if (point !== comma) {
      this.firstDoubtful ??= { cell, line };
      this.doubtful.rows.push(this.cells.length);
      this.doubtful.withComma.push(comma);
    }
    this.cells.push(Number.isNaN(point) ? comma : point);
  }

  /** NaN where a row has no finite number. Only a column that is used is settled, so only its faults matter. */
  settle(convention: Convention, notes: string[]): Float64Array {
    if (this.units.size > 1) throw this.conflict([...this.units.values()], 'Write the whole column in one unit.');
    if (this.firstWord) {
      if (this.words > Math.max(2, this.numbers / 10)) {
        const others = this.words - 1;
        throw this.fault(
          this.firstWord,
          `is not a number, nor are ${others} more. Mend or empty them, or leave the column out.`,
        );
      }
      const others = this.words > 1 ? ` So do ${this.words - 1} more in that column.` : '';
      notes.push(`${this.place(this.firstWord)} is not a number, and counts as a gap.${others}`);
    }
    if (this.typedUnit === '%')
      notes.push(`"${this.name}" holds percentages, which are read as fractions: 5% is 0.05.`);

    const values = Float64Array.from(this.cells);
    if (this.markOf(convention, notes) === 'comma') {
      this.doubtful.rows.forEach((row, index) => (values[row] = this.doubtful.withComma[index]));
    }
    return values.map((value) => (Number.isFinite(value) ? value : NaN));
  }

  private markOf({ given, shown, separator }: Convention, notes: string[]): DecimalMark {
    const { point, comma } = this.needs;
    if (point && comma) throw this.conflict([point, comma], 'Write the whole column with one decimal mark.');
    const against = given === 'point' ? comma : point;
    if (given && against)
      throw this.fault(against, `is not written with a decimal ${given}. Mend it, or drop --decimal.`);

    const mark = given ?? (point ? 'point' : comma ? 'comma' : shown);
    const doubt = this.firstDoubtful;
    if (!doubt) return 'point';
    const hasPoint = /[.．]/.test(String(doubt.cell));
    // Where commas separate cells, a point is decimal. Semicolons are the sign of a country where it may not be.
    if (!mark && hasPoint && separator === ',') return 'point';
    if (!mark && (!hasPoint || separator === ';')) {
      throw this.fault(
        doubt,
        'could have decimals or thousands. Say which mark is decimal: --decimal point or --decimal comma.',
      );
    }
    if (!mark) {
      notes.push(
        `${this.place(doubt)} is read with a decimal point. If the point marks thousands, give --decimal comma.`,
      );
    } else if (!given && hasPoint === (mark === 'comma')) {
      notes.push(`${this.place(doubt)} is read as thousands, since the file's decimal mark is a ${mark}.`);
    }
    return mark ?? 'point';
  }

  private place({ cell, line }: Sighting): string {
    return `"${brief(cell)}" in line ${line} of column "${this.name}"`;
  }

  private fault(sighting: Sighting, problem: string): InputError {
    return new InputError(`${this.file}: ${this.place(sighting)} ${problem}`);
  }

  private conflict([one, other]: Sighting[], advice: string): InputError {
    return this.fault(one, `does not go with "${brief(other.cell)}" in line ${other.line}. ${advice}`);
  }
}
