import { init, type InitOptions, type NewTask } from '../api/init.js';
import { defineCommand } from './command.js';
import { hint } from '../lib/hint.js';
import { lines } from '../lib/report/text/layout.js';
import { wrapSettings } from '../lib/searches/improve/wrap.js';
import { shellWord } from '../lib/settings.js';

export const initCommand = defineCommand<InitOptions, NewTask>({
  usage: 'init [folder]',
  description: "make a task for improve of a project's test and benchmark, or with no flags write a sample task",
  settings: wrapSettings,
  run: ([folder = '.'], options) => init(folder, options),
  describe({ folder, files, notes }, place) {
    const improve = (flags: string): string => `  ${hint(place, `improve ${shellWord(folder)} --llm MODEL${flags}`)}`;
    const next = notes
      ? [...notes, 'Check that it scores, with no call to a model:', improve(' --dry-run'), 'Then search:', improve('')]
      : ['skerry.yaml says what each is for. Run it as it is with:', `${improve('')}    (--llm local needs no key)`];
    return lines(`Wrote ${files.join(', ')} to ${folder}.`, ...next);
  },
});
