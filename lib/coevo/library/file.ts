// A library as JSON that people edit, and that starts another run.
import { z } from 'zod';
import { toJson } from '../../control-characters.js';
import { InputError, messageOf } from '../../errors.js';
import type { CreditedIdea } from './library.js';

/** In characters. Ideas go into prompts, so each must be short. */
const MAX_TEXT = 4000;

const text = z.string().trim().max(MAX_TEXT);
const count = z.int().min(0).default(0);

const libraryFile = z.strictObject({
  ideas: z.array(
    z
      .strictObject({
        name: text.min(1),
        definition: text.min(1),
        description: text.default(''),
        uses: count,
        gains: count,
      })
      .refine(({ uses, gains }) => gains <= uses, 'It has more gains than uses'),
  ),
});

export function exportLibrary(library: CreditedIdea[]): string {
  const ideas = library.map(({ name, definition, description, uses, gains }) => ({
    name,
    definition,
    description,
    uses,
    gains,
  }));
  return `${toJson({ ideas }, 2)}\n`;
}

/** `file` names the source in errors. */
export function importLibrary(json: string, file: string): CreditedIdea[] {
  const expected = 'A library looks like {"ideas": [{"name": "…", "definition": "…", "description": "…"}]}.';
  let value: unknown;
  try {
    // Trimming also drops a byte-order mark.
    value = JSON.parse(json.trim());
  } catch (error) {
    const lineAt = (position: string): number => json.slice(0, json.search(/\S/) + Number(position)).split('\n').length;
    const cause = messageOf(error).replace(/at position (\d+).*/, (_, position) => `on line ${lineAt(position)}`);
    throw new InputError(`${file} is not JSON: ${cause}. ${expected}`);
  }
  const { data, error } = libraryFile.safeParse(value);
  if (data) return data.ideas;
  const [{ path, message }] = error.issues;
  const [, index, field] = path;
  const place = typeof index === 'number' ? `, idea ${index + 1}${field ? `, "${String(field)}"` : ''}` : '';
  throw new InputError(`${file}${place}: ${message}. ${expected}`);
}
