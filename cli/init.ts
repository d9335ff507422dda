import type { Command } from 'commander';
import { init, type InitOptions, type NewTask } from '../api/init.js';
import { defineCommand } from './command.js';
import { InputError } from '../lib/errors.js';
import { hint } from '../lib/hint.js';
import { lines } from '../lib/report/text/layout.js';
import { wrapSettings } from '../lib/searches/improve/wrap.js';
import { shellWord } from '../lib/settings.js';

const command = defineCommand<InitOptions, NewTask>({
  usage: 'init [folder]',
  description: "make a task for improve of a project's test and benchmark, or with no flags write a sample task",
  settings: wrapSettings,
  async run([folder = '.', ...others], options) {
    if (others.length === 0) return init(folder, options);
    throw new InputError(`init takes one folder, and also got ${others[0]}. Put each glob and command in quotes.`);
  },
  describe({ folder, files, notes }, place) {
    const improve = (flags: string): string => `  ${hint(place, `improve ${shellWord(folder)} --llm MODEL${flags}`)}`;
    const next = notes
      ? [...notes, 'Check that it scores, with no call to a model:', improve(' --dry-run'), 'Then search:', improve('')]
      : ['skerry.yaml says what each is for. Run it as it is with:', `${improve('')}    (--llm local needs no key)`];
    return lines(`Wrote ${files.join(', ')} to ${folder}.`, ...next);
  },
});

/** A shell turns a glob without quotes into more arguments, which get an error of their own. */
export const initCommand = (): Command => command().allowExcessArguments();
