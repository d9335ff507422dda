// Runs each command as warm as is sound. A way that fails gives place to a colder one, and the last is a sandbox of its own.
import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { debuglog } from 'node:util';
import { messageOf } from '../../errors.js';
import type { Order } from '../launch.js';
import type { Outcome } from '../outcome.js';
import { runCold } from '../supervision.js';
import { scriptIn } from './script.js';
import { WarmSandbox, type Depth } from './warm-sandbox.js';

/** A script with this file beside it says for itself what its parents load. */
const HOOKS = 'skerry_parents.py';
/** Enough for a task's stages. Each takes memory, and a socket that appears in a granted folder calls for a new one. */
const MOST_PER_OWNER = 8;

const debug = debuglog('skerry');
/** By owner, and then by all that must be the same for two commands to share a parent. */
const owners = new Map<string, Map<string, Warmth>>();

export function runWarm(owner: string, order: Order, parallel: number): Promise<Outcome> {
  return warmthFor(owner, order, parallel)?.run(order) ?? runCold(order);
}

export async function warmUp(owner: string, order: Order, parallel: number): Promise<void> {
  warmthFor(owner, order, parallel);
}

function warmthFor(owner: string, order: Order, parallel: number): Warmth | undefined {
  const command = scriptIn(order.command)?.slice(0, 2);
  const key = JSON.stringify({
    ...order,
    command,
    files: {},
    notExecutable: [],
    keep: '',
    limits: { ...order.limits, evalTimeout: 0 },
  });
  const known = owners.get(owner) ?? new Map<string, Warmth>();
  owners.set(owner, known);
  if (!known.has(key) && known.size < MOST_PER_OWNER) known.set(key, new Warmth(order, parallel));
  return known.get(key);
}

/** Ends the owner's warm sandboxes. A command that is still running in one is run again, cold. */
export async function release(owner: string): Promise<void> {
  const known = [...(owners.get(owner)?.values() ?? [])];
  owners.delete(owner);
  await Promise.all(known.map((warmth) => warmth.close()));
}

function depthsFor({ command, task }: Order): Depth[] {
  const script = scriptIn(command)?.[1];
  if (!script || !task) return ['nothing'];
  return existsSync(join(task, dirname(script), HOOKS))
    ? ['evaluator', 'libraries', 'nothing']
    : ['libraries', 'nothing'];
}

class Warmth {
  private depths: Depth[];
  private current: Promise<WarmSandbox | undefined>;

  constructor(
    private readonly first: Order,
    private readonly parallel: number,
  ) {
    this.depths = depthsFor(first);
    this.current = this.openNext();
  }

  async run(order: Order): Promise<Outcome> {
    const opening = this.current;
    const warm = await opening;
    if (!warm) return runCold(order);
    try {
      return await warm.run(order);
    } catch (error) {
      debug('a warm evaluation is made again, cold: %s', messageOf(error));
      // A candidate can wreck its own cell, which says nothing of the next one.
      const isBroken = warm.isClosed || !warm.hasServed;
      if (isBroken && this.current === opening) this.current = warm.close().then(() => this.openNext());
      return runCold(order);
    }
  }

  async close(): Promise<void> {
    this.depths = [];
    await (await this.current)?.close();
  }

  private async openNext(): Promise<WarmSandbox | undefined> {
    for (let depth; (depth = this.depths.shift());) {
      try {
        return await WarmSandbox.open(this.first, depth, this.parallel);
      } catch (error) {
        debug('no warm parent that loads %s: %s', depth, messageOf(error));
      }
    }
    return undefined;
  }
}
