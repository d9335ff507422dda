/** One column, gathered a cell at a time. Its numbers are settled last, since 1,234 depends on what else the file holds. */
import { InputError } from '../errors.js';
import { type Cell, type Grid, type PlacedCell, unsavedFormula } from './grid.js';
import { brief, tidy } from './names.js';
import { type DecimalMark, isGap, readNumber, UNSAVED } from './numbers.js';
import { describeScale, type Entry, timeline, type TimeScale } from './timeline.js';
import { type DateOrder, readMoment } from './times.js';

/** A column may have this many words, or one for every so many numbers, as gaps. More suggest that it is misread. */
const STRAY_WORDS = { count: 2, perNumbers: 10 };

/** What a file as a whole says about decimal marks. */
export interface Convention {
  /** From --decimal. */
  given?: DecimalMark;
  /** What its other numbers show. */
  shown?: DecimalMark;
  separator: Grid['kind'];
  dates?: DateOrder;
}

export interface Column {
  /** As the header has it: not always an identifier. */
  name: string;
  /** From a row of units, or typed beside each number. */
  unit?: string;
  /** For dates and times: how they became numbers, and the same in words. */
  scale?: TimeScale;
  countedIn?: string;
  /** For a column of groups: their names. Each value is an index of these. */
  labels?: string[];
  values: Float64Array;
}

export class RawColumn {
  /** How many cells are formulas with no saved value. */
  unsaved = 0;
  /** The uncertainties typed beside its numbers, as in 3.5 ± 0.1. */
  errors?: RawColumn;
  /** Each cell as it was typed, which is kept only for a column that may name groups. */
  texts?: string[];
  private readonly seen: Record<'number' | 'time' | 'word', { count: number; first?: PlacedCell }> = {
    number: { count: 0 },
    time: { count: 0 },
    word: { count: 0 },
  };
  private readonly times: (Entry & { row: number })[] = [];
  /** The first cell that is a number under one mark alone. */
  readonly needs: Partial<Record<DecimalMark, PlacedCell>> = {};
  private readonly cells: number[] = [];
  private readonly units = new Map<string, PlacedCell>();
  /** Cells that differ by mark. `cells` has them as read with a point. */
  private readonly doubtful = { rows: [] as number[], withComma: [] as number[] };
  private firstDoubtful?: PlacedCell;

  constructor(
    private readonly file: string,
    readonly name: string,
    /** The name as the header has it, which may be empty or repeated. */
    readonly heading: string,
    private readonly statedUnit: string,
  ) {}

  get isTime(): boolean {
    return this.seen.time.count > this.seen.number.count;
  }

  /** How many cells are of the column's kind: numbers, or else times. */
  get numbers(): number {
    return this.seen[this.isTime ? 'time' : 'number'].count;
  }

  get words(): number {
    return this.seen.word.count + this.seen[this.isTime ? 'number' : 'time'].count;
  }

  get firstWord(): PlacedCell | undefined {
    return this.seen.word.first ?? this.seen[this.isTime ? 'number' : 'time'].first;
  }

  /** Such as the day of a session, whose spelling need not be settled to leave it out. */
  get isOneTime(): boolean {
    return this.isTime && this.times.every(({ cell }) => cell === this.times[0].cell);
  }

  /** Its numbers before any doubt is settled, which is enough to judge their signs and sizes. */
  get rough(): readonly number[] {
    return this.cells;
  }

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
    this.texts?.push(tidy(cell));
    const reading = readNumber(cell);
    if (reading?.error !== undefined && !this.errors) {
      this.errors = new RawColumn(this.file, `± of ${this.name}`, '', '');
      for (let row = 0; row < this.cells.length; row++) this.errors.add(undefined, line);
    }
    this.errors?.add(reading?.error, line);
    if (cell === undefined || !reading) {
      const row = this.cells.push(NaN) - 1;
      if (cell === UNSAVED) this.unsaved++;
      if (cell === undefined || isGap(cell)) return;
      const moment = readMoment(cell);
      if (moment) this.times.push({ cell, line, moment, row });
      return this.see(moment ? 'time' : 'word', cell, line);
    }
    const { point, comma, unit } = reading;
    this.see('number', cell, line);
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

  private see(kind: keyof RawColumn['seen'], cell: Cell, line: number): void {
    this.seen[kind].count++;
    this.seen[kind].first ??= { cell, line };
  }

  checkSaved(): void {
    if (this.unsaved > 0) throw unsavedFormula(`The column "${this.name}" of ${this.file}`);
  }

  /**
   * NaN where a row has no finite number. Only a column that is used is settled, so only its faults matter.
   * `scale` is that of the same column in the first table.
   */
  settle(convention: Convention, notes: string[], scale?: TimeScale): Column {
    const { name, unit } = this;
    this.checkSaved();
    this.checkWords(notes);
    if (this.isTime) return { name, ...this.asTimes(convention, notes, scale) };
    if (this.typedUnit === '%') notes.push(`"${name}" holds percentages, which are read as fractions: 5% is 0.05.`);
    return { name, ...(unit && { unit }), values: this.asNumbers(convention, notes) };
  }

  /** The uncertainties typed beside `values`, which are this column's. NaN where there is none. */
  settleErrors(values: Float64Array, convention: Convention, notes: string[]): Column | undefined {
    if (!this.errors) return undefined;
    const isShare = this.errors.typedUnit === '%';
    const errors = this.errors.asNumbers(convention, notes);
    return {
      name: this.errors.name,
      values: isShare ? errors.map((share, row) => share * Math.abs(values[row])) : errors,
    };
  }

  private asTimes({ dates }: Convention, notes: string[], known?: TimeScale): Omit<Column, 'name'> {
    const { values: counted, scale } = timeline(this.times, {
      heading: `${this.heading} ${this.statedUnit}`,
      order: dates,
      scale: known,
      fault: (entry, problem) => this.fault(entry, problem),
      note: (entry, remark) => notes.push(`${this.place(entry)} ${remark}`),
    });
    const values = new Float64Array(this.cells.length).fill(NaN);
    this.times.forEach(({ row }, index) => (values[row] = counted[index]));
    const countedIn = describeScale(scale);
    notes.push(`"${this.name}" is counted in ${countedIn}${scale.kind === 'duration' ? ', from zero' : ''}.`);
    return { scale, countedIn, values };
  }

  private checkWords(notes: string[]): void {
    const kind = this.isTime ? 'a date or time' : 'a number';
    if (this.firstWord) {
      if (this.words > Math.max(STRAY_WORDS.count, this.numbers / STRAY_WORDS.perNumbers)) {
        const others = this.words - 1;
        throw this.fault(
          this.firstWord,
          `is not ${kind}, nor are ${others} more. Mend or empty them, or leave the column out.`,
        );
      }
      const others = this.words > 1 ? ` So do ${this.words - 1} more in that column.` : '';
      notes.push(`${this.place(this.firstWord)} is not ${kind}, and counts as a gap.${others}`);
    }
  }

  private asNumbers(convention: Convention, notes: string[]): Float64Array {
    if (this.units.size > 1) throw this.conflict([...this.units.values()], 'Write the whole column in one unit.');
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

  private place({ cell, line }: PlacedCell): string {
    return `"${brief(cell)}" in line ${line} of column "${this.name}"`;
  }

  private fault(placed: PlacedCell, problem: string): InputError {
    return new InputError(`${this.file}: ${this.place(placed)} ${problem}`);
  }

  private conflict([one, other]: PlacedCell[], advice: string): InputError {
    return this.fault(one, `does not go with "${brief(other.cell)}" in line ${other.line}. ${advice}`);
  }
}
