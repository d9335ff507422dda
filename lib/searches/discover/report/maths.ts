import temml from 'temml';
import { el, Markup } from '../../../report/parts/markup.js';

/**
 * LaTeX as MathML, which browsers set with no script or font of ours. It is only for what `toLatex` wrote from a parsed
 * equation, whose names are plain letters and digits. A model's own LaTeX is never typeset.
 */
export function typeset(latex: string): Markup {
  try {
    const mathml = temml.renderToString(tightened(latex), { throwOnError: true, trust: false, wrap: 'tex' });
    // The page's policy allows no inline style.
    return new Markup(mathml.replace('<math', '<math displaystyle="true"').replace(/ style="[^"]*"/g, ''));
  } catch {
    return el('code', latex);
  }
}

/** Brackets that can stretch are set wide, so flat contents get plain ones. Braces keep a line from breaking inside a number. */
function tightened(latex: string): string {
  const flat = /\\left\(((?:(?!\\left|\\right|\\frac|\\begin).)*)\\right\)/g;
  const next = latex.replace(flat, '{($1)}');
  return next === latex ? latex.replace(/[\d.]+ \\times 10\^\{-?\d+\}(?!\^)/g, '{$&}') : tightened(next);
}
