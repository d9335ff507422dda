// `improve` beside OpenEvolve, on one folder and one scripted server. It measures plumbing, not how well either searches.
import { randomInt } from 'node:crypto';
import { closeSync, mkdtempSync, openSync, readFileSync, rmSync, writeFileSync, mkdirSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Child } from '../../../lib/process/child.js';
import { InputError } from '../../../lib/errors.js';
import { namesIn } from '../../../lib/sandbox/paths.js';
import { secondsOf } from '../../../lib/coevo/run/settings.js';
import { improveSettings } from '../../../lib/searches/improve/settings.js';
import { commandLine } from '../../support/command.js';
import { allProcesses, commandOf, processTrees, signalAll } from '../../support/processes.js';
import { isWanted, type Benchmark, type BenchOptions, type Row } from '../benchmark.js';
import { evaluatorOf, programOf, ScriptedPrograms, startOf, type Script } from './scripted-programs.js';

const DEFAULTS = improveSettings.parse({ llm: 'scripted' });
const PER_GENERATION = DEFAULTS.islands * DEFAULTS.samples;
/** Model calls at once, unless a case says otherwise. OpenEvolve has one setting for these and its evaluations. */
const CONCURRENCY = 2;
const NO_CAP = 1e6;
const RATE = 'Candidates a minute';
const STEADY = 'The same, in mid-run';
/** Time enough to store a reply that has arrived, so that only the calls left waiting are in flight at a kill. */
const STORING_MILLISECONDS = 1000;

interface Case extends Script {
  candidates: number;
  concurrency?: number;
  /** On the processor: of each evaluation, of the evaluator's imports, and of a `setup` step. */
  cpuSeconds?: number;
  importSeconds?: number;
  /** With this, the task is Skerry's own kind, whose evaluator is a command. With 0, it has no `setup`. */
  buildSeconds?: number;
  timeout?: number;
}

interface Tool {
  name: string;
  checkpointInterval?: number;
  start(trial: Trial): string[];
  resume(trial: Trial): string[];
  /** How many candidates it says that it scored. */
  scored(log: string): number;
}

const SKERRY: Tool = {
  name: 'Skerry',
  start: ({ url, setting }) => [
    ...skerry('improve task --name bench --llm scripted'),
    ...`--base-url ${url} --concurrency ${setting.concurrency ?? CONCURRENCY} --max-calls ${NO_CAP}`.split(' '),
    ...['--generations', `${setting.candidates / PER_GENERATION}`],
  ],
  resume: () => skerry('resume bench'),
  scored: (log) => JSON.parse(/^\{.*/m.exec(log)![0]).totals.valid,
};

function skerry(words: string): string[] {
  return commandLine([...words.split(' '), '--home', 'home']);
}

function openEvolve(checkpointInterval?: number): Tool {
  const from = ({ python, setting }: Trial, done: number): string[] => [
    python,
    ...'-m openevolve.cli task/initial_program.py task/evaluator.py --config task/config.yaml --output out'.split(' '),
    ...['--iterations', `${setting.candidates - done}`],
    ...(done > 0 ? ['--checkpoint', `out/checkpoints/checkpoint_${done}`] : []),
  ];
  const lastCheckpoint = ({ folder }: Trial): number =>
    Math.max(0, ...namesIn(join(folder, 'out/checkpoints')).map((name) => Number(/\d+$/.exec(name) ?? 0)));
  return {
    name: checkpointInterval ? `OpenEvolve, checkpoint_interval ${checkpointInterval}` : 'OpenEvolve',
    checkpointInterval,
    start: (trial) => from(trial, 0),
    resume: (trial) => from(trial, lastCheckpoint(trial)),
    scored: (log) => log.match(/ - Metrics: combined_score=/g)?.length ?? 0,
  };
}

/** One tool on one case, with a folder and a server of its own. */
class Trial {
  readonly folder = mkdtempSync(join(tmpdir(), 'skerry-bench-'));
  readonly server: ScriptedPrograms;
  url = '';

  private constructor(
    readonly python: string,
    readonly setting: Case,
  ) {
    this.server = new ScriptedPrograms(setting);
  }

  static async of(
    options: BenchOptions,
    tool: Tool,
    setting: Case,
    work: (trial: Trial) => Promise<Row>,
  ): Promise<Row> {
    const trial = new Trial(options.python.includes('/') ? resolve(options.python) : options.python, setting);
    trial.url = await trial.server.listen();
    const config = {
      checkpoint_interval: tool.checkpointInterval,
      diff_based_evolution: false,
      llm: { primary_model: 'scripted', api_base: trial.url, api_key: 'none' },
      prompt: { system_message: 'Improve the program.' },
      evaluator: {
        parallel_evaluations: setting.concurrency ?? CONCURRENCY,
        cascade_evaluation: false,
        timeout: setting.timeout,
      },
    };
    const task = join(trial.folder, 'task');
    mkdirSync(task);
    const { importSeconds = 0, buildSeconds } = setting;
    const own = {
      description: config.prompt.system_message,
      program: 'initial_program.py',
      evaluate: 'python evaluator.py',
      setup: buildSeconds ? 'python start.py' : undefined,
    };
    if (buildSeconds === undefined) writeFileSync(join(task, 'config.yaml'), JSON.stringify(config));
    else writeFileSync(join(task, 'skerry.yaml'), JSON.stringify(own));
    writeFileSync(join(task, 'start.py'), startOf(importSeconds, buildSeconds ?? 0));
    writeFileSync(join(task, 'initial_program.py'), programOf(0));
    writeFileSync(join(task, 'evaluator.py'), evaluatorOf(setting.cpuSeconds ?? 0));
    try {
      return { Tool: tool.name, ...(await work(trial)) };
    } finally {
      trial.server.close();
      rmSync(trial.folder, { recursive: true, force: true });
    }
  }

  /** Output goes to a file, since a process that is left behind would hold a pipe open. */
  spawn([program, ...args]: string[]): Child {
    const log = openSync(join(this.folder, 'log'), 'w');
    const env = { ...process.env, PATH: dirname(this.python) + delimiter + process.env.PATH };
    const child = new Child(program, args, { cwd: this.folder, env, stdio: ['ignore', log, log] });
    closeSync(log);
    return child;
  }

  /** Gives what it printed. */
  async finish(child: Child): Promise<string> {
    const { code } = await child.exited;
    const log = readFileSync(join(this.folder, 'log'), 'utf8');
    if (code === 0) return log;
    throw new InputError(`A search failed. Give --python an interpreter with openevolve.\n${log.slice(-1000)}`);
  }
}

async function speed(tool: Tool, trial: Trial): Promise<Row> {
  const { replySeconds = [0], cpuSeconds = 0, concurrency = CONCURRENCY, candidates } = trial.setting;
  const began = performance.now();
  const scored = tool.scored(await trial.finish(trial.spawn(tool.start(trial))));
  const firstCallAt = trial.server.firstCallAt!;
  return {
    Concurrency: concurrency,
    'Reply (s)': [...new Set(replySeconds)].join(' to '),
    'Evaluation (s)': cpuSeconds,
    Scored: `${scored} of ${candidates}`,
    'To the first call (s)': (firstCallAt - began) / 1000,
    'Slots busy': percent(trial.server.meanInFlight / concurrency),
    [RATE]: Math.round((60_000 * scored) / (performance.now() - firstCallAt)),
    [STEADY]: Math.round(trial.server.steadyRate),
  };
}

/** The first call follows the starting program's evaluation, so neither rate counts that. */
async function slowStart(options: BenchOptions, tool: Tool, name: string, quick: Case, slow: Case): Promise<Row> {
  const speedOf = (setting: Case): Promise<Row> => Trial.of(options, tool, setting, (trial) => speed(tool, trial));
  const [without, within] = [await speedOf(quick), await speedOf(slow)];
  const kept = (column: string): string => percent(Number(within[column]) / Number(without[column]));
  return {
    Tool: tool.name,
    'Slow start': name,
    [RATE]: within[RATE],
    'Without it': without[RATE],
    Kept: kept(RATE),
    'Kept in mid-run': kept(STEADY),
  };
}

function percent(share: number): string {
  return `${Math.round(100 * share)}%`;
}

async function kill(tool: Tool, trial: Trial, after: number): Promise<Row> {
  const { server } = trial;
  server.stopAfter = after;
  const child = trial.spawn(tool.start(trial));
  const ended = trial.finish(child);
  while (server.replies < server.stopAfter) await Promise.race([ended, sleep(5)]);
  await sleep(STORING_MILLISECONDS);
  const family = processTrees(({ parent }) => parent === child.pid);
  child.kill('SIGKILL');
  await ended.catch(() => undefined);
  await sleep(2000);
  const left = signalAll(family);
  const before = server.replies;
  server.stopAfter = Infinity;
  await trial.finish(trial.spawn(tool.resume(trial)));
  return {
    'Replies before kill -9': before,
    'Calls in flight': server.unanswered,
    'Replies bought again': server.replies - trial.setting.candidates,
    'Processes left': left,
  };
}

async function timeout(tool: Tool, trial: Trial, mark: string): Promise<Row> {
  const scored = tool.scored(await trial.finish(trial.spawn(tool.start(trial))));
  return {
    'Sound candidates scored': `${scored} of ${trial.setting.candidates - SLOW.length}`,
    'Processes left after timeouts': signalAll(allProcesses().filter((one) => commandOf(one) === `sleep ${mark}`)),
  };
}

/** Each with about how many candidates it takes a second, by which `--time` sizes it. */
const SPEED: Record<string, [Omit<Case, 'candidates'>, number][]> = {
  instant: [[{ concurrency: 8 }, 20]],
  delays: [
    [{ concurrency: 8, replySeconds: [0.2, 3] }, 5],
    [{ concurrency: 2, replySeconds: [0.2, 3] }, 1.25],
  ],
  evaluations: [
    [{ cpuSeconds: 0.5 }, 2],
    [{ cpuSeconds: 0.5, replySeconds: [1, 1] }, 1],
  ],
};
/** About what importing a large numeric library takes. */
const START_SECONDS = 2;
/** The candidates that start a child and then outstay the timeout. */
const SLOW = [3, 6];

export const openevolve: Benchmark = {
  about: 'improve beside OpenEvolve, on the same scripted server and evaluator',
  async *run(options) {
    const sized = (setting: Omit<Case, 'candidates'>, perSecond: number): Case => ({
      ...setting,
      candidates: PER_GENERATION * Math.ceil((perSecond * secondsOf(options.time)) / PER_GENERATION),
    });

    for (const [name, cases] of Object.entries(SPEED))
      for (const setting of isWanted(options, name) ? cases : [])
        for (const tool of [SKERRY, openEvolve()])
          yield Trial.of(options, tool, sized(...setting), (trial) => speed(tool, trial));

    const instant = sized(...SPEED.instant[0]);
    if (isWanted(options, 'imports'))
      for (const tool of [SKERRY, openEvolve()])
        yield slowStart(options, tool, 'imports', instant, { ...instant, importSeconds: START_SECONDS });

    // OpenEvolve has no such step.
    if (isWanted(options, 'setup'))
      yield slowStart(
        options,
        SKERRY,
        'setup',
        { ...instant, buildSeconds: 0 },
        { ...instant, buildSeconds: START_SECONDS },
      );

    if (isWanted(options, 'kill'))
      for (const tool of [SKERRY, openEvolve(), openEvolve(10), openEvolve(1)])
        yield Trial.of(options, tool, { candidates: 4 * PER_GENERATION }, (trial) =>
          kill(tool, trial, 4 * PER_GENERATION - 5),
        );

    if (isWanted(options, 'timeout'))
      for (const tool of [SKERRY, openEvolve()]) {
        // A number of seconds by which the children are known.
        const mark = `60.${randomInt(1e9)}`;
        const slow = `import subprocess, time; subprocess.Popen(['sleep', '${mark}']); time.sleep(10)`;
        const setting = {
          candidates: PER_GENERATION,
          timeout: 2,
          body: (number: number) => (SLOW.includes(number) ? slow : 'pass'),
        };
        yield Trial.of(options, tool, setting, (trial) => timeout(tool, trial, mark));
      }
  },
};
