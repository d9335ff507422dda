// The page of an `improve` run.
import { resultAfter } from '../../../coevo/results.js';
import { CLEAR_GAIN } from '../../../programs/assessment.js';
import { CONTAINED, FAILURES, type FailureKind } from '../../../programs/measurement.js';
import type { ImprovePlan } from '../plan.js';
import { signOf } from '../../../programs/problem.js';
import { wasHeldOut, type ScoredProgram } from '../records.js';
import { adviceSection } from '../../../report/coevo/advice.js';
import { programOf, type ImproveResult } from '../status.js';
import { Codebase, type Change } from '../../../programs/codebase/codebase.js';
import { isSameProgram, type Program } from '../../../programs/codebase/program.js';
import { plain } from '../../../programs/regions.js';
import { sum } from '../../../statistics.js';
import { ancestrySection } from '../../../report/coevo/ancestry.js';
import { courseOf, type Lens } from '../../../report/coevo/lens.js';
import { librarySection } from '../../../report/coevo/library.js';
import { modelSection, searchSection } from '../../../report/coevo/samples.js';
import { chart, GENERATIONS, type Axis } from '../../../report/parts/chart.js';
import { clip, el, type Content } from '../../../report/parts/markup.js';
import {
  change,
  folded,
  note,
  settingsSection,
  standing,
  startedOn,
  table,
  tiles,
  verdict,
} from '../../../report/parts/page.js';
import type { Page, Section, Subject } from '../../../report/parts/page.js';
import { counted, lastPart, MISSING, percent, sentences, significant, whole } from '../../../report/parts/words.js';
import { diffOf, type Room } from './diff.js';

export type Improving = Subject<ImprovePlan, ImproveResult>;

/** The winner's diff is shown nearly whole, and each step towards it in brief, with more behind a fold. */
const WINNER: Room = { open: 150, most: 1200 };
const STEP: Room = { open: 18, most: 160 };
const BRIEF_STEP: Room = { open: 18, most: 18 };
/** The winner's files are shown whole if they have no more lines than this. */
const WHOLE_LINES = 600;

export const scoreText = (score: number): string => significant(score, 7);

export function scoreAxis(minimize: boolean): Axis {
  return { label: `Training score, where ${minimize ? 'lower' : 'higher'} is better` };
}

/** After each number of generations, from 0. */
export function leaderScores({ run, result }: Improving): number[] {
  return [run.plan.base.score, ...result.generations.map((leader) => leader?.score ?? NaN)];
}

/**
 * The standard error of a held-out score, taken from that of the training score, in proportion if the held-out one is larger.
 * It is a mean of half as many measurements.
 */
export function heldOutNoise({ score, standardError, heldOut }: ScoredProgram): number {
  return Math.SQRT2 * (standardError ?? 0) * Math.max(1, score && Math.abs((heldOut ?? 0) / score));
}

export function isBeyondNoise(difference: number, noises: number[]): boolean {
  return Math.abs(difference) > CLEAR_GAIN * Math.hypot(...noises);
}

export async function improvePage(subject: Improving): Promise<Page> {
  const { run, result } = subject;
  const { plan } = run;
  const finished = result.generations.length;
  const candidates = result.improved ? (await resultAfter<Program>(run.records, finished)).candidates : [];
  const [codebase, best] = [new Codebase(plan.task, plan.base.program), programOf(plan.task, result.best)];
  const winner = candidates.find(({ solution }) => isSameProgram(solution, best));
  const lens: Lens<Program> = {
    axis: scoreAxis(plan.minimize),
    figureOf: ({ score }) => signOf(plan) * score,
    describe: ({ score }) => `training score ${scoreText(signOf(plan) * score)}`,
    show: ({ solution }, parent, isBrief) =>
      diffOf(codebase.changesOf(solution, parent?.solution), isBrief ? BRIEF_STEP : STEP),
    gainOf: ({ score }, parent) => score - (parent?.score ?? signOf(plan) * plan.base.score),
  };
  return {
    kind: 'improve',
    title: run.name,
    status: result.status,
    facts: [
      plan.task.sources ? `${lastPart(plan.folder)}: ${result.file}` : `${lastPart(plan.folder)}/${result.file}`,
      result.model,
      counted(finished, 'generation'),
      `started ${startedOn(run)}`,
    ],
    headline: [verdict(verdictOn(subject)), scoresOf(result), standing(result, finished)],
    sections: [
      finished > 0 && progressSection(subject),
      result.improved && winnerSection(result, codebase.changesOf(best)),
      await searchSection(subject, lens, leaderScores(subject)),
      failuresSection(result),
      await modelSection(subject),
      winner &&
        (await ancestrySection(subject, lens, winner, 'How the search reached the best program, change by change.')),
      await librarySection(subject),
      adviceSection(subject),
      settingsSection(
        { ...courseOf(subject), minimize: plan.minimize, repeats: plan.repeats, ...plan.sandbox },
        plan.notes,
      ),
    ],
  };
}

function verdictOn({ run: { plan }, result: { base, best, improved, status } }: Improving): string {
  if (!improved) return `No candidate has beaten the starting program${status === 'completed' ? '' : ' so far'}.`;
  if (!wasHeldOut(base)) {
    return plan.task.heldOutCommand
      ? 'These are training figures. The held-out evaluation is run when the search ends.'
      : 'A better program was found for the cases that the search saw. Nothing was held out.';
  }
  if (best.heldOut === null) return 'The best program failed the held-out evaluation.';
  if (base.heldOut === null) return 'The best program passed the held-out evaluation, which the starting one failed.';
  const gain = signOf(plan) * (best.heldOut - base.heldOut);
  if (gain <= 0) return 'The gain does not carry over to the held-out evaluation.';
  return isBeyondNoise(gain, [base, best].map(heldOutNoise))
    ? 'The best program also beats the starting one on the held-out evaluation.'
    : 'The held-out score is better too, but it varies so much that this could be chance.';
}

function scoresOf({ base, best, improved, unconfirmed, settings }: ImproveResult): Content {
  const both = (text: (program: ScoredProgram) => string): Content =>
    improved ? change(text(base), text(best)) : text(base);
  const detail = `${improved ? 'Start → best' : 'The starting program'}; ${settings.minimize ? 'lower' : 'higher'} is better`;
  const errors = [base, ...(improved ? [best] : [])].map(({ standardError }) => standardError ?? 0);
  const failure = best.heldOutError ?? base.heldOutError;
  return [
    tiles(
      wasHeldOut(base) && {
        label: 'Held-out score',
        value: both(({ heldOut }) => (heldOut === null ? 'failed' : scoreText(heldOut))),
        detail,
      },
      { label: 'Training score', value: both(({ score }) => scoreText(score)), detail },
    ),
    note(
      sentences(
        errors.some(Boolean) &&
          `The training score varies, so it is a mean, with a standard error of ${errors.map((error) => significant(error, 2)).join(' → ')}.`,
        unconfirmed.length > 0 && `${counted(unconfirmed.length, 'leader')} showed no clear gain when measured afresh.`,
      ),
    ),
    failure && el('pre.notice.failed', clip(failure, 800)),
  ];
}

function progressSection(subject: Improving): Section {
  const { minimize, base } = subject.run.plan;
  const curve = chart({
    title: 'The best program so far',
    x: GENERATIONS,
    y: scoreAxis(minimize),
    marks: [
      { kind: 'steps', points: [...leaderScores(subject).entries()], colour: 0, label: 'The leader' },
      { kind: 'rule', y: base.score, colour: 'grey', label: `The starting program, ${scoreText(base.score)}` },
    ],
  });
  return { title: 'Convergence', content: curve };
}

function winnerSection({ base, best }: ImproveResult, changes: Change[]): Section {
  const text = (value: number | undefined): string => (value === undefined ? MISSING : scoreText(value));
  const [before, after] = [base, best].map(({ metrics }) => new Map(Object.entries(metrics)));
  const metrics = [...new Set([...before.keys(), ...after.keys()])].map((name) => ({
    cells: [name, text(before.get(name)), text(after.get(name))],
  }));
  const texts = changes.map(({ path, after = '' }) => ({ path, lines: plain(after).split(/^/m) }));
  return {
    title: 'The best program',
    content: [
      diffOf(changes, WINNER),
      sum(texts.map(({ lines }) => lines.length)) <= WHOLE_LINES &&
        texts.map(({ path, lines }) => folded(`The whole of ${path}`, el('pre', lines))),
      metrics.length > 0 && table('Metrics', ['Training metric', 'Start', 'Best'], metrics),
    ],
  };
}

function failuresSection({
  totals: { proposals, valid, failures, failedStages, contained },
}: ImproveResult): Section | false {
  const rows = (Object.keys(FAILURES) as FailureKind[]).flatMap((kind) => {
    const count = failures[kind];
    const name = [FAILURES[kind], kind in CONTAINED && el('small', 'stopped by the sandbox')];
    return count ? { cells: [name, whole(count), percent(count / proposals)] } : [];
  });
  const stages = Object.entries(failedStages ?? {}).map(([name, count]) => ({
    cells: [name, whole(count), percent(count / proposals)],
  }));
  const summary = `${whole(proposals - valid)} of ${counted(proposals, 'proposal')} failed.`;
  return (
    rows.length > 0 && {
      title: 'Failures',
      content: [
        note(sentences(summary, contained > 0 && `The sandbox stopped ${whole(contained)} at a limit.`)),
        table('Failures', ['Proposals that', 'Count', 'Share of all'], rows),
        stages.length > 0 && table('Failures by stage', ['Stage', 'Count', 'Share of all'], stages),
      ],
    }
  );
}
