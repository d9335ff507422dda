// A scripted chat server that can be told to fail. Its reply depends on the request alone.
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { Random } from '../../lib/random.js';
import { listen } from '../../lib/network/loopback.js';

export interface Request {
  /** Tells this call from all others of its run. */
  seed: number;
  messages: { content: string }[];
}

const refuse = (status: number, retryAfter?: number) => (response: ServerResponse) =>
  response
    .writeHead(status, retryAfter === undefined ? {} : { 'retry-after': `${retryAfter}` })
    .end(JSON.stringify({ error: { message: 'Try again later.' } }));

export const FAILURES = {
  500: refuse(500),
  429: refuse(429, 1),
  /** With no pause between tries, so that they are soon used up. */
  down: refuse(503, 0),
  hang: () => undefined,
  /** A gateway has sent its 200 before the model behind it failed. */
  'error inside a 200': (response: ServerResponse) =>
    response
      .writeHead(200, { 'content-type': 'application/json' })
      .end(JSON.stringify({ choices: [{ message: { content: 'Code:' }, finish_reason: 'error' }] })),
  cut: (response: ServerResponse) =>
    response.writeHead(200, { 'content-length': 500 }).write('{"choices":[{"mess', () => response.destroy()),
};

const TERMS = ['x', 'x ** 2', 'x ** 3', 'np.sin(x)', 'np.exp(x)', 'np.log(x)', '1 / x'];

/** Of first replies, so that faults meet repairs too. */
const UNUSABLE_SHARE = 0.2;

export class ChatServer {
  /** How the next so many calls go wrong. */
  failing?: { how: keyof typeof FAILURES; calls: number };
  /** After so many more calls, the rest wait until this is unset. */
  holding?: { calls: number };
  /** The calls that were answered in full. */
  readonly answered: number[] = [];
  private readonly server = createServer((request, response) => this.answer(request, response).catch(() => undefined));

  constructor(private readonly onCall: (request: Request) => void) {}

  /** Gives the port. */
  async open(): Promise<number> {
    return listen(this.server);
  }

  close(): void {
    this.server.close().closeAllConnections();
  }

  private async answer(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const request = (await json(incoming)) as Request;
    this.onCall(request);
    if (this.failing && this.failing.calls-- > 0) return void FAILURES[this.failing.how](response);
    if (this.holding && this.holding.calls-- <= 0) while (this.holding) await sleep(20);
    const random = new Random(request.seed);
    // So that replies come in another order than their calls.
    await sleep(random.int(150));
    if (response.destroyed) return;
    this.answered.push(request.seed);
    const choices = [{ message: { content: replyTo(request, random) }, finish_reason: 'stop' }];
    response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify({ choices }));
  }
}

function replyTo({ messages }: Request, random: Random): string {
  const prompt = messages.at(-1)!.content;
  const [first, second] = random.shuffled(TERMS);
  if (prompt.includes('numbered list')) return `1. Use ${first}\n2. Use ${second}`;
  if (prompt.includes('Definition:')) return `Name: ${first}\nDefinition: Use ${first}.\nDescription: It scored well.`;
  if (messages.length === 2 && random.next() < UNUSABLE_SHARE) return 'Description: A try with no code.';
  const code = messages[0].content.includes('def equation')
    ? `def equation(x, params):\n    return params[0] * ${first} + params[1] * ${second}`
    : `export default ${random.int(1000)};`;
  return `Idea: ${first}: Use ${first}.\nDescription: Another try.\nFormula: $$y$$\nCode:\n\`\`\`\n${code}\n\`\`\``;
}
