// The results of a search for a better program, in words.
import { hint, type Place } from '../../hint.js';
import { FAILURES, type FailureKind } from '../../programs/measurement.js';
import { clipped, paragraphs } from '../../strings.js';
import { wasHeldOut, type ScoredProgram } from './records.js';
import { tallyOf } from './tally.js';
import { scoreText } from './score-text.js';
import type { ImproveResult } from './status.js';
import { describeCalls, extension } from '../../report/text/effort.js';
import { headingOf, wayOn } from '../../report/text/heading.js';
import { lines, table } from '../../report/text/layout.js';
import type { ProgramExport } from './export.js';
import { counted } from '../../report/parts/words.js';

/** About a screenful. The export has the whole patch. */
const PATCH_LINES = 48;
const PATCH_FILES = 4;
const FILE_HEADER = /^(?=--- .*\n\+\+\+ b\/.*\t\n@@)/m;
const LONGEST_LINE = 200;

export function describeImprovement(result: ImproveResult, place: Place): string {
  const { run, status, generations, base, best, improved, patch } = result;
  const heading = headingOf(result, generations.length);
  const effort = generations.length > 0 && lines(describeCalls(result), describeFailures(result));
  if (status !== 'completed') {
    const standing = improved ? `The best so far has ${scoreText(best.score)}.` : 'Nothing has beaten it so far.';
    return lines(
      heading,
      `The starting program's training score is ${scoreText(base.score)}. ${standing}`,
      effort,
      wayOn(result, place),
    );
  }
  return paragraphs(
    heading,
    patch ? opening(patch) : 'No candidate beat the starting program.',
    patch && filesTable(result),
    lines(scoresTable(result), ...caveats(result)),
    effort,
    table(
      [
        [improved ? 'Save it:' : 'See each try:', hint(place, `export ${run} --out FOLDER`)],
        ['Search on:', extension(result, place)],
      ],
      2,
    ),
  );
}

/** The first files share the room, so that a long one does not hide the others. */
function opening(patch: string): string {
  const files = patch.split(FILE_HEADER).map((text) => text.trimEnd().split(/\r?\n/));
  const first = files.slice(0, PATCH_FILES);
  const share = Math.floor(PATCH_LINES / first.length);
  const parts = first.flatMap((all) => [
    ...all.slice(0, share).map((line) => clipped(line, LONGEST_LINE)),
    all.length > share && `… and ${counted(all.length - share, 'more line')}`,
  ]);
  return lines(...parts, files.length > first.length && `… and ${counted(files.length - first.length, 'more file')}`);
}

function filesTable({ changes }: ImproveResult): string {
  const rows = changes.slice(0, PATCH_LINES).map((change) => [change.path, tallyOf(change)]);
  return lines(
    table(rows, 2),
    changes.length > rows.length && `… and ${counted(changes.length - rows.length, 'more file')}`,
  );
}

function scoresTable({ base, best, improved, settings }: ImproveResult): string {
  const row = (label: string, { score, standardError, heldOut }: ScoredProgram): string[] => [
    label,
    scoreText(score) + (standardError === null ? '' : ` ± ${Number(standardError.toPrecision(2))}`),
    ...(wasHeldOut(base) ? [heldOut === null ? 'failed' : scoreText(heldOut)] : []),
  ];
  return table([
    [`${settings.minimize ? 'Lower' : 'Higher'} is better`, 'Training', ...(wasHeldOut(base) ? ['Held out'] : [])],
    row('Starting program', base),
    ...(improved ? [row('Best', best)] : []),
  ]);
}

function caveats({ base, best, improved, unconfirmed, settings }: ImproveResult): (string | false | null)[] {
  const heldOutGain = (settings.minimize ? -1 : 1) * ((best.heldOut ?? NaN) - (base.heldOut ?? NaN));
  return [
    (base.standardError ?? best.standardError) !== null && 'The score varies, so it is a mean with its standard error.',
    unconfirmed.length > 0 && `Measured afresh, these showed no clear gain: ${unconfirmed.join(', ')}.`,
    improved && !wasHeldOut(base) && 'Nothing was held out, so the gain is on the cases that the search saw.',
    improved && heldOutGain <= 0 && 'The gain does not carry over to the held-out evaluation.',
    base.heldOutError !== null
      ? `The held-out evaluation failed on the starting program. The pick does not depend on it: export the result, and score it yourself. ${base.heldOutError}`
      : best.heldOutError && `The held-out evaluation failed on the winner: ${best.heldOutError}`,
  ];
}

function describeFailures({
  totals: { proposals, valid, failures, failedStages, contained },
}: ImproveResult): string | false {
  const kinds = (Object.keys(FAILURES) as FailureKind[]).filter((kind) => failures[kind]);
  return (
    valid < proposals &&
    lines(
      `${proposals - valid} failed, of which the sandbox stopped ${contained} at a limit:`,
      ...kinds.map((kind) => `${String(failures[kind]).padStart(6)} ${FAILURES[kind]}`),
      failedStages &&
        `By stage: ${Object.entries(failedStages)
          .map(([name, count]) => `${count} in "${name}"`)
          .join(', ')}.`,
    )
  );
}

export function describeProgram({ run, out, score, heldOut, improved, final, files }: ProgramExport): string {
  return paragraphs(
    lines(
      `Wrote the ${final ? 'winner' : 'best so far'} of ${run} to ${out}.`,
      !improved && 'It is the starting program: no candidate has beaten it.',
      `Training score: ${scoreText(score)}.${heldOut === null ? '' : ` Held-out score: ${scoreText(heldOut)}.`}`,
    ),
    table(Object.entries(files), 2),
  );
}

export function improveHeadline({ base, best }: ImproveResult): string {
  return `training score ${scoreText(best.score)} from ${scoreText(base.score)}`;
}
