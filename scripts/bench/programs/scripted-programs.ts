// A task, and a chat server on loopback that answers every call with a new program for it.
import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { Random } from '../../../lib/random.js';

export interface Script {
  /** The least and the most that a reply takes. Every tool meets the same times in the same order. */
  replySeconds?: [number, number];
  /** What the program of that number does before it returns. */
  body?: (number: number) => string;
}

export function programOf(number: number, body = 'pass'): string {
  return `# EVOLVE-BLOCK-START\ndef run():\n    ${body}\n    return ${number}\n# EVOLVE-BLOCK-END\n`;
}

/** Scores are scattered, so that a new best grows rarer as it does in a search. */
export function evaluatorOf(cpuSeconds: number): string {
  return `import json, os, random, runpy, sys
sys.path.insert(0, os.path.dirname(os.path.abspath(__file__)))
import start

def evaluate(path):
    number = runpy.run_path(path)['run']()
    start.work(${cpuSeconds})
    return {'combined_score': random.Random(number).random() if number else 0.0}

if __name__ == '__main__':
    print(json.dumps({'score': evaluate('initial_program.py')['combined_score']}))
`;
}

/** `start.py`, which the evaluator imports. It keeps a core busy for so long when it is imported, and when it is run as a build. */
export function startOf(importSeconds: number, buildSeconds: number): string {
  return `import time

def work(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        pass

work(${buildSeconds} if __name__ == '__main__' else ${importSeconds})
`;
}

export class ScriptedPrograms {
  /** How many programs have been given out. */
  replies = 0;
  firstCallAt?: number;
  /** How many calls were left waiting. */
  unanswered = 0;
  /** Calls that come after so many replies are left waiting. */
  stopAfter = Infinity;
  private readonly server: Server;
  private readonly repliedAt: number[] = [];
  private busyMilliseconds = 0;

  constructor({ replySeconds: [least, most] = [0, 0], body }: Script) {
    const random = new Random('reply times');
    this.server = createServer(async (request, response) => {
      const began = performance.now();
      this.firstCallAt ??= began;
      await once(request.resume(), 'end');
      await sleep(1000 * (least + (most - least) * random.next()));
      if (this.replies >= this.stopAfter) return void this.unanswered++;
      const number = ++this.replies;
      const content = `Idea: Number ${number}: return it.\nDescription: It returns ${number}.\n\`\`\`python\n${programOf(number, body?.(number))}\`\`\``;
      const message = { role: 'assistant', content };
      const usage = { prompt_tokens: 100, completion_tokens: 20, total_tokens: 120 };
      response.setHeader('content-type', 'application/json');
      response.end(JSON.stringify({ choices: [{ index: 0, message, finish_reason: 'stop' }], usage }));
      this.repliedAt.push(performance.now());
      this.busyMilliseconds += performance.now() - began;
    });
  }

  /** The mean number of calls in flight, from the first call to the last reply. */
  get meanInFlight(): number {
    return this.busyMilliseconds / (this.repliedAt.at(-1)! - this.firstCallAt!);
  }

  /** Replies a minute once a tenth of them have been given, which leaves out the costs of starting and ending. */
  get steadyRate(): number {
    const later = this.repliedAt.slice(Math.floor(this.repliedAt.length / 10));
    return (60_000 * (later.length - 1)) / (later.at(-1)! - later[0]);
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
