// What the user told the model with `steer`.
import { el } from '../parts/markup.js';
import { note, type Section } from '../parts/page.js';
import type { Search } from './lens.js';

export function adviceSection({ result: { advice } }: Search): Section | false {
  return (
    advice.length > 0 && {
      title: 'Advice',
      content: advice.map(({ text, fromGeneration }) => note(el('b', `From generation ${fromGeneration}: `), text)),
    }
  );
}
