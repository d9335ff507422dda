// Which commands are a Python script, whose slow start a parent can do once.

const PYTHON = /^(\/.*\/)?python(3(\.\d+)?)?$/;
const SCRIPT_IN_TASK = /^(?![-/])(?!.*\.\.).*\.py$/;
/** A shell only splits such a line at its spaces. */
const PLAIN_LINE = /^[\w ./:,=+@%-]+$/;

/** The interpreter, the script's path and its arguments, or nothing for any other command. */
export function scriptIn(command: string[]): string[] | undefined {
  const isLine = command.length === 3 && /^(\/bin\/)?sh$/.test(command[0]) && command[1] === '-c';
  const words = isLine && PLAIN_LINE.test(command[2]) ? command[2].trim().split(/ +/) : command;
  return PYTHON.test(words[0]) && SCRIPT_IN_TASK.test(words[1] ?? '') ? words : undefined;
}
