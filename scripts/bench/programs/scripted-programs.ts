// A task, and a chat server on loopback that answers every call with a new program for it.
import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';

export interface Script {
  /** How long a reply takes. */
  replySeconds?: number;
  /** What the program of that number does before it returns. */
  body?: (number: number) => string;
}

export function programOf(number: number, body = 'pass'): string {
  return `# EVOLVE-BLOCK-START\ndef run():\n    ${body}\n    return ${number}\n# EVOLVE-BLOCK-END\n`;
}

/** Scores are scattered, so that a new best grows rarer as it does in a search. */
export function evaluatorOf(cpuSeconds: number): string {
  return `import random, runpy, time

def evaluate(path):
    number = runpy.run_path(path)['run']()
    end = time.thread_time() + ${cpuSeconds}
    while time.thread_time() < end:
        pass
    return {'combined_score': random.Random(number).random() if number else 0.0}
`;
}

export class ScriptedPrograms {
  /** How many programs have been given out. */
  replies = 0;
  firstCallAt?: number;
  /** Calls that come after so many replies are left waiting. */
  stopAfter = Infinity;
  private readonly server: Server;

  constructor({ replySeconds = 0, body }: Script) {
    this.server = createServer(async (request, response) => {
      this.firstCallAt ??= performance.now();
      await once(request.resume(), 'end');
      await sleep(1000 * replySeconds);
      if (this.replies >= this.stopAfter) return;
      const number = ++this.replies;
      const message = { role: 'assistant', content: `\`\`\`python\n${programOf(number, body?.(number))}\`\`\`` };
      const usage = { prompt_tokens: 100, completion_tokens: 20, total_tokens: 120 };
      response.setHeader('content-type', 'application/json');
      response.end(JSON.stringify({ choices: [{ index: 0, message, finish_reason: 'stop' }], usage }));
    });
  }

  /** Gives the base URL. */
  async listen(): Promise<string> {
    await once(this.server.listen(0, '127.0.0.1'), 'listening');
    return `http://127.0.0.1:${(this.server.address() as AddressInfo).port}/v1`;
  }

  close(): void {
    this.server.close().closeAllConnections();
  }
}
