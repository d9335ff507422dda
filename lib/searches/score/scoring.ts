// Scores the replies to each example, from a checkpoint, a run's winner or a hosted model.
import { createHash } from 'node:crypto';
import { z } from 'zod';
import { recorded } from '../../chat/recording.js';
import { ServerChat } from '../../chat/server.js';
import { chatSettings } from '../../chat/settings.js';
import { withoutThinking } from '../../chat/thinking.js';
import { nameUnused, refuseUnused } from '../../conditions.js';
import { chooseDevice } from '../../devices/choice.js';
import type { DeviceName } from '../../devices/settings.js';
import { Engine } from '../../engine/engine.js';
import { limitsOn, placeModel } from '../../engine/placement.js';
import { UNPERTURBED } from '../../engine/population.js';
import { generateReplies, splitAtStop, type Reply } from '../../engine/replies.js';
import { evolvingSpecs } from '../../ero/evolving.js';
import { InputError } from '../../errors.js';
import type { Home } from '../../home.js';
import type { TensorSpec } from '../../model/architecture.js';
import { openAdapted } from '../../model/adapter/base.js';
import { pinnedBase } from '../../model/adapter/stored.js';
import { Checkpoint, optionalJson } from '../../model/checkpoint.js';
import type { Watcher } from '../../progress.js';
import { allFinished } from '../../promises.js';
import { Random, type SeedPath } from '../../random.js';
import { parseSettings } from '../../settings.js';
import { readList } from '../../store/list.js';
import { numbered, Records } from '../../store/records.js';
import { Run } from '../../store/run.js';
import { afterOpening } from '../../tasks/answers.js';
import { promptKey, promptOf, type Example } from '../../tasks/example.js';
import { checkTemplate, questionMaker, sequenceLengths } from '../../tasks/questions.js';
import { scoreIdOf } from '../../tasks/scores/score-id.js';
import {
  chooseScore,
  isBuiltIn,
  isUnscored,
  Judge,
  ownScores,
  scoreName,
  triedOn,
  type ScoreSpec,
} from '../../tasks/scores/scores.js';
import { isTrusted } from '../../tasks/scores/trust.js';
import { replySettings } from '../../tasks/settings.js';
import { testExamples } from '../../tasks/splits.js';
import { readTasks } from '../../tasks/task-files.js';
import { thinkingNotes } from '../../tasks/thinking.js';
import { winnerOf } from '../evolve/export.js';
import { USAGE_FILE } from '../evolve/export/files.js';
import { copies, figures } from '../evolve/outcome.js';
import type { EvolvePlan } from '../evolve/plan.js';
import { Evaluator } from '../evolve/work/evaluator.js';
import { fullMarks, passAtK } from './pass-at-k.js';
import { saveScore, scoreResult, type ScoreResult } from './saved-score.js';
import { scoreSettings } from './settings.js';

type Settings = z.output<typeof scoreSettings>;

/** The model that is scored. */
interface Subject {
  /** Where the flags do not give it whole. */
  name?: string;
  /** The settings that it was evolved with. */
  defaults: object;
  score?: ScoreSpec;
  /** The keys of the prompts that selection saw. */
  seen?: Set<string>;
  /** As [sample][example]. */
  reply(
    examples: Example[],
    settings: Settings,
    score: ScoreSpec,
    onReplies: (count: number) => void,
  ): Promise<{ replies: Reply[][]; device?: DeviceName }>;
  /** Called once the score is saved. */
  settle?(): Promise<unknown>;
}

/** Replies are generated this many at a time, which fills the batches and still shows progress. */
const PAGE = 128;
/** All replies are held in memory, and saved with the run. */
const MAX_REPLIES = 1e6;

export async function scoreModel(home: Home, tasks: string[], options: object, watcher: Watcher): Promise<ScoreResult> {
  const given = parseSettings(scoreSettings, options);
  const named = [given.model, given.run, given.llm].filter(Boolean).length;
  if (named > 1 || (named === 0 && !given.adapter)) {
    throw new InputError('Say what to score with one of --model, --run and --llm.');
  }
  const { samples, seed } = given;
  if (samples > 1 && given.temperature === 0) {
    throw new InputError(
      `At --temperature 0, all ${samples} samples would be the same. Raise it, or leave out --samples.`,
    );
  }
  if (given.name !== undefined) await Run.checkName(home.store, given.name);
  const subject = given.llm
    ? hostedSubject(home)
    : await (given.run ? winnerSubject(home, given.run, watcher) : checkpointSubject(given, watcher));
  const temperature = given.temperature ?? (given.llm ? undefined : Number(samples > 1));
  const settings = parseSettings(scoreSettings, options, { ...subject.defaults, temperature });
  // A run's own scores read the examples' other fields, as they would if they were named here.
  const score = settings.score ?? (subject.score && ownScores(subject.score).map(scoreName));
  const read = await readTasks(tasks, { ...settings, score }, { purpose: 'test', onDownload: watcher.onDownload });
  const examples = testExamples(read);
  for (const note of read.notes) watcher.onNote?.(note);
  if (examples.length === 0) throw new InputError('No test pair of these ARC tasks has an output to score against.');
  const count = examples.length * samples;
  if (count > MAX_REPLIES) {
    throw new InputError(
      `${samples} samples of ${examples.length} examples are over ${MAX_REPLIES} replies. Lower --samples.`,
    );
  }
  if (settings.score === undefined && subject.score && !(await isTrusted(home, subject.score))) {
    throw new InputError(
      `${given.run} has the score ${scoreName(subject.score)}, which was not named from this home. Name it with --score.`,
    );
  }
  const spec = await (settings.score === undefined && subject.score
    ? triedOn(subject.score, examples)
    : chooseScore(settings, examples));
  const facts = {
    ...given,
    thinking: settings.thinking,
    isArc: examples[0].arc !== undefined,
    isOwnScore: ownScores(spec).length > 0,
  };
  refuseUnused(scoreSettings, options, facts);

  let done = 0;
  const { replies, device } = await subject.reply(examples, settings, spec, (more) => {
    done += more;
    watcher.onProgress?.({ run: 'score', done, generations: count, unit: 'replies', perGeneration: 1 });
  });
  nameUnused(scoreSettings, options, { ...facts, device }, watcher.onNote);
  const judge = new Judge(spec);
  const judged = await judge.judgeAll(examples, replies).finally(() => judge.close());
  const groups = examples.map((_, index) =>
    judged.map((row, sample) => ({ ...row[index], ...(samples > 1 && { sample: sample + 1 }) })),
  );
  const items = groups.flat();
  if (items.every(isUnscored)) {
    throw new InputError(
      `The score ${scoreName(spec)} gave None or null to all ${items.length} replies, so there is no mean. ` +
        'Have it return a number for the examples that it applies to.',
    );
  }
  const { score: mean, ...rest } = figures(items);
  const seen = subject.seen ? examples.filter((example) => subject.seen!.has(promptKey(example))).length : null;
  const model = given.llm ?? subject.name ?? given.model ?? `the winner of ${given.run}`;
  const passScore = settings.passScore ?? fullMarks(spec);
  const pass = samples > 1 ? { samples, passScore, passAtK: passAtK(groups, passScore) } : undefined;
  const sampling = temperature === 0 ? undefined : { temperature, seed, samples };
  const run = await saveScore(home.store, given.name, {
    tasks,
    scoreId: await scoreIdOf(spec),
    // A hosted model's settings mean nothing for one of ours.
    settings: settings.llm
      ? { ...settings, name: undefined }
      : { ...replySettings.parse(settings), ...sampling, device },
    figures: {
      model,
      mean,
      score: scoreName(spec),
      ...rest,
      ...pass,
      temperature,
      copies: copies(examples),
      seen,
      notes: read.notes,
    },
    examples: examples.flatMap((example) => Array<Example>(samples).fill(example)),
    items,
  });
  await subject.settle?.();
  return scoreResult(run);
}

/** A checkpoint may come from anyone, so its file can name a built-in score and never a command. */
const usageSchema = replySettings
  .pick({
    system: true,
    stop: true,
    maxTokens: true,
    arcPrompt: true,
    extract: true,
    thinking: true,
    thinkingTokens: true,
  })
  .extend({ score: z.enum(['exact', 'levenshtein']).optional() });

async function checkpointSubject({ model, adapter }: Settings, watcher: Watcher): Promise<Subject> {
  const { onDownload, onNote } = watcher;
  const checkpoint = await (adapter
    ? openAdapted(adapter, model, watcher)
    : Checkpoint.open({ id: model! }, onDownload));
  const usage = await optionalJson((checkpoint.adapted?.adapter ?? checkpoint).repository, USAGE_FILE);
  if (Object.keys(usage).length > 0)
    onNote?.(`Asking the model as its ${USAGE_FILE} says, unless a flag says otherwise.`);
  return {
    name: adapter && `${model ?? checkpoint.id} with ${adapter}`,
    defaults: parseSettings(usageSchema, usage),
    reply: engineReplies(checkpoint, watcher),
  };
}

async function winnerSubject(home: Home, name: string, watcher: Watcher): Promise<Subject> {
  const run = await Run.open<EvolvePlan>(home.store, name);
  if (run.header.kind !== 'evolve') throw new InputError(`The run ${name} did not evolve a model.`);
  const { winner } = await winnerOf(run);
  const { settings, score, examples } = run.plan;
  const lists = await Promise.all(
    [examples.train, examples.validation].map((list) => readList<Example>(home.store, list)),
  );
  const checkpoint = await pinnedBase(home, run.plan);
  const evolve = async (engine: Engine): Promise<void> =>
    (await Evaluator.open(home, run, { checkpoint, engine })).mean.at(winner);
  return {
    defaults: {
      ...replySettings.parse(settings),
      score: isBuiltIn(score) ? score.kind : undefined,
      scoreWeight: undefined,
    },
    score,
    seen: new Set(lists.flat().map(promptKey)),
    reply: engineReplies(checkpoint, watcher, evolvingSpecs(checkpoint.architecture, settings), evolve),
  };
}

function engineReplies(
  checkpoint: Checkpoint,
  watcher: Watcher,
  evolving?: TensorSpec[],
  evolve?: (engine: Engine) => Promise<void>,
): Subject['reply'] {
  return async (examples, settings, score, onReplies) => {
    const { id: model, architecture, tokenizer } = checkpoint;
    const { stop, memory, samples, temperature, seed } = settings;
    checkTemplate(checkpoint, examples);
    const questions = examples.map(questionMaker(checkpoint, examples, score, settings));
    for (const note of thinkingNotes(checkpoint, settings)) watcher.onNote?.(note);
    const demand = { model, architecture, evolving, memory, longest: sequenceLengths(checkpoint, questions).longest };
    const {
      device,
      gpus: [gpu],
    } = await placeModel(await chooseDevice(settings, { oneGpu: true }), demand, watcher);
    const engine = await Engine.open(checkpoint, limitsOn(demand, gpu), gpu);
    try {
      await evolve?.(engine);
      const replies = Array.from({ length: samples }, (): Reply[] => []);
      const page = Math.ceil(PAGE / samples);
      for (let first = 0; first < questions.length; first += page) {
        const requests = questions
          .slice(first, first + page)
          .map((question) => ({ ...promptOf(question), maxTokens: question.maxTokens, stop }));
        const seedOf = (sample: number, request: number): SeedPath => [seed, 'score', first + request, sample];
        const population = temperature ? { size: samples, sampling: { temperature, seedOf } } : UNPERTURBED;
        const generated = await generateReplies(engine, tokenizer, population, requests);
        for (const [sample, row] of generated.entries()) replies[sample].push(...row);
        onReplies(requests.length * samples);
      }
      return { replies, device };
    } finally {
      engine.close();
    }
  };
}

/**
 * Replies are recorded as they arrive, and until their score is saved a command that is run again buys only the missing ones.
 * After that it is a new measurement, since a server may have another model behind the same name.
 */
function hostedSubject({ store }: Home): Subject {
  let records: Records;
  const reply: Subject['reply'] = async (examples, settings, score, onReplies) => {
    const chat = parseSettings(chatSettings, { ...settings, model: settings.llm });
    // A server drops the stop string, and does not say that it met one. For a user's score the reply is cut here instead.
    const stop = settings.stop.length > 0 ? settings.stop : undefined;
    const asking = isBuiltIn(score) ? { stop } : { keepsThinking: true };
    const { samples, seed } = settings;
    // Seeds also keep a server's cache from giving one reply for all the samples.
    const seeds = samples > 1 || seed > 0 ? new Random(seed, 'score') : undefined;
    const requests = examples.flatMap((example) =>
      Array.from({ length: samples }, () => ({ ...promptOf(example), ...asking, seed: seeds?.int(2 ** 31) })),
    );
    const hash = createHash('sha256').update(JSON.stringify({ ...chat, concurrency: 0, timeout: 0 }));
    for (const request of requests) hash.update(JSON.stringify(request));
    const attempts = new Records(store, `scores/${hash.digest('hex')}`);
    let attempt = 0;
    while (await attempts.at(numbered(attempt)).find('done')) attempt++;
    records = attempts.at(numbered(attempt));

    const ask = recorded(new ServerChat(chat), records);
    const asked = requests.map((request, index) => ask(numbered(index), request).finally(() => onReplies(1)));
    const replies = (await allFinished(asked)).map(({ text, cutOff }, index): Reply => {
      const written = afterOpening(examples[Math.floor(index / samples)], text);
      if (isBuiltIn(score)) return { text: written, cutOff };
      const { before, through, hasStopped } = splitAtStop(written, settings.stop);
      return { text: withoutThinking(before), whole: through, cutOff: cutOff && !hasStopped };
    });
    const ofSample = (sample: number): Reply[] => examples.map((_, index) => replies[index * samples + sample]);
    return { replies: Array.from({ length: samples }, (_, sample) => ofSample(sample)) };
  };
  return { defaults: {}, reply, settle: () => records.create('done', true) };
}
