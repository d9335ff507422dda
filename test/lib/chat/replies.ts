// Text made of the marks that the readers of a model's reply look for.
import fc from 'fast-check';

export const SEEDED = { seed: 12, numRuns: 300 };
export const PIECES = [
  ...['~', '`', '```', '```latex\n', '~~~\n', '\n', ' ', '\t', '*', '**a', '_', '$', '$$', '\\[', '\\]', '"', "'"],
  ...['<', '=', '[', '{', '1', '1. ', '- ', '#', 'a', 'x = 1\n', 'Code:', 'Name:', '<think>', '</think>'],
  ...['<<<<<<< SEARCH\n', '=======\n', '>>>>>>> REPLACE\n', '// EVOLVE-BLOCK-START\n', '// EVOLVE-BLOCK-END\n'],
];
export const text = fc.array(fc.constantFrom(...PIECES), { maxLength: 30 }).map((pieces) => pieces.join(''));
