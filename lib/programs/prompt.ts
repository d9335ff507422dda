// What a model is told about a task, and about a program's evaluation.
import type { LongCode, ProblemDescription } from '../coevo/problem.js';
import { paragraphs } from '../strings.js';
import type { Estimate } from './assessment.js';
import type { Setup } from './bench.js';
import type { Codebase } from './codebase/codebase.js';
import { languageOf, listingOf } from './codebase/listing.js';
import type { Program } from './codebase/program.js';
import { plain, type Regions } from './regions.js';
import { codeFormOf } from './replies/form.js';
import { metricsText, sharedOut } from './room.js';

const SIGNATURE = /^(\s*(?:\w+ )*(?:def|function|fn|func) ).*[:{]$/;

export function describeTask(
  { task, minimize, sandbox }: Setup & { minimize: boolean },
  codebase: Codebase,
): ProblemDescription<Program> {
  const [first] = codebase.paths;
  const regions = codebase.regionsOf(first);
  return {
    task: paragraphs(
      task.description,
      minimize && "The evaluator's figure is to be minimised. The scores that you are shown are that figure, negated.",
      task.context && `These files are for reading, and cannot change.\n\n${listingOf(Object.entries(task.context))}`,
    ),
    brief: task.description.split(/\n\s*\n/)[0],
    format: paragraphs(
      `A solution is ${codebase.isSingle ? `the file ${first}` : 'several files, each shown under its path'}. Keep the names, arguments and kinds of result that the evaluator relies on.`,
      codebase.isSingle ? regionRule(regions) : filesRule(codebase, task.sources!.patterns),
      `An evaluation has ${timeAllowed(task, sandbox.evalTimeout)} and ${sandbox.maxMemory} MB in all${sandbox.allowNetwork ? '' : ', and no network'}. ` +
        'Nothing can be installed. Solve the task itself: code that exploits the evaluator, or fits only its cases, is of no use.',
    ),
    language: languageOf(first),
    codeForm: codeFormOf(codebase),
    long: { excerpt: (code) => regions.excerpt(code), ...functionIn(regions) },
    ...(!codebase.isSingle && { show: (program: Program, beside?: Program) => codebase.show(program, beside) }),
    starters: [codebase.isSingle ? regions.start : codebase.codeOf(codebase.start)],
  };
}

function timeAllowed({ stages = [] }: Setup['task'], seconds: number): string {
  if (stages.at(0)?.cascadeTimeout) return `${seconds} s for each stage`;
  const each = stages.map(({ name, timeout = seconds }) => `${timeout} s${name ? ` for "${name}"` : ''}`);
  return each.join(', then ') || `${seconds} s`;
}

/** After the one function that it was asked for, a small model goes on with others, and with examples of their use. */
function functionIn(regions: Regions): Pick<LongCode, 'firstLine' | 'stop'> {
  const [firstLine, ...rest] = plain(regions.excerpt(regions.start)).split('\n');
  const keywords = regions.count === 1 ? SIGNATURE.exec(firstLine)?.[1] : undefined;
  if (keywords === undefined) return {};
  const isAlone = /^\S/.test(keywords) && rest.every((line) => /^(\s|\}|$)/.test(line));
  return { firstLine, stop: isAlone ? [`\n${keywords}`, '\n#', '\n//'] : [] };
}

function regionRule({ isMarked, count }: Regions): string {
  if (!isMarked) return 'Any part of it may change. A block of code must hold the whole file.';
  return (
    'Only the lines between EVOLVE-BLOCK-START and EVOLVE-BLOCK-END may change, so put any new import or helper there. ' +
    `A block of code must hold ${count === 1 ? 'that region' : `all ${count} regions, in order,`} in full, with the marker lines. ` +
    'It may leave out the rest of the file, which stays as it is.'
  );
}

function filesRule(codebase: Codebase, patterns: string[]): string {
  const marked = codebase.paths.filter((path) => codebase.regionsOf(path).isMarked);
  return [
    'One reply may change several files, and those that it leaves out stay as they are.',
    marked.length > 0 &&
      `In ${marked.join(', ')}, only the lines between EVOLVE-BLOCK-START and EVOLVE-BLOCK-END may change, so put any new import or helper there.`,
    patterns.length > 0 ? `New files may be made in ${patterns.join(', ')}, but no tests.` : 'No file may be added.',
  ]
    .filter(Boolean)
    .join(' ');
}

/** Under what a prompt shows of one program's feedback, so that neither the texts nor the metrics are cut off there. */
const FEEDBACK_ROOM = 2900;

export function feedbackOn({ feedback, metrics, standardError }: Estimate): string {
  const noise =
    standardError > 0 && `The score is a mean, with a standard error of ${Number(standardError.toPrecision(2))}.`;
  // The texts have had their shares, and a second cut would take whole ones from their middle.
  return sharedOut(
    [feedback, sharedOut([metricsText(metrics), noise], FEEDBACK_ROOM - feedback.length - 1)],
    FEEDBACK_ROOM,
  );
}
