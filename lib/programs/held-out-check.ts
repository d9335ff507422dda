// What can be known of a held-out command without running it, which would score held-out data before the pick.
import { posix } from 'node:path';
import { InputError } from '../errors.js';
import { stagesOn, type Setup } from './bench.js';
import { Sandbox } from '../sandbox/sandbox.js';
import type { TaskFile } from './snapshot.js';
import { TASK_FILE } from './task.js';

const SCRIPT_OR_DATA = /^[\w.][\w./-]*\.(py|[cm]?js|ts|sh|rb|pl|r|jl|jsonl?|[ct]sv|txt|ya?ml|np[yz]|parquet)$/i;
/** Its arguments are the command's line and the name of its program. */
const TRIAL = 'sh -n -c "$1" && { [ -z "$2" ] || command -v "$2" || { echo "$2 is not found" >&2; exit 1; }; }';

export async function checkHeldOut(setup: Setup, files: TaskFile[], records: string): Promise<void> {
  const stages = stagesOn(setup.task, 'held-out');
  const own = stages.slice(stagesOn(setup.task, 'search').length - 1);
  // What comes before a command may make the files that it names.
  const mayBeMade = setup.task.setup !== undefined || stages.length > 1;
  for (const { command } of own) await checkLine(command.at(-1)!, setup, mayBeMade ? undefined : files, records);
}

async function checkLine(line: string, setup: Setup, files: TaskFile[] | undefined, records: string): Promise<void> {
  const refusal = (cause: string): InputError => new InputError(`${TASK_FILE}, heldOut.evaluate: ${cause}`);
  // A redirection names a file that the command makes.
  const words = line.replace(/>\s*\S+/g, '').split(/[\s;&|<]+/);
  const isCopied = (word: string): boolean =>
    !files || files.some(({ path }) => `/${path}`.endsWith(`/${posix.normalize(word).replace(/^(\.\.\/)+/, '')}`));
  const missing = words.find((word) => SCRIPT_OR_DATA.test(word) && !isCopied(word));
  if (missing) {
    throw refusal(
      `${missing} is not among the files that are copied. Correct it, list it under heldOut.files or include if git ignores it, or put it in quotes if the command makes that file.`,
    );
  }
  const sandbox = await Sandbox.open(setup.sandbox, { records, hidden: [setup.folder] });
  const program = /^\w[\w.+-]*$/.test(words[0]) ? words[0] : '';
  const { ending, stderr } = await sandbox.run({ command: ['/bin/sh', '-c', TRIAL, 'sh', line, program] });
  if (ending.kind === 'exit' && ending.code !== 0) throw refusal(`${stderr.trim()}. Correct the command.`);
}
