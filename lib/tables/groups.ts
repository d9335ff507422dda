// A column of text as groups of rows: which cells are gaps, and which spellings name one group.
import type { Column, RawColumn } from './column.js';
import { brief, listed } from './names.js';
import { isGap } from './numbers.js';

/** These are gaps among numbers, but also name a treatment, a genotype, a state or an element. */
const MAY_NAME_A_GROUP = /^([-–—]|\*+|none|None|NONE|nil|Nil|null|Null|Na|ND|Nd|inf|Inf|∞)$/;
/** Case tells symbols apart, as in Co and CO, and genotypes, as in AaBb and aabb. It does not tell words apart. */
const WORD = /\p{L}{3}/u;
const GENOTYPE = /^(?:(\p{L})\1)+$/iu;

/** Equal for two spellings of one name. A space between digits is kept, since 1 12 is not 11 2. */
function keyOf(label: string): string {
  const closed = label.normalize('NFKC').replace(/(?<!\d) | (?!\d)/g, '');
  return WORD.test(label) && !GENOTYPE.test(closed) ? closed.toLowerCase().replace(/\.$/, '') : closed;
}

/** Groups are numbered as they first appear, after those that are `known`, and keep their first spelling. */
export function groupsIn({ name, texts }: RawColumn, notes: string[], known: string[] = []): Column {
  const labels = [...known];
  const byKey = new Map(known.map((label, index) => [keyOf(label), index]));
  const byText = new Map([['', NaN], ...known.map((label, index) => [label, index] as const)]);
  const [gaps, joined]: string[][] = [[], []];
  for (const text of texts!) {
    if (byText.has(text)) continue;
    const same = byKey.get(keyOf(text));
    const isMissing = isGap(text) && !MAY_NAME_A_GROUP.test(text);
    if (isMissing) gaps.push(text);
    else if (same === undefined) byKey.set(keyOf(text), labels.push(text) - 1);
    else joined.push(`"${brief(text)}" as "${brief(labels[same])}"`);
    byText.set(text, isMissing ? NaN : byKey.get(keyOf(text))!);
  }

  const counts = new Map<string, number>();
  for (const label of labels) counts.set(label.toLowerCase(), 1 + (counts.get(label.toLowerCase()) ?? 0));
  const added = labels.slice(known.length);
  const say = (names: string[], sentence: string): unknown =>
    names.length > 0 && notes.push(`In "${name}", ${sentence}: ${listed(names)}.`);
  say(gaps, 'these count as gaps, so rename any that is a group');
  say(added.filter(isGap), 'these count as groups, so empty any that means no value');
  say(joined, 'spellings that differ only in case, spaces or a full stop are read alike');
  say(
    labels.filter((label) => added.length > 0 && counts.get(label.toLowerCase())! > 1),
    'these differ only in case, and count as different groups',
  );
  return { name, labels, values: Float64Array.from(texts!, (text) => byText.get(text)!) };
}

export function withoutEmptyGroups({ name, labels = [], values }: Column, notes: string[]): Column {
  const numbers = new Map([...new Set(values)].map((group, index) => [group, index]));
  const lost = labels.filter((_, group) => !numbers.has(group));
  if (lost.length > 0) notes.push(`These groups of "${name}" have no complete row: ${listed(lost)}.`);
  return {
    name,
    labels: [...numbers.keys()].map((group) => labels[group]),
    values: values.map((group) => numbers.get(group)!),
  };
}
