// The frame of every report, and the parts that they are all built from.
import { createHash } from 'node:crypto';
import { flagOf } from '../../settings.js';
import { isGoing, type Run, type RunStatus } from '../../store/run.js';
import { verbOf } from '../text/heading.js';
import { clip, el, Markup, type Content } from './markup.js';
import { STYLE } from './style.js';
import { counted, MISSING, whole } from './words.js';

/** A run, with what `status` says of it. */
export interface Subject<Plan, Result> {
  run: Run<Plan>;
  result: Result;
}

export interface Section {
  title: string;
  content: Content;
}

export interface Page {
  /** The command that it is about. */
  kind: string;
  title: string;
  status?: RunStatus;
  /** A few words each, under the title. */
  facts: (string | false | null)[];
  /** The result, before any section. */
  headline: Content;
  sections: (Section | false | null | undefined)[];
}

/** A column's title, and what more there is to say of it. */
export type Heading = string | { name: string; detail?: string };

/** A longer table is cut, so that the page stays small. */
const MOST_ROWS = 400;
/** On a phone, a table with more columns sets each row as a block, so that no figure is out of sight. */
const PHONE_COLUMNS = 3;

/** The page can run no script and fetch nothing, and only our own style sheet applies. */
const POLICY = [
  "default-src 'none'",
  `style-src 'sha256-${createHash('sha256').update(STYLE).digest('base64')}'`,
  "base-uri 'none'",
  "form-action 'none'",
].join('; ');

export function documentOf({ kind, title, status, facts, headline, sections: given }: Page): string {
  const sections = given.flatMap((section) => section || []);
  const idOf = (section: Section): string => `part-${sections.indexOf(section) + 1}`;
  const head = el(
    'head',
    el('meta', { charset: 'utf-8' }),
    el('meta', { 'http-equiv': 'Content-Security-Policy', content: POLICY }),
    el('meta', { name: 'viewport', content: 'width=device-width, initial-scale=1' }),
    el('title', `${title} · Skerry`),
    el('style', new Markup(STYLE)),
  );
  const body = el(
    'body',
    el(
      'header',
      el('p.eyebrow', el('b', 'Skerry'), ` ${kind}`),
      el('div.title', el('h1', title), status && el(`span.status.${status}`, status)),
      el(
        'ul.facts',
        [...facts, `page written ${timeText(new Date().toISOString())}`].map(
          (fact) => fact && el('li', clip(fact, 120)),
        ),
      ),
    ),
    el(
      'main',
      el('section.headline', { 'aria-label': 'Result' }, headline),
      el(
        'nav',
        { 'aria-label': 'Sections' },
        sections.map((section) => el('a', { href: `#${idOf(section)}` }, section.title)),
      ),
      sections.map((section) => el('section', { id: idOf(section) }, el('h2', section.title), section.content)),
    ),
    el(
      'footer',
      'Training data drives the search, and validation data picks the winner: figures on either are labelled as training. ' +
        'Held-out data is scored only after that.',
    ),
  );
  return `<!doctype html>\n${el('html', { lang: 'en' }, head, body).source}\n`;
}

export const verdict = (text: Content): Markup => el('p.verdict', text);

export const note = (...content: Content[]): Content => content.some(Boolean) && el('p.note', content);

export interface Tile {
  label: string;
  value: Content;
  detail?: Content;
}

/** The first is the page's main figure. */
export function tiles(...all: (Tile | false | null | undefined)[]): Markup {
  const tile = ({ label, value, detail }: Tile): Markup =>
    el('div', el('dt', clip(label, 80)), el('dd.value', value), detail && el('dd', detail));
  return el(
    'dl.tiles',
    all.map((one) => one && tile(one)),
  );
}

export function change(before: string, after: string): Content {
  return [el('span.before', before, ' → '), el('span', after)];
}

export interface Row {
  /** The first names the row. */
  cells: Content[];
  style?: 'strong' | 'minor' | 'total';
}

/** Columns hold figures, but for the first and those in `text`. The `last` row stays when a long table is cut. */
export function table(
  label: string,
  header: Heading[],
  given: (Row | false | null | undefined)[],
  { text = [], last }: { text?: number[]; last?: Row | false } = {},
): Content {
  const rows = given.flatMap((row) => row || []);
  const align = (column: number): string => (column === 0 || text.includes(column) ? 'text' : '');
  const isWide = header.length > PHONE_COLUMNS;
  const names = header.map((title) => (typeof title === 'string' ? title : title.name));
  const line = ({ cells: [name, ...cells], style }: Row): Markup =>
    el(
      `tr.${style ?? ''}`,
      el('th.text', { scope: 'row' }, name),
      cells.map((cell, column) =>
        el(
          `td.${cell === MISSING ? 'missing' : align(column + 1)}`,
          { 'data-title': isWide ? names[column + 1] : undefined },
          cell,
        ),
      ),
    );
  const titles = header.map((title, column) =>
    el(
      `th.${align(column)}`,
      { scope: 'col' },
      typeof title === 'string' ? title : [el('b', title.name), title.detail && el('small', title.detail)],
    ),
  );
  return [
    scrolling(
      label,
      el(
        isWide ? 'table.wide' : 'table',
        el('thead', el('tr', titles)),
        el('tbody', rows.slice(0, MOST_ROWS).map(line), last && line(last)),
      ),
    ),
    rows.length > MOST_ROWS && note(`The first ${MOST_ROWS} of ${whole(rows.length)} rows are shown.`),
  ];
}

/** For what may be wider than a phone. It takes the focus, so that keys can scroll it. */
export function scrolling(label: string, content: Content): Markup {
  return el('div.scroll', { role: 'group', 'aria-label': clip(label, 120), tabindex: 0 }, content);
}

export function folded(summary: string, ...content: Content[]): Markup {
  return el('details', el('summary', summary), content);
}

export function startedOn({ header }: Run): string {
  return timeText(header.createdAt);
}

function timeText(iso: string): string {
  return `${iso.slice(0, 16).replace('T', ' ')} UTC`;
}

/** Why a search is not finished or ended early, and how to go on. */
export function standing(
  result: { run: string; status: RunStatus; reason: string | null; isRefused?: boolean },
  finished: number,
): Content {
  const { run, status, reason, isRefused } = result;
  const done = counted(finished, 'generation');
  if (status === 'completed') return reason && note(`It stopped after ${done}: ${reason.replace(/\.?$/, '.')}`);
  const [advice, command] = isGoing(result) ? ['Bring this page up to date', 'report'] : ['Go on', 'resume'];
  const total = status === 'cancelled' ? ' --generations N' : '';
  return el(
    `div.notice.${status}`,
    el(
      'p',
      `This run ${verbOf(status)} after ${done}.`,
      !isRefused && [` ${advice} with `, el('code', `skerry ${command} ${run}${total}`)],
    ),
    reason && el('p.verbatim', reason),
  );
}

export function settingText(value: unknown): string {
  return clip(Array.isArray(value) ? value.join(', ') || 'none' : String(value), 400);
}

export function settingsSection(settings: object, notes: string[] = []): Section {
  const given = Object.entries(settings).filter(([, value]) => value !== undefined && value !== null && value !== '');
  const entries = given.map(([name, value]) =>
    el('div', el('dt', flagOf(name).slice(2)), el('dd', settingText(value))),
  );
  return {
    title: 'Settings',
    content: [
      notes.slice(0, 30).map((text) => note(text)),
      folded(counted(given.length, 'setting'), el('dl.settings', entries)),
    ],
  };
}
