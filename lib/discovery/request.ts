// Reads and checks all that a `discover` command names, before anything is stored, downloaded or sent.
import { readFile } from 'node:fs/promises';
import type { z } from 'zod';
import { checkCaps, mostCallsPerGeneration } from '../coevo/caps.js';
import { draftOf, evaluate } from '../coevo/evaluator.js';
import { importLibrary } from '../coevo/library-file.js';
import type { CreditedIdea } from '../coevo/library.js';
import { coevoSettings, resolveSettings, type CoevoSettings } from '../coevo/settings.js';
import { checkLibrary, starterName } from '../coevo/start.js';
import { EquationProblem } from '../equations/problem.js';
import { equationSettings } from '../equations/settings.js';
import { InputError, messageOf } from '../errors.js';
import { flagOf, parseSettings } from '../settings.js';
import { readSheet } from '../tables/sheet.js';
import { chooseColumns, readTestTable, type Table } from '../tables/table.js';
import { withDefaults, type Limits } from './limits.js';
import { DEFAULT_LOCAL_MODEL, discoverSettings, serverSettings, type DiscoverSettings } from './settings.js';
import { measurementsOf } from './snapshot.js';

export type Options = z.input<typeof discoverSettings>;

export interface Request {
  settings: DiscoverSettings;
  search: CoevoSettings;
  limits: Limits;
  table: Table;
  tests: Table[];
  problem: EquationProblem;
  ideas: CreditedIdea[];
  notes: string[];
}

const PAPER_PRESET = { generations: 100, fitting: 'paper' } satisfies Options;
const SAMPLING = ['temperature', 'topP', 'maxTokens'];

/** The checkpoint that `--llm local` or `--llm local:ID` names. */
export function localModelOf(llm: string): string | undefined {
  const match = /^local(?::(.*))?$/.exec(llm);
  return match ? match[1] || DEFAULT_LOCAL_MODEL : undefined;
}

export async function readRequest(file: string, options: Options): Promise<Request> {
  const isPaper = options.preset === 'paper';
  const settings = parseSettings(discoverSettings, options, isPaper ? PAPER_PRESET : {});
  const search = searchSettings(settings, options);
  const limits = {
    ...withDefaults(settings, search.proposer !== 'none'),
    // The paper's budget is its generations, so the cap is what they can take.
    maxCalls:
      options.maxCalls ??
      Math.max(settings.maxCalls, isPaper ? settings.generations! * mostCallsPerGeneration(search) : 0),
    maxTotalTokens: settings.maxTotalTokens,
  };
  checkCaps(search, limits);
  const ideas = settings.library === undefined ? [] : await readLibrary(settings.library);
  checkLibrary(search, ideas);

  const table = await readData(file, settings);
  const equations = equationSettings.parse({ ...settings, guesses: settings.guess });
  const problem = new EquationProblem(measurementsOf(table), equations, settings.seed);
  await checkGuesses(problem, settings.seed);
  const tests: Table[] = [];
  // Its sheets are another workbook's, so --sheet does not name them.
  for (const test of settings.test) tests.push(await readTestTable(test, table, { decimal: settings.decimal }));
  const notes = [...table.notes, ...tests.flatMap((test) => test.notes.map((note) => `${test.file}: ${note}`))];
  return { settings, search, limits, table, tests, problem, ideas, notes };
}

function searchSettings({ llm, proposer, preset }: DiscoverSettings, options: Options): CoevoSettings {
  const isLocal = localModelOf(llm) !== undefined;
  const unused = Object.keys(serverSettings.shape).find(
    (name) => options[name as keyof Options] !== undefined && (llm === 'none' || (isLocal && !SAMPLING.includes(name))),
  );
  if (unused) {
    throw new InputError(`${flagOf(unused)} is for a model behind a server. Name one with --llm, or leave it out.`);
  }
  const given = Object.entries(options).filter(([name]) => name in coevoSettings.shape);
  const chosen = llm === 'none' ? 'none' : (proposer ?? (isLocal ? 'guided' : 'chat'));
  return resolveSettings({ ...Object.fromEntries(given), proposer: chosen }, preset);
}

/** A guess that cannot be fitted would leave the search without a word. Each is tried as the search will try it. */
async function checkGuesses(problem: EquationProblem, seed: number): Promise<void> {
  for (const [index, guess] of problem.settings.guesses.entries()) {
    const outcome = await evaluate({ problem, seed }, draftOf(problem, guess), starterName(index));
    if (!outcome.ok) throw new InputError(`The guess "${guess}" cannot be used. ${outcome.reason}`);
  }
}

async function readLibrary(file: string): Promise<CreditedIdea[]> {
  const json = await readFile(file, 'utf8').catch((error) => {
    throw new InputError(`Cannot read the library ${file}: ${messageOf(error)}`);
  });
  return importLibrary(json, file);
}

/** `--inputs a,b` names two columns, unless one is called that. */
async function readData(file: string, settings: DiscoverSettings): Promise<Table> {
  const { target, uncertainty, inputs } = settings;
  const split = (text: string): string[] => text.split(/,(?![^([]*[)\]])/).map((name) => name.trim());
  const expected = [target, uncertainty, ...(inputs?.flatMap(split) ?? [])].filter((name) => name !== undefined);
  const sheet = await readSheet(file, settings, expected);
  const names = inputs?.flatMap((text) => (sheet.columns.some(({ name }) => name === text) ? text : split(text)));
  return chooseColumns(sheet, { target, uncertainty, inputs: names });
}
