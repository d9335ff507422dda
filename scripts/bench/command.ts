// Runs a whole command, and watches every process that it starts. Linux only.
import { setTimeout as sleep } from 'node:timers/promises';
import { mean, sum } from '../../lib/statistics.js';
import { Command } from '../support/command.js';
import { commandOf, isBusy, processTrees, reapedSeconds, residentBytes } from '../support/processes.js';
import { times, type Row } from './benchmark.js';

/** Listing the processes costs more than a look at the engines, so it is done once for several looks. */
const [LOOK_MS, LOOKS_A_LISTING] = [50, 10];

export interface Usage {
  output: string;
  seconds: number;
  processorSeconds: number;
  /** The peak sum of the resident sets, the server's included. */
  megabytes: number;
  /** The seconds until the first line that says what is being worked on. */
  firstProgress: number;
  /** The share of the time in which no model process was running or ready to run. */
  engineIdle: number;
}

/** `main` is the command's script, which may be another release's. */
export async function usageOf(args: string[], main?: string): Promise<Usage> {
  const [began, spent] = [performance.now(), reapedSeconds()];
  const now = (): number => (performance.now() - began) / 1000;
  const { child, output, ended } = new Command(args, { main });
  let [firstProgress, megabytes] = [Infinity, 0];
  child.pipe(2).on('data', (text: string) => {
    if (/^(Calibrating|\d+\/\d+)/m.test(text)) firstProgress = Math.min(firstProgress, now());
  });
  const seconds = child.exited.then(now);

  const idle: number[] = [];
  while (!child.exit) {
    const processes = processTrees(({ pid }) => pid === child.pid);
    megabytes = Math.max(megabytes, Math.round(sum(processes.map(residentBytes)) / 1e6));
    const engines = processes.filter((one) => commandOf(one).includes('model-process'));
    for (let look = 0; look < LOOKS_A_LISTING && !child.exit; look++) {
      idle.push(Number(!engines.some(isBusy)));
      await sleep(LOOK_MS);
    }
  }
  if ((await ended).code !== 0) throw new Error(`skerry ${args.join(' ')} failed.\n${output.stderr}${output.stdout}`);
  return {
    output: output.stdout,
    seconds: await seconds,
    processorSeconds: reapedSeconds() - spent,
    megabytes,
    firstProgress,
    engineIdle: mean(idle),
  };
}

/** A command's cost, beside that of the smallest case. */
export const growthOf = (usage: Usage, base: Usage): Row => ({
  'Time, s': usage.seconds,
  'Time over the first': times(usage.seconds / base.seconds),
  'Processor, s': usage.processorSeconds,
  'Processor over the first': times(usage.processorSeconds / base.processorSeconds),
  'Memory, MB': usage.megabytes,
  'Memory over the first': times(usage.megabytes / base.megabytes),
});
