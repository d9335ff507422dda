// Prompts for small models, which follow no format and read slowly. Each part of a reply is a short call of its own,
// begun for the model and ended by a stop string.
//
// In one generation of SmolLM2-360M-Instruct with --refiner-calls 0, 30 of 32 proposals were valid on E. coli growth,
// and 7 of 8 on examples/pendulum.csv. The other three had poles.
import { fenced } from '../../chat/fences.js';
import type { ChatRequest } from '../../chat/model.js';
import { allFinished } from '../../promises.js';
import { clipped } from '../../strings.js';
import { draftOf, type Draft } from '../evaluator.js';
import type { Operator } from '../operators.js';
import type { Problem } from '../problem.js';
import type { CoevoSettings } from '../settings.js';
import type { Exchange } from '../usage.js';
import type { Brief, Writer } from './writer.js';

/** What is asked, and the ways in which the answer is begun. */
const AIMS: Record<Operator, { ask: string; openings: string[] }> = {
  initial: { ask: 'Suggest a solution.', openings: ['Use', 'Try'] },
  'positive-crossover': { ask: 'Combine these two.', openings: ['Combine', 'Keep'] },
  'negative-crossover': { ask: 'Suggest something unlike both.', openings: ['Instead, use', 'Instead, try'] },
  'positive-mutation': { ask: 'Suggest a small change.', openings: ['Add', 'Replace'] },
  'negative-mutation': { ask: 'Suggest something very different.', openings: ['Instead, use', 'Instead, try'] },
};

/** A small model rambles, so each part is cut off at about its usual length. */
const SENTENCE = { stop: ['\n', '. ', ', '], maxTokens: 20 };
const LINE = { stop: ['\n', '```'], maxTokens: 64 };
/** In characters. A line's tokens come to less, unless a server ignores the cap. */
const LONGEST_LINE = 500;
/** The least room for code of many lines, which holds a short function. */
const BLOCK_TOKENS = 400;
/** In characters. A small model reads slowly, so what it is shown of earlier work is cut short. */
const [MAX_NAME, MAX_HINT, MAX_EXAMPLE] = [40, 160, 300];

export function guidedWriter<S>(problem: Problem<S>, { representations }: CoevoSettings): Writer<S> {
  const { task, brief: shortTask = task, format, language, openings = [], linePattern, long } = problem.describe();

  /** The lines of code that a model would write itself. */
  const given = new Set(openings.flatMap((opening) => opening.split('\n').slice(0, -1)));
  const gist = (code: string): string =>
    long
      ? `\n${fenced(long.excerpt(code), language)}`
      : code
          .split('\n')
          .filter((line) => line.trim() && !given.has(line))
          .join('\n')
          .trim();

  // Shown its own mistake, a small model repeats it.
  const examples = ({ parents, previous }: Brief<S>): string[] =>
    (previous?.outcome.ok ? [previous.outcome.candidate] : parents).map(({ code }) => `Earlier: ${gist(code)}`);

  const hints = ({ inspiration }: Brief<S>): string[] =>
    inspiration.map(({ definition }) => `Hint: ${clipped(definition, MAX_HINT)}`);

  const steering = ({ advice }: Brief<S>): string[] => advice.map((text) => `Advice: ${text}`);

  const context = ({ parents, previous }: Brief<S>): (string | undefined)[] => {
    if (!previous) {
      return parents.flatMap(({ prose, latex }) => [prose && `Its idea: ${prose}`, latex && `$${latex}$`]);
    }
    const { thoughts, outcome } = previous;
    // Given more than a sentence, a small model talks about the figures in it.
    const [verdict] = (outcome.ok ? outcome.candidate.feedback : outcome.reason).split(/\n|(?<=\.) /);
    return [...thoughts.map((thought) => `Its idea: ${thought}`), `Result: ${clipped(verdict, MAX_HINT)}`];
  };

  /** A small model often adds to a line until the token cap stops it. A cut after `from` may still stand. */
  const longestReadable = (code: string, from: number): Draft<S> => {
    for (let end = code.lastIndexOf(' ', from + LONGEST_LINE); end > from; end = code.lastIndexOf(' ', end - 1)) {
      const draft = draftOf(problem, code.slice(0, end));
      if (draft.parsed.ok) return draft;
    }
    return { code, parsed: { ok: false, reason: 'The code was too long.' } };
  };

  return {
    async think(exchange, brief, count) {
      const aim = AIMS[brief.previous ? 'positive-mutation' : brief.operator];
      const lines = [
        ...examples(brief),
        ...context(brief),
        ...hints(brief),
        ...steering(brief),
        `${aim.ask} Answer in one sentence.`,
      ];
      const thoughts = Array.from({ length: count }, (_, index) => {
        const opening = exchange.random('opening', index).pick(aim.openings);
        return sentence(exchange, `think-${index}`, prompt(shortTask, lines), opening);
      });
      return (await allFinished(thoughts)).filter(Boolean);
    },

    async solve(exchange, brief, thoughts) {
      const fence = `\`\`\`${language}\n`;
      // A token carries the space before it, so a space at the end would leave the model nothing natural to write.
      const begun = openings.length > 0 ? exchange.random('code').pick(openings).replace(/ +$/, '') : '';
      const advice = thoughts.length > 0 ? thoughts.map((thought) => `Idea: ${thought}`) : hints(brief);
      const ask = thoughts.length > 0 ? '' : AIMS[brief.operator].ask;
      const shown = examples(brief);
      // A token of code is about three characters, so this leaves room for the code to grow by half.
      const maxTokens = Math.max(BLOCK_TOKENS, ...shown.map(({ length }) => Math.ceil(length / 2)));
      const { text, cutOff } = await exchange.askForCode('solve', {
        ...prompt(shortTask, [
          begun || long ? '' : format,
          ...shown,
          ...advice,
          ...steering(brief),
          ask,
          'Write the new code.',
        ]),
        ...(begun ? { ...LINE, pattern: linePattern } : { stop: ['```', ...(long?.stop ?? [])], maxTokens }),
        opening: fence + (long?.firstLine ?? begun),
      });
      const code = text.slice(fence.length).trimEnd();
      // Only a single line is cut back: a part of a longer program would be another program.
      const draft = cutOff ? longestReadable(code, begun.length || code.length) : draftOf(problem, code);
      if (representations.includes('prose')) draft.prose = thoughts.join(' ') || undefined;
      if (representations.includes('latex') && draft.parsed.ok) {
        const request = prompt('You write LaTeX.', [gist(draft.code), 'Write this as a formula.']);
        const reply = await exchange.ask('latex', { ...request, ...LINE, stop: ['$', '\n'], opening: '$$' });
        draft.latex = reply.text.slice(2).trim() || undefined;
      }
      return draft;
    },

    async summarise(exchange, { before, after }) {
      const change = [`Old: ${gist(before.code)}`, `New: ${gist(after.code)}`, 'What does the new one do differently?'];
      const opening = 'The new one uses';
      const said = await sentence(exchange, 'summarise', prompt('You compare code.', change), opening);
      if (!said) return undefined;
      const definition = `Use${said.slice(opening.length)}`;
      const request = prompt('You name ideas.', [definition, 'Give this idea a short name.']);
      const { text } = await exchange.ask('name', { ...request, opening: '"', stop: ['"', '\n'], maxTokens: 8 });
      const name = text.slice(1).trim() || clipped(definition, MAX_NAME);
      return { name, definition, description: `It led to: ${clipped(gist(after.code), MAX_EXAMPLE)}` };
    },
  };
}

/** With no system message of ours, a chat template would add a longer one of its own. */
function prompt(system: string, lines: (string | undefined)[]): ChatRequest {
  return {
    messages: [
      { role: 'system', content: system },
      { role: 'user', content: lines.filter(Boolean).join('\n') },
    ],
  };
}

/** Empty if the model adds nothing to the opening. */
async function sentence(exchange: Exchange, part: string, request: ChatRequest, opening: string): Promise<string> {
  const { text } = await exchange.ask(part, { ...request, ...SENTENCE, opening });
  return /[\p{L}\p{N}]/u.test(text.slice(opening.length)) ? text.trim().replace(/[.:,]?$/, '.') : '';
}
