// Asks a strong model for a solution, and reads its reply.
import { fenced } from '../../chat/fences.js';
import type { ChatRequest } from '../../chat/model.js';
import { paragraphs } from '../../strings.js';
import { applyEdits, EDIT_FORM, firstEditAt } from './edits.js';
import { draftOf, type Draft } from '../evaluator.js';
import type { Problem } from '../problem.js';
import { readSolution } from './replies.js';
import type { CoevoSettings } from '../settings.js';
import type { Exchange } from '../usage.js';
import type { Brief } from './writer.js';

/** In characters: twice the longest program that a search takes. */
const MAX_REPLY = 2 ** 19;
const CUT_OFF = 'The reply reached its token limit before the code was complete. Be briefer.';

export interface SolutionReader<Solution> {
  /** How to write the code, which follows a reply's labelled lines. It is the same on every call. */
  codeForm: string;
  /** Sends the request, and reads the reply. */
  ask(exchange: Exchange, request: ChatRequest, brief: Brief<Solution>): Promise<Draft<Solution>>;
}

export function solutionReader<S>(problem: Problem<S>, { representations }: CoevoSettings): SolutionReader<S> {
  const { language, long } = problem.describe();
  const [hasProse, hasLatex] = [representations.includes('prose'), representations.includes('latex')];

  /** Edits are tried first on the code that the prompt names, and then on the rest that it shows. */
  const edited = ({ parents, previous }: Brief<S>, reply: string): Draft<S> => {
    const last = previous?.outcome.ok ? previous.outcome.candidate.code : previous?.code;
    const bases = [...(last ? [last] : []), ...parents.map(({ code }) => code)];
    const results = (bases.length > 0 ? bases : ['']).map((base) => applyEdits(base, reply));
    const result = results.find(({ ok }) => ok) ?? results[0];
    return result.ok ? draftOf(problem, result.solution) : { code: '', parsed: result };
  };

  const written = (codes: string[]): Draft<S> => {
    if (codes.length === 0) return refused(CUT_OFF);
    if (!codes[0]) return refused('The reply held no code.');
    // Almost any text can be read as long code, so a later block would be taken for the answer.
    const drafts = codes.slice(0, long ? 1 : undefined).map((code) => draftOf(problem, code));
    return drafts.find(({ parsed }) => parsed.ok) ?? drafts[0];
  };

  return {
    codeForm: paragraphs(
      `Code:\n${fenced('the code, in the form given above', language)}`,
      long &&
        'Where little changes, give one or more edits in place of that block. ' +
          `They apply to your last attempt if one is shown, and else to the first parent:\n${EDIT_FORM}`,
    ),

    async ask(exchange, request, brief) {
      const { text, cutOff, filtered } = await exchange.ask('solve', request);
      if (filtered) return refused("The server's content filter withheld the reply.");
      if (text.length > MAX_REPLY) return refused('The reply is too long. Be briefer.');
      const editAt = long ? firstEditAt(text) : -1;
      const { codes, ...labelled } = readSolution(editAt < 0 ? text : text.slice(0, editAt), cutOff, language);
      // Edits that were cut short would give a part of the change.
      const draft = editAt < 0 ? written(codes) : cutOff ? written([]) : edited(brief, text);
      const { prose, latex, ...others } = labelled;
      return { ...draft, ...others, ...(hasProse && { prose }), ...(hasLatex && { latex }) };
    },
  };
}

function refused<S>(reason: string): Draft<S> {
  return { code: '', parsed: { ok: false, reason } };
}
