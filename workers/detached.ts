// The process behind --detach on one machine. It goes through its runs in turn, and ends with the last.
import { messageOf } from '../lib/errors.js';
import { openHome } from '../lib/home.js';
import { announceReady } from '../lib/process/child.js';
import { Run } from '../lib/store/run.js';
import { drive } from './drive.js';

const [folder, ...names] = process.argv.slice(2);
const pausing = new AbortController();
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => pausing.abort());

const log = (text: string): void => console.log(new Date().toISOString(), text);
// The command that started us waits for this, so that it returns with the run going.
const onStart = (): void => void announceReady();

for (const name of names) {
  try {
    const home = openHome({ home: folder });
    const watcher = { onStart, onNote: log, onReport: log, signal: pausing.signal };
    const { status } = await drive(home, await Run.open(home.store, name), watcher, {});
    log(`${name}: ${status}`);
  } catch (error) {
    // One run that was deleted, or that another command has taken, must not strand those after it.
    log(`${name}: ${messageOf(error)}`);
    process.exitCode = 1;
  }
}
