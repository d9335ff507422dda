// The process behind --detach on one machine. It goes through its runs in turn, and ends with the last.
import { messageOf } from '../lib/errors.js';
import { resume } from '../api/control.js';

const [home, ...names] = process.argv.slice(2);
const pausing = new AbortController();
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => pausing.abort());

const log = (text: string): void => console.log(new Date().toISOString(), text);
// The command that started us waits for this, so that it returns with the run going.
const onStart = (): void => void process.send?.('started', () => undefined);

for (const name of names) {
  try {
    const { status } = await resume(name, { home }, { onStart, onNote: log, onReport: log, signal: pausing.signal });
    log(`${name}: ${status}`);
  } catch (error) {
    // One run that was deleted, or that another command has taken, must not strand those after it.
    log(`${name}: ${messageOf(error)}`);
    process.exitCode = 1;
  }
}
