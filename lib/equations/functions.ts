interface UnaryFunction {
  value(x: number): number;
  /** The derivative at `x`, where the function's value is `y`. */
  slope(x: number, y: number): number;
  latex: string;
}

/** Keyed by their NumPy names. */
export const UNARY = {
  exp: { value: Math.exp, slope: (_, y) => y, latex: '\\exp' },
  log: { value: Math.log, slope: (x) => 1 / x, latex: '\\ln' },
  sin: { value: Math.sin, slope: Math.cos, latex: '\\sin' },
  cos: { value: Math.cos, slope: (x) => -Math.sin(x), latex: '\\cos' },
  tan: { value: Math.tan, slope: (_, y) => 1 + y * y, latex: '\\tan' },
  tanh: { value: Math.tanh, slope: (_, y) => 1 - y * y, latex: '\\tanh' },
  sinh: { value: Math.sinh, slope: Math.cosh, latex: '\\sinh' },
  cosh: { value: Math.cosh, slope: Math.sinh, latex: '\\cosh' },
  arcsin: { value: Math.asin, slope: (x) => 1 / Math.sqrt(1 - x * x), latex: '\\arcsin' },
  arccos: { value: Math.acos, slope: (x) => -1 / Math.sqrt(1 - x * x), latex: '\\arccos' },
  arctan: { value: Math.atan, slope: (x) => 1 / (1 + x * x), latex: '\\arctan' },
  abs: { value: Math.abs, slope: Math.sign, latex: '\\operatorname{abs}' },
  sign: { value: Math.sign, slope: () => 0, latex: '\\operatorname{sgn}' },
} satisfies Record<string, UnaryFunction>;

export type UnaryName = keyof typeof UNARY;

/** What a user can allow or forbid. `pow` is a fractional or fitted exponent; arithmetic and whole powers are always allowed. */
export const FUNCTION_NAMES = [...(Object.keys(UNARY) as UnaryName[]), 'sqrt', 'pow', 'min', 'max', 'where'] as const;

export type FunctionName = (typeof FUNCTION_NAMES)[number];
