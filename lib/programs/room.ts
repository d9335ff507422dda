// What an evaluator says goes into records and prompts, so it is bounded, and no part of it may crowd out another.

/** The characters of an evaluator's texts, taken together. */
const MAX_TEXT = 2000;
/** A part with less room than this would say nothing, so later parts are only counted. */
const LEAST_SHARE = 40;

/** A line for each part. Short parts are whole, and the long ones share what is left, each with its start and its end. */
export function sharedOut(parts: (string | false)[], room = MAX_TEXT): string {
  const all = parts.filter((part): part is string => Boolean(part));
  if (all.join('\n').length <= room) return all.join('\n');
  const most = Math.floor(room / LEAST_SHARE);
  const lines = all.length > most ? [...all.slice(0, most - 1), `And ${all.length - most + 1} more.`] : all;
  const shortestFirst = [...lines.keys()].sort((a, b) => lines[a].length - lines[b].length);
  shortestFirst.forEach((index, done) => {
    lines[index] = ends(lines[index], Math.floor((room + 1) / (lines.length - done)) - 1);
    room -= lines[index].length + 1;
  });
  return lines.join('\n');
}

export function metricsText(metrics: Record<string, number>): string {
  const figures = Object.entries(metrics).map(([name, value]) => `${name} ${Number(value.toPrecision(6))}`);
  return figures.length > 0 ? `Metrics: ${figures.join(', ')}.` : '';
}

function ends(text: string, length: number): string {
  if (text.length <= length) return text;
  const tail = Math.ceil(length / 3);
  const start = text.slice(0, length - tail - 1).replace(/[\ud800-\udbff]$/, '');
  return `${start}…${text.slice(-tail).replace(/^[\udc00-\udfff]/, '')}`;
}
