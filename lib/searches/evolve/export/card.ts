// The model card of an export. It may be published, so it names no folder, file, command or example of the user's.
import { stringify } from 'yaml';
import { hubIdOf, publicName } from '../../../model/adapter/base.js';
import { counted, sentences } from '../../../report/parts/words.js';
import { figure, lines, signed } from '../../../report/text/layout.js';
import { paragraphs } from '../../../strings.js';
import { isBuiltIn } from '../../../tasks/scores/scores.js';
import { describeDrift, describeFewShot, describeWinner, shortOf, shortOfFewShot } from '../claims.js';
import type { Comparison } from '../outcome.js';
import type { EvolvePlan } from '../plan.js';
import type { EvolveResult } from '../status.js';
import { CURVES_FILE } from './curves.js';
import { describeCompression, USAGE_FILE, type WeightsExport } from './files.js';

export function modelCard(plan: EvolvePlan, result: EvolveResult, exported: WeightsExport): string {
  const { adapter, dtype } = exported;
  const base = hubIdOf(plan.model.id);
  const header = {
    library_name: adapter ? 'peft' : 'transformers',
    pipeline_tag: 'text-generation',
    base_model: base,
    base_model_relation: base && (adapter ? 'adapter' : 'finetune'),
    tags: ['skerry', 'evolution-strategies', ...(adapter ? ['lora'] : [])],
  };
  const { examples, generations, settings } = result;
  const card = paragraphs(
    `---\n${stringify(header)}---`,
    `# ${code(publicName(plan.model.id))}, evolved with Skerry`,
    sentences(
      `This is ${adapter ? 'a LoRA adapter for' : 'a whole checkpoint made from'} ${code(publicName(plan.model.id))}, in ${dtype}.`,
      `Skerry evolved it for ${counted(generations.length, 'generation')} on ${counted(examples.train, 'training example')},`,
      `with ${settings.noise} noise and seed ${settings.seed}.`,
      plan.adapter &&
        'The run started from another adapter, which these files and the figures of the base both include.',
      describeWinner(result),
      "The base model's licence applies.",
    ),
    '## Results',
    ...results(plan, result),
    asWritten(exported),
    '## Use',
    adapter
      ? 'Load the base in float32, and then this folder with `PeftModel.from_pretrained(base, folder)`.'
      : 'Load this folder with `from_pretrained` in `transformers`.',
    `The figures are of greedy replies, asked for as \`${USAGE_FILE}\` records. \`${CURVES_FILE}\` holds the run's curves.`,
  );
  return `${card}\n`;
}

function results(plan: EvolvePlan, result: EvolveResult): (string | false)[] {
  const { comparison, base, best, drift, selectedOnTest, winner, settings } = result;
  const heldOut = comparison?.heldOut;
  const training = selectedOnTest ? 'Fit to the test answers' : 'Training (picked the winner)';
  const rows = [
    ['Examples', 'Items', 'Base', 'Evolved', 'Gain', '95% interval'],
    ['---', '---:', '---:', '---:', '---:', '---:'],
    ...(heldOut ? heldOutRows(heldOut) : []),
    [training, comparison?.train.items ?? result.examples.validation, figure(base.train), figure(best.train), '', ''],
  ];
  return [
    sentences(
      `The score is ${isBuiltIn(plan.score) ? code(plan.score.kind) : "the author's own"}, and higher is better.`,
      settings.shuffleFitness && 'This run was a control, whose fitness was dealt out at random.',
    ),
    lines(...rows.map((cells) => `| ${cells.join(' | ')} |`)),
    heldOut
      ? claims(heldOut)
      : `${comparison ? 'No held-out example was scored' : 'The run had not ended'}, so these figures show no gain on new examples.`,
    drift !== null && winner?.kind !== 'base' && describeDrift(drift),
  ];
}

function heldOutRows(heldOut: Comparison): (string | number)[][] {
  const { items, base, best, commonest, fewShot, copies } = heldOut;
  const gain = ({ gain, interval }: Pick<Comparison, 'gain' | 'interval'>): string[] => [
    signed(gain),
    interval?.map(signed).join(' to ') ?? '',
  ];
  const constant = (name: string, score: number): (string | number)[] => [
    `Held out, ${name}`,
    items,
    figure(score),
    '',
    '',
    '',
  ];
  return [
    ['Held out', items, figure(base.score), figure(best.score), ...gain(heldOut)],
    ...(commonest ? [constant('always the commonest answer', commonest.score)] : []),
    ...(copies
      ? [constant('copying the input', copies.input), constant('copying a demonstration', copies.demonstration)]
      : []),
    ...(fewShot
      ? [
          [
            'Held out, few-shot prompt on the base',
            fewShot.items,
            figure(fewShot.score),
            figure(fewShot.best),
            ...gain(fewShot),
          ],
        ]
      : []),
  ];
}

function claims(heldOut: Comparison): string {
  const { verdict, commonest } = heldOut;
  return sentences(
    shortOf(verdict, 'the base on held-out examples') ?? 'The model scores above the base on held-out examples.',
    commonest && shortOf(commonest.verdict, 'always giving the commonest training answer'),
    shortOfFewShot(heldOut),
    describeFewShot(heldOut),
  );
}

function asWritten({ adapter, scores, scoredOn }: WeightsExport): string | false {
  const written = scores.adapter ?? scores.bfloat16;
  return (
    written !== undefined &&
    sentences(
      "Those figures are of the run's own weights.",
      `These files were loaded back, and score **${figure(written)}** on the ${scoredOn === 'heldOut' ? 'held-out' : 'training'} examples.`,
      adapter && describeCompression(adapter),
    )
  );
}

/** A code span, in which Markdown takes nothing for markup. */
function code(text: string): string {
  return `\`${text.replace(/[`\p{C}\p{Zl}\p{Zp}]/gu, '\uFFFD')}\``;
}
