// Tasks of real text with answers at hand, most of them made from the corpora of NLTK's data. Each names its source.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { InputError } from '../../../lib/errors.js';
import { Random } from '../../../lib/random.js';
import type { Answered, Task } from './task.js';

/** As many as banking has to train on. */
const TRAIN = 480;
const TEST = 240;
/** Longer texts are left out, since each costs as much as several of the usual length. */
const MOST_WORDS = 36;
/** About as many worked examples as a user would paste into a prompt. */
const SHOTS = 8;

function corpus(nltk: string, name: string, file: string, encoding: BufferEncoding = 'utf8'): string {
  return read(join(nltk, 'corpora', name, file), `Give --nltk the folder nltk_data, with ${name} unzipped.`, encoding);
}

function read(path: string, wayOut: string, encoding: BufferEncoding = 'utf8'): string {
  try {
    return readFileSync(path, encoding);
  } catch {
    throw new InputError(`Cannot read ${path}. ${wayOut}`);
  }
}

const linesOf = (text: string): string[] => text.trim().split('\n');

/** Joins the punctuation that a corpus split from its words. */
function detokenized(text: string): string {
  return text.replace(/ ([,.?!;:%]|n't|'\w*)(?= |$)/g, '$1').replace(/`` | ?''/g, '"');
}

/** The worked examples are training examples, with each answer as near to equally often as can be. */
function withShots(train: Answered[], test: Answered[]): Task {
  const turn = (row: Answered): number => train.filter(({ answer }) => answer === row.answer).indexOf(row);
  const ranked = train.map((row) => ({ row, turn: turn(row) })).sort((a, b) => a.turn - b.turn);
  return { train, test, shots: ranked.slice(0, SHOTS).map(({ row }) => row) };
}

/** Draws as many texts from each group, and no text twice. */
function split(question: string, groups: [text: string, answer: string][][]): Task {
  const random = new Random('post-training', question);
  const seen = new Set<string>();
  const isNew = (text: string): boolean => seen.size < seen.add(text.toLowerCase()).size;
  const drawn = groups.map((group) => {
    const usable = random.shuffled(group).filter(([text]) => text.split(' ').length <= MOST_WORDS && isNew(text));
    if (usable.length * groups.length < TRAIN + TEST) {
      throw new InputError(`Only ${usable.length} texts suit "${question}". Check that the corpus is whole.`);
    }
    return usable.map(([text, answer]): Answered => ({ prompt: `${text}\n${question}`, answer }));
  });
  const part = (from: number, to: number): Answered[] =>
    random.shuffled(drawn.flatMap((rows) => rows.slice(from / groups.length, to / groups.length)));
  return withShots(part(0, TRAIN), part(TRAIN, TRAIN + TEST));
}

/** Six intents of customers' questions from BANKING77 (Casanueva et al., 2020). */
export function banking(data: string): Task {
  const part = (name: string): Answered[] =>
    linesOf(read(join(data, 'banking', `${name}.jsonl`), 'Give --data a folder that holds it.')).map((line) =>
      JSON.parse(line),
    );
  return withShots(part('train'), part('test'));
}

/** TREC's question types (Li and Roth, 2002), less the rare type of abbreviations. */
export function questions(nltk: string): Task {
  const labels = { HUM: 'person', LOC: 'place', NUM: 'number', ENTY: 'thing', DESC: 'description' };
  const lines = linesOf(corpus(nltk, 'qc', 'train.txt', 'latin1'));
  return split(
    'Does this question ask for a person, place, number, thing or description?',
    Object.entries(labels).map(([type, label]) =>
      lines.filter((line) => line.startsWith(type)).map((line) => [detokenized(line.replace(/^\S+ /, '')), label]),
    ),
  );
}

/** Sentences of newswire that name a person, from NIST's 1999 IE-ER evaluation. */
export function people(nltk: string): Task {
  const files = ['APW_19980314', 'APW_19980424', 'APW_19980429', 'NYT_19980315', 'NYT_19980403', 'NYT_19980407'];
  const sentences = files
    .flatMap((file) => [...corpus(nltk, 'ieer', file).matchAll(/<TEXT>(.*?)<\/TEXT>/gs)])
    .flatMap(([, story]) => story.split(/\n\t|(?<=[a-z>]{4}[.?!](?:'')?)\s+(?=[A-Z`<])/))
    .map((sentence) => sentence.replace(/\s+/g, ' ').trim());
  const plain = (text: string): string => text.replace(/<[^>]*>/g, '').replace(/``|''/g, '"');
  return split('Copy the name of the first person in this text, and write nothing else.', [
    sentences.flatMap((sentence): [string, string][] => {
      const name = /"PERSON"[^>]*>(.*?)<e_enamex>/.exec(sentence)?.[1];
      return name ? [[plain(sentence), plain(name)]] : [];
    }),
  ]);
}

/** NLTK's Twitter samples. They were labelled by their emoticons, so those are taken out, as are handles and links. */
export function tweets(nltk: string): Task {
  const plain = (text: string): string =>
    text
      .replace(/&amp;/g, 'and')
      .replace(/https?:\S+|@\w+|&\w+;|[:;=] ?-?[()DPp]+(?![a-z])|\([-:]+|[()]|[^ -~]/g, ' ')
      .replace(/\s+/g, ' ')
      .trim();
  // What is left of a shorter one seldom shows a mood.
  const FEWEST_WORDS = 5;
  return split(
    'Is the mood of this tweet positive or negative?',
    ['positive', 'negative'].map((label) =>
      linesOf(corpus(nltk, 'twitter_samples', `${label}_tweets.json`))
        .map((line): [string, string] => [plain(JSON.parse(line).text), label])
        .filter(([text]) => text.split(' ').length >= FEWEST_WORDS),
    ),
  );
}

/** Sentences with one verb group, from the chunking task of CoNLL-2000 (Tjong Kim Sang and Buchholz). */
export function verbs(nltk: string): Task {
  const sentences = corpus(nltk, 'conll2000', 'train.txt').trim().split('\n\n');
  return split('Copy the verb of this sentence, with its auxiliaries, and write nothing else.', [
    sentences.flatMap((sentence): [string, string][] => {
      const tokens = linesOf(sentence).map((line) => line.split(' '));
      const group = tokens.filter(([, , chunk]) => chunk.endsWith('-VP'));
      const isOne = group.filter(([, , chunk]) => chunk === 'B-VP').length === 1;
      const isPlain = group.every(([word, tag]) => /^[a-z]+$/.test(word) && /^(VB|MD)/.test(tag));
      const text = (part: string[][]): string => detokenized(part.map(([word]) => word).join(' '));
      return isOne && isPlain && !/-[LR][RC]B-/.test(sentence) ? [[text(tokens), text(group)]] : [];
    }),
  ]);
}
