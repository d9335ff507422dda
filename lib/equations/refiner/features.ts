// The candidate terms and factors that the refiner screens: plain ones without constants, and shapes scaled to the data.
import type { Random } from '../../random.js';
import {
  add,
  call,
  complexityOf,
  constant,
  divide,
  forbiddenFunction,
  input,
  literal,
  mul,
  power,
  shapeOf,
  subtract,
  times,
  type Expression,
} from '../syntax/expression.js';
import { UNARY, type FunctionName, type UnaryName } from '../syntax/functions.js';
import { rangeOf, type Rows } from '../numerics/rows.js';
import { simplify } from '../syntax/simplification.js';
import { eitherSign, logUniform } from '../fitting/starts.js';
import { meter, Tape } from '../numerics/tape.js';
import { hasUnit } from '../units/constants.js';
import type { TableUnits } from '../units/unit.js';

export interface Feature {
  expression: Expression;
  complexity: number;
  /** In each row of the sample. */
  values: Float64Array;
}

/** How many products of two features, and how many random combinations, are screened. It bounds the work on a wide table. */
const PRODUCTS = 260;
/** Enough to draw each shape about three times, with different constants. */
const SHAPES_PER_INPUT = 90;
/** The fastest sinusoid tried, in cycles over an input's range. A walk's sample of rows could not show a faster one. */
const MAX_CYCLES = 48;
/** A little over Nyquist's two. It also sets how finely frequencies are tried, so that one falls near any peak. */
const POINTS_PER_CYCLE = 2.5;
/** Enough that one is within a factor of two of a feature's width. */
const LOCAL_WIDTHS = 8;
/** Bounds the work where inputs are many. */
const MAX_MONOMIALS = 400;
/** The square of a larger feature could overflow once it is weighted. */
const MAX_VALUE = 1e120;
/** A feature that varies by less than this share of its size is a constant with rounding error. */
const MIN_VARIATION = 1e-9;
/** A function of an unscaled argument means something only if the argument's units give it about this size. */
const ORDER_ONE = { least: 0.05, most: 200, mostForExp: 20 };
/** How many features share one allocation. */
const FEATURES_PER_SLAB = 64;

/** Random numbers that suit the values of an argument. */
interface Draws {
  /** Minus one of the values. */
  shift: number;
  /** Of either sign, and about the inverse of the values' spread. */
  rate: number;
  /** One of the values' magnitudes. */
  size: number;
  /** Added to the values, keeps them all above zero. */
  clearance: number;
  exponent: number;
  phase: number;
}

const shifted = (u: Expression, by: number): Expression => add(u, constant(by));
const line = (u: Expression, { rate, shift }: Draws): Expression => shifted(times(rate, u), rate * shift);
const exp = (u: Expression): Expression => call('exp', u);

/** The elementary responses: growth and decay, saturation, steps, peaks, kinks and waves. */
const SHAPES: ((u: Expression, draws: Draws) => Expression)[] = [
  (u, d) => exp(line(u, d)),
  (u, d) => exp(line(u, { ...d, rate: d.rate / 8 })),
  (u, d) => exp(times(-1 / d.size, u)),
  (u, d) => exp(divide(constant(d.exponent * d.size), u)),
  (u, d) => call('pow', u, constant(d.exponent)),
  (u, d) => call('log', shifted(u, d.clearance)),
  (u, d) => power(shifted(u, d.clearance), 0.5),
  (u, d) => power(shifted(u, d.clearance), -1),
  (u, d) => divide(u, shifted(u, d.size)),
  (u, d) => power(shifted(call('pow', u, constant(d.exponent)), d.size ** d.exponent), -1),
  (u, d) => subtract(literal(1), exp(times(-1 / d.size, u))),
  (u, d) => power(subtract(exp(times(1 / d.size, u)), literal(1)), -1),
  (u, d) => call('tanh', times(1 / d.size, u)),
  (u, d) => call('tanh', line(u, d)),
  (u, d) => power(add(literal(1), exp(line(u, { ...d, rate: 2 * d.rate }))), -1),
  (u, d) => exp(times(-(d.rate ** 2), power(shifted(u, d.shift), 2))),
  (u, d) => exp(times(-(d.size ** -2), power(u, 2))),
  (u, d) => power(shifted(power(shifted(u, d.shift), 2), d.rate ** -2), -1),
  (u, d) => power(shifted(power(u, 2), d.size ** 2), d.rate > 0 ? 0.5 : -1),
  (u, d) => power(shifted(u, d.shift), 2),
  (u, d) => call('abs', shifted(u, d.shift)),
  (u, d) => call(d.rate > 0 ? 'min' : 'max', u, constant(-d.shift)),
  (u, d) => call('sin', shifted(times(Math.abs(d.rate), u), d.phase)),
  (u, d) => call(d.rate > 0 ? 'sin' : 'cos', times(Math.abs(d.rate), u)),
];

/** Builds features for one sample of rows, each family when it is first needed. */
export class Features {
  readonly inputs: Feature[];
  private readonly families = new Map<string, Feature[]>();
  private spare = new Float64Array(0);

  constructor(
    private readonly rows: Rows,
    private readonly allowed: readonly FunctionName[],
    private readonly random: Random,
    private readonly units?: TableUnits,
  ) {
    this.inputs = this.from(rows.inputs.map((_, index) => input(index)));
  }

  /** Those of the expressions that are allowed, defined in every row and not flat. */
  from(expressions: Expression[]): Feature[] {
    const { rows } = this;
    const features: Feature[] = [];
    for (const expression of expressions) {
      if (forbiddenFunction(expression, this.allowed)) continue;
      const values = new Tape(expression).run(rows).subarray(0, rows.count);
      const [low, high] = rangeOf(values);
      const size = Math.max(-low, high);
      meter.work += 2000 + 2 * rows.count;
      if (size < MAX_VALUE && high - low > MIN_VARIATION * size)
        features.push({ expression, complexity: complexityOf(expression), values: this.keep(values) });
    }
    return features;
  }

  /** Powers and functions of one input. */
  atoms(): Feature[] {
    return this.family('atoms', () => this.inputs.flatMap((feature) => this.functionsOf(feature)));
  }

  /** The atoms, and simple products, ratios, sums and differences of inputs. */
  plain(): Feature[] {
    return this.family('plain', () => {
      const { random } = this;
      const atoms = this.atoms();
      if (atoms.length === 0) return [];
      const pick = (): Expression => random.pick(this.inputs).expression;
      const factor = (): Expression =>
        random.next() < 0.7
          ? power(pick(), random.pick([1, 1, 1, 1, 2, 2, -1, -1, -2]))
          : random.pick(atoms).expression;
      const draw = (): Expression => {
        const kind = random.next();
        if (kind < 0.55) return mul(factor(), factor());
        if (kind < 0.75) return mul(factor(), factor(), factor());
        const pair = random.pick([add, subtract, subtract, mul, divide])(pick(), pick());
        return kind < 0.88
          ? power(pair, random.pick([2, 2, -1, -2]))
          : call(random.pick(['sin', 'cos', 'exp', 'log', 'abs']), pair);
      };
      const pairs = this.inputs.flatMap((first) => atoms.map((second) => mul(first.expression, second.expression)));
      const drawn = [
        ...random.shuffled(pairs).slice(0, PRODUCTS),
        ...Array.from({ length: PRODUCTS * Math.min(1, this.inputs.length / 3) }, () => this.balanced(draw)),
      ].map(simplify);
      meter.work += 5000 * drawn.length;
      const distinct = new Map(
        [...atoms.map(({ expression }) => expression), ...drawn].map((node) => [shapeOf(node), node]),
      );
      return [...atoms, ...this.from([...distinct.values()].slice(atoms.length))];
    });
  }

  /** Products of up to four whole powers of inputs: all of them where inputs are few, and otherwise a random choice. */
  monomials(): Feature[] {
    return this.family('monomials', () => {
      const { random, inputs } = this;
      if (inputs.length === 0) return [];
      const factor = (): Expression => power(random.pick(inputs).expression, random.pick([1, 1, 1, 2, 2, -1, -1, -2]));
      const drawn = Array.from({ length: Math.min(MAX_MONOMIALS, 40 * inputs.length ** 2) }, () =>
        simplify(mul(...Array.from({ length: random.pick([1, 2, 2, 2, 3, 3, 4]) }, factor))),
      );
      meter.work += 5000 * drawn.length;
      return this.from([...new Map(drawn.map((node) => [shapeOf(node), node])).values()]);
    });
  }

  /** A product, ratio or difference of inputs, or a power of the only one, to be the argument of a shape. */
  combination(): Feature | undefined {
    const { random, inputs } = this;
    const [a, b, c] = random.shuffled(inputs).map(({ expression }) => expression);
    if (!b) return a && this.from([power(a, random.pick([-1, -1, 2, 0.5]))])[0];
    const pair = this.balanced(() => random.pick([mul, divide, divide, subtract])(a, b));
    const kind = random.next();
    if (kind < 0.2) return random.pick(this.monomials());
    return this.from([c && kind < 0.45 ? random.pick([mul, divide])(pair, c) : pair])[0];
  }

  shapesOfInput(index: number): Feature[] {
    return this.family(`shapes ${index}`, () => this.shapesOf(this.inputs[index], SHAPES_PER_INPUT));
  }

  /** Sinusoids in one input on a jittered grid of frequencies, no faster than its distinct values can show. */
  sinusoidsOfInput(index: number): Feature[] {
    return this.family(`waves ${index}`, () => {
      const { expression, values } = this.inputs[index];
      const [low, high] = rangeOf(values);
      const cycles = Math.min(MAX_CYCLES, (new Set(values).size - 1) / POINTS_PER_CYCLE);
      const rates = Array.from(
        { length: POINTS_PER_CYCLE * cycles },
        (_, k) => (2 * Math.PI * (k + 0.5 + this.random.next())) / POINTS_PER_CYCLE / (high - low),
      );
      return this.from(
        rates.flatMap((rate) => [0, Math.PI / 2].map((phase) => call('sin', shifted(times(rate, expression), phase)))),
      );
    });
  }

  /** Peaks and steps in one input that are centred on a row, from wide ones down to the gap to the next row. */
  localShapes(index: number, row: number): Feature[] {
    const { expression, values } = this.inputs[index];
    const [low, high] = rangeOf(values);
    const gap = values.reduce((least, value) => Math.min(least, Math.abs(value - values[row]) || least), high - low);
    const offset = shifted(expression, -values[row]);
    const widths = Array.from({ length: LOCAL_WIDTHS }, () => logUniform(this.random, gap / 2, (high - low) / 2));
    return this.from(
      widths.flatMap((width) => [
        exp(times(-(width ** -2), power(offset, 2))),
        power(shifted(power(offset, 2), width ** 2), -1),
        call('tanh', times(1 / width, offset)),
      ]),
    );
  }

  functionsOf({ expression, values }: Feature): Feature[] {
    const size = Math.max(...rangeOf(values).map(Math.abs));
    const names: UnaryName[] =
      size < ORDER_ONE.least || size > ORDER_ONE.most
        ? ['abs', 'log']
        : ['abs', 'log', 'sin', 'cos', ...(size < ORDER_ONE.mostForExp ? (['exp', 'tanh'] as const) : [])];
    return this.from([
      ...[1, 2, 3, 4, -1, -2, 0.5, -0.5].map((exponent) => power(expression, exponent)),
      ...names
        .filter((name) => name !== 'abs' || values.some((value) => value < 0))
        .map((name): Expression => call(name, expression))
        .concat(names.includes('exp') ? [exp(mul(literal(-1), expression))] : [])
        .filter((applied) => this.isSound(applied)),
    ]);
  }

  shapesOf({ expression, values }: Feature, count: number): Feature[] {
    const { random } = this;
    const [low, high] = rangeOf(values);
    // Few distinct values cannot show a sharp shape.
    const sharpest = Math.min(16, new Set(values.subarray(0, 40)).size);
    const value = (): number => values[random.int(values.length)];
    const draw = (): Expression => {
      const draws = {
        shift: -value(),
        rate: (eitherSign(random) * logUniform(random, 1, sharpest)) / (high - low),
        size: (Math.abs(value()) || high - low) * logUniform(random, 0.2, 3),
        clearance: (high - low) * logUniform(random, 0.01, 2) - low,
        exponent: eitherSign(random) * logUniform(random, 0.3, 5),
        phase: 2 * Math.PI * random.next(),
      };
      const kind = random.next();
      if (kind > 0.2) return random.pick(SHAPES)(expression, draws);
      if (kind > 0.04) return mul(expression, random.pick(SHAPES)(expression, draws));
      const name = random.pick(Object.keys(UNARY) as UnaryName[]);
      return call(name, times(logUniform(random, 0.5, 2) / Math.max(-low, high), expression));
    };
    return this.from(Array.from({ length: count }, draw));
  }

  /** The units rule out features with no constant. A shape's constants take any unit, so a law is still within reach if a unit is wrong. */
  private isSound(expression: Expression): boolean {
    return !this.units || hasUnit(expression, this.units);
  }

  /** Draws until the units allow the result. Each kind of draw can give a product, which they always allow. */
  private balanced(draw: () => Expression): Expression {
    for (;;) {
      const expression = draw();
      if (this.isSound(expression)) return expression;
    }
  }

  /** Copies into a shared slab, since an allocation for each feature would cost more than computing it. */
  private keep(values: Float64Array): Float64Array {
    if (this.spare.length < values.length) this.spare = new Float64Array(FEATURES_PER_SLAB * values.length);
    const copy = this.spare.subarray(0, values.length);
    this.spare = this.spare.subarray(values.length);
    copy.set(values);
    return copy;
  }

  private family(name: string, build: () => Feature[]): Feature[] {
    if (!this.families.has(name)) this.families.set(name, build());
    return this.families.get(name)!;
  }
}
