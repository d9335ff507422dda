import { init, type NewTask } from '../api/init.js';
import { defineCommand } from './command.js';
import { lines } from '../lib/report/text/layout.js';

export const initCommand = defineCommand<object, NewTask>({
  usage: 'init [folder]',
  description: 'write a working task for improve, to change into your own',
  run: ([folder = '.']) => init(folder),
  describe: ({ folder, files }) =>
    lines(
      `Wrote ${files.join(', ')} to ${folder}.`,
      'skerry.yaml says what each is for. Run it as it is with:',
      `  skerry improve ${/^[\w/.-]+$/.test(folder) ? folder : 'FOLDER'} --llm MODEL    (--llm local needs no key)`,
    ),
});
