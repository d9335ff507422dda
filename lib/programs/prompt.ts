// What a model is told about a task, and about a program's evaluation.
import { extname } from 'node:path';
import type { LongCode, ProblemDescription } from '../coevo/problem.js';
import { paragraphs } from '../strings.js';
import type { Estimate } from './assessment.js';
import type { Setup } from './bench.js';
import { plain, type Regions } from './regions.js';

/** Where a fence's usual name is not the extension. */
const LANGUAGES: Record<string, string> = {
  py: 'python',
  js: 'javascript',
  mjs: 'javascript',
  cjs: 'javascript',
  ts: 'typescript',
  rs: 'rust',
  cc: 'cpp',
  rb: 'ruby',
  jl: 'julia',
  hs: 'haskell',
  kt: 'kotlin',
  cs: 'csharp',
  sh: 'bash',
  txt: 'text',
};

const SIGNATURE = /^(\s*(?:\w+ )*(?:def|function|fn|func) ).*[:{]$/;

function languageOf(file: string): string {
  const extension = extname(file).slice(1).toLowerCase().replace(/\W/g, '');
  return LANGUAGES[extension] ?? extension;
}

export function describeTask(
  { task, minimize, sandbox }: Setup & { minimize: boolean },
  regions: Regions,
): ProblemDescription {
  return {
    task: paragraphs(
      task.description,
      minimize && "The evaluator's figure is to be minimised. The scores that you are shown are that figure, negated.",
    ),
    brief: task.description.split(/\n\s*\n/)[0],
    format: paragraphs(
      `A solution is the file ${task.program}. Keep the names, arguments and kinds of result that the evaluator relies on.`,
      regionRule(regions),
      `An evaluation has ${sandbox.evalTimeout} s and ${sandbox.maxMemory} MB in all${sandbox.allowNetwork ? '' : ', and no network'}. ` +
        'Nothing can be installed. Solve the task itself: code that exploits the evaluator, or fits only its cases, is of no use.',
    ),
    language: languageOf(task.program),
    long: { excerpt: (code) => regions.excerpt(code), ...functionIn(regions) },
    starters: [regions.start],
  };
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

export function feedbackOn({ feedback, metrics, standardError }: Estimate): string {
  const figures = Object.entries(metrics).map(([name, value]) => `${name} ${Number(value.toPrecision(6))}`);
  return [
    feedback,
    figures.length > 0 && `Metrics: ${figures.join(', ')}.`,
    standardError > 0 && `The score is a mean, with a standard error of ${Number(standardError.toPrecision(2))}.`,
  ]
    .filter(Boolean)
    .join('\n');
}
