// Progress: one live line on a terminal, and plain lines anywhere else.
import type { Progress } from '../../lib/network/download.js';
import { OPEN_ENDED, type RunProgress, type Watcher } from '../../lib/progress.js';
import { duration } from '../../lib/report/text/layout.js';
import { printable } from './print.js';

export interface Output {
  isTTY?: boolean;
  columns?: number;
  write(text: string): unknown;
}

const BAR_WIDTH = 16;
const CLEAR_LINE = '\r\x1b[K';
/** A log gets at most one line in this time, unless the stage changes. */
const PLAIN_MILLISECONDS = 2000;
/** A smaller download passes too quickly to be worth a line. */
const LEAST_SHOWN_BYTES = 1e7;

export class Display {
  private live = '';
  private plain = { topic: '', step: -1, at: -Infinity };
  /** Where the rate is measured from. */
  private start = { run: '', done: 0, at: 0 };
  private latest = this.start;

  constructor(
    private readonly output: Output,
    private readonly now: () => number = () => performance.now(),
  ) {}

  readonly watcher: Watcher = {
    onNote: (text) => this.note(text),
    onDownload: (progress) => this.download(progress),
    onProgress: (progress) => this.progress(progress),
  };

  note(text: string): void {
    this.output.write(`${this.live && CLEAR_LINE}${printable(text)}\n${this.live}`);
  }

  clear(): void {
    if (this.live) this.output.write(CLEAR_LINE);
    this.live = '';
  }

  private download({ file, done, total }: Progress): void {
    if (total < LEAST_SHOWN_BYTES) return;
    const megabytes = (bytes: number): string => (bytes / 1e6).toFixed(0);
    const text = `Downloading ${file}: ${megabytes(done)} of ${megabytes(total)} MB`;
    this.show(file, Math.floor((20 * done) / total), done / total, text);
  }

  private progress({ run, stage, done, generations, unit, perGeneration, time, best }: RunProgress): void {
    if (stage) return this.show(`${run} ${stage}`, 0, done / generations, `${stage[0].toUpperCase()}${stage.slice(1)}`);
    if (this.start.run !== run) this.latest = this.start = { run, done, at: this.now() };
    if (done !== this.latest.done) this.latest = { run, done, at: this.now() };
    const speed = (1000 * (this.latest.done - this.start.done)) / (this.latest.at - this.start.at);
    const isOpenEnded = generations === OPEN_ENDED;
    const left = Math.min(
      speed > 0 && !isOpenEnded ? (generations - done) / speed : Infinity,
      time ? Math.max(0, time.allowed - time.spent) : Infinity,
    );
    const parts = [
      isOpenEnded ? `Generation ${Math.floor(done) + 1}` : `${Math.floor(done)}/${generations}`,
      speed * perGeneration > 0 && `${Number((speed * perGeneration).toPrecision(3))} ${unit}/s`,
      left < Infinity && `${time ? 'at most ' : ''}${duration(left)} left`,
      best,
    ];
    const share = Math.min(1, Math.max(done / generations, time ? time.spent / time.allowed : 0));
    this.show(run, done < 1 ? done : Math.floor(done), share, parts.filter(Boolean).join(', '));
  }

  private show(topic: string, step: number, share: number, text: string): void {
    if (this.output.isTTY) {
      const filled = Math.round(BAR_WIDTH * share);
      const line = `${'█'.repeat(filled)}${'░'.repeat(BAR_WIDTH - filled)} ${printable(text)}`;
      // A line that wrapped could not be cleared.
      this.live = line.slice(0, (this.output.columns || 80) - 1);
      this.output.write(CLEAR_LINE + this.live);
    } else if (
      topic !== this.plain.topic ||
      (step !== this.plain.step && this.now() - this.plain.at >= PLAIN_MILLISECONDS)
    ) {
      this.plain = { topic, step, at: this.now() };
      this.note(text);
    }
  }
}
