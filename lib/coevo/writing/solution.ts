// Asks a strong model for a solution, reads its reply, and has a reply that cannot be used repaired.
import { fenced } from '../../chat/fences.js';
import type { ChatReply, ChatRequest } from '../../chat/model.js';
import { messageOf } from '../../errors.js';
import { clipped, paragraphs } from '../../strings.js';
import { draftOf, type Draft } from '../evaluator.js';
import { CUT_OFF, MOST_READINGS, type Problem, type Readings } from '../problem.js';
import { readSolution, withoutJson } from './replies.js';
import type { CoevoSettings } from '../settings.js';
import type { Exchange } from '../usage.js';
import type { Brief } from './writer.js';

/** In characters: twice the longest program that a search takes. */
const MAX_REPLY = 2 ** 19;
/** In characters. A fault quotes a few lines of up to three files. */
const MAX_FAULT = 8000;

export interface SolutionReader<Solution> {
  /** How to write the code, which follows a reply's labelled lines. It is the same on every call. */
  codeForm: string;
  /** Sends the request, and reads the reply. */
  ask(exchange: Exchange, request: ChatRequest, brief: Brief<Solution>): Promise<Draft<Solution>>;
}

export function solutionReader<S>(problem: Problem<S>, { representations, repair }: CoevoSettings): SolutionReader<S> {
  const { language, codeForm = fenced('the code, in the form given above', language) } = problem.describe();
  const [hasProse, hasLatex] = [representations.includes('prose'), representations.includes('latex')];

  /** For a problem whose solution is one block. The likeliest that parses counts, and so do its rivals. */
  const inBlocks = ({ text, cutOff }: ChatReply): Readings<S> => {
    const { codes, rivals } = readSolution(text, cutOff, language);
    if (!codes[0]) return unread(codes.length === 0 ? CUT_OFF : 'The reply held no code.', text);
    const drafts = codes.map((code) => draftOf(problem, code));
    const valid = drafts.flatMap(({ code, parsed }) => (parsed.ok ? [{ code, solution: parsed.solution }] : []));
    const identities = valid.map(({ solution }) => problem.identify(solution));
    const solutions = valid.filter(
      ({ code }, at) => at === 0 || (rivals.includes(code) && identities.indexOf(identities[at]) === at),
    );
    const [{ code, parsed }] = drafts;
    return { solutions, words: text, ...(!parsed.ok && valid.length === 0 && { fault: { ...parsed, code } }) };
  };

  /** Never throws. A reply is recorded, so one that made a reader throw would stop the run again on every resume. */
  const read = (reply: ChatReply, shown: S[]): Readings<S> => {
    if (reply.filtered) return unread("The server's content filter withheld the reply.");
    if (reply.text.length > MAX_REPLY) return unread('The reply is too long. Be briefer.');
    try {
      if (!problem.read) return inBlocks(reply);
      const text = withoutJson(reply.text, language);
      const readings = problem.read({ text, cutOff: reply.cutOff }, shown);
      return text === reply.text ? readings : { ...readings, words: reply.text };
    } catch (error) {
      return unread(`The code could not be read: ${messageOf(error)}`);
    }
  };

  const shownIn = ({ parents, previous }: Brief<S>): S[] => {
    const earlier = parents.map(({ solution }) => solution);
    if (previous?.outcome.ok) return [previous.outcome.candidate.solution, ...earlier];
    const last = previous?.code && problem.read ? draftOf(problem, previous.code).parsed : undefined;
    return last?.ok ? [last.solution, ...earlier] : earlier;
  };

  return {
    codeForm: `Code:\n${codeForm}`,

    async ask(exchange, request, brief) {
      const reply = await exchange.askForCode('solve', request);
      const shown = shownIn(brief);
      const first = read(reply, shown);
      const { idea, prose, latex } = readSolution(first.words, reply.cutOff, language);
      const words = { idea, ...(hasProse && { prose }), ...(hasLatex && { latex }) };
      // A second call would be cut off or withheld as this one was.
      const canHelp = !reply.cutOff && !reply.filtered && reply.text.trim() !== '' && reply.text.length <= MAX_REPLY;
      if (!first.fault || !repair || !canHelp) return { ...draftFrom(first), ...words };

      // A repair may also be written as a change to the broken code.
      const bases = [...shown, ...first.solutions.map(({ solution }) => solution)];
      const second = read(await exchange.askForCode('repair', repairOf(request, reply, first.fault.reason)), bases);
      if (!second.fault) return { ...draftFrom(second), ...words, isRepaired: true };
      return { ...draftFrom(second.solutions.length > 0 ? second : first), ...words };
    },
  };
}

/** It begins with the same messages, which the server's cache still holds. */
function repairOf(request: ChatRequest, { text }: ChatReply, fault: string): ChatRequest {
  const content = paragraphs(
    `That reply could not be used, so nothing has changed. ${clipped(fault, MAX_FAULT)}`,
    'Give all of its code again, with this fault mended. Reply with the code alone.',
  );
  return {
    ...request,
    isOptional: true,
    messages: [...request.messages, { role: 'assistant', content: text }, { role: 'user', content }],
  };
}

function draftFrom<S>({ solutions, fault }: Readings<S>): Draft<S> {
  if (solutions.length === 0) {
    const { code = '', ...parsed } = fault!;
    return { code, parsed };
  }
  const [{ code, solution }, ...others] = solutions.slice(0, MOST_READINGS);
  return {
    code,
    parsed: { ok: true, solution },
    ...(others.length > 0 && { others: others.map((other) => other.solution) }),
  };
}

function unread<S>(reason: string, words = ''): Readings<S> {
  return { solutions: [], fault: { ok: false, reason }, words };
}
