// When a setting applies. A schema declares it with `only`, and `refuseUnused` holds every command to it.
import { z } from 'zod';
import { InputError } from './errors.js';
import { flagOf } from './settings.js';

/** `Facts` are a command's settings with their defaults, and what it has learnt of its inputs. */
export interface Condition<Facts> {
  /** Completes "--flag is for …". */
  isFor: string;
  holds(facts: Facts): boolean;
  /** What would make it hold, as the start of a sentence. */
  remedy?: string;
}

const conditions = z.registry<{ all: Condition<unknown>[] }>();

/** The same settings, which apply only while the condition holds, besides any that they had. */
export function only<Facts, Shape extends Record<string, z.ZodType>>(condition: Condition<Facts>, shape: Shape): Shape {
  const narrowed = (schema: z.ZodType): z.ZodType => {
    const copy = schema.clone();
    conditions.add(copy, { all: [condition as Condition<unknown>, ...conditionsOf(schema)] });
    return copy;
  };
  return Object.fromEntries(Object.entries(shape).map(([name, schema]) => [name, narrowed(schema)])) as Shape;
}

/** The same setting, with its description and conditions, and another default. */
export function withDefault<Inner extends z.ZodType>(
  setting: z.ZodDefault<Inner>,
  value: z.core.util.NoUndefined<z.output<Inner>>,
): z.ZodDefault<Inner> {
  const copy = setting.unwrap().default(value).describe(setting.description!);
  conditions.add(copy as z.ZodType, { all: conditionsOf(setting) });
  return copy;
}

function conditionsOf(schema: z.core.$ZodType): Condition<unknown>[] {
  return conditions.get(schema)?.all ?? [];
}

/** The given settings that would have no effect. `given` holds the user's own, and none from a preset or a record. */
export function unusedSettings(
  { shape }: z.ZodObject,
  given: object,
  facts: object,
): { flag: string; unmet: Condition<unknown> }[] {
  return Object.entries(given).flatMap(([name, value]) => {
    const unmet =
      name in shape && asksForSomething(value) && conditionsOf(shape[name]).find(({ holds }) => !holds(facts));
    return unmet ? [{ flag: flagOf(name), unmet }] : [];
  });
}

export function refuseUnused(schema: z.ZodObject, given: object, facts: object): void {
  const reasons = unusedSettings(schema, given, facts).map(
    ({ flag, unmet: { isFor, remedy } }) =>
      `${flag} is for ${isFor}, so it would have no effect. ${remedy ? `${remedy}, or leave` : 'Leave'} it out.`,
  );
  if (reasons.length > 0) throw new InputError(reasons.join('\n'));
}

/** For facts that the user could not have known, such as the device that the machine chose. */
export function nameUnused(schema: z.ZodObject, given: object, facts: object, onNote?: (text: string) => void): void {
  for (const { flag, unmet } of unusedSettings(schema, given, facts)) {
    onNote?.(`${flag} is not used, since it is for ${unmet.isFor}.`);
  }
}

/** A value that only switches something off, such as `--temperature 0`, is honoured where that thing is absent. */
function asksForSomething(value: unknown): boolean {
  return Array.isArray(value) ? value.length > 0 : Boolean(value);
}
