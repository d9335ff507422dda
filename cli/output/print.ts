// Standard output. What could not be written there fails the command.
import { fstatSync, writeFileSync } from 'node:fs';
import { hasCode, messageOf } from '../../lib/errors.js';

export function print(line: string): void {
  const text = `${line}\n`;
  // To a file, Node's stream writes once and loses whatever did not fit.
  if (!fstatSync(process.stdout.fd).isFile()) return void process.stdout.write(text);
  try {
    writeFileSync(process.stdout.fd, text);
  } catch (error) {
    onOutputError(error);
  }
}

export function onOutputError(error: unknown): void {
  // A reader that has had enough, as after `| head`, is no failure.
  if (hasCode(error, 'EPIPE')) return;
  console.error(`The output was not written: ${messageOf(error)}`);
  process.once('exit', () => (process.exitCode ||= 1));
}

/** Text from users and models must not steer the terminal. */
export function printable(text: string): string {
  return text.replace(/[^\P{Cc}\n\t]/gu, '\uFFFD');
}
