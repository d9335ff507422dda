interface UnaryFunction {
  value(x: number): number;
  latex: string;
}

/** Keyed by their NumPy names. */
export const UNARY = {
  exp: { value: Math.exp, latex: '\\exp' },
  log: { value: Math.log, latex: '\\ln' },
  sin: { value: Math.sin, latex: '\\sin' },
  cos: { value: Math.cos, latex: '\\cos' },
  tan: { value: Math.tan, latex: '\\tan' },
  tanh: { value: Math.tanh, latex: '\\tanh' },
  sinh: { value: Math.sinh, latex: '\\sinh' },
  cosh: { value: Math.cosh, latex: '\\cosh' },
  arcsin: { value: Math.asin, latex: '\\arcsin' },
  arccos: { value: Math.acos, latex: '\\arccos' },
  arctan: { value: Math.atan, latex: '\\arctan' },
  abs: { value: Math.abs, latex: '\\operatorname{abs}' },
  sign: { value: Math.sign, latex: '\\operatorname{sgn}' },
} satisfies Record<string, UnaryFunction>;

export type UnaryName = keyof typeof UNARY;

/** What a user can allow or forbid. `pow` is a fractional or fitted exponent; arithmetic and whole powers are always allowed. */
export const FUNCTION_NAMES = [...(Object.keys(UNARY) as UnaryName[]), 'sqrt', 'pow', 'min', 'max', 'where'] as const;

export type FunctionName = (typeof FUNCTION_NAMES)[number];
