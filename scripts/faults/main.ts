// The fault suite.
//
// It drives the built command, strikes it with faults that the seed decides, and resumes a run whenever it stops. It
// needs Linux, and SKERRY_WEED for a bucket. The full disk is a tmpfs in a private mount namespace, which takes root,
// or else user namespaces and --kinds without improve. Any of these is a breach:
//
//   - A record, once seen, is lost or changed, or is seen half written.
//   - The chat server is asked for a reply that is in the store.
//   - A record or the result differs from an undisturbed run's, apart from times.
//   - A process is left when the command and the workers have ended.
//   - A command or worker crashes, stalls, stops for a fault that it should ride out, or fails to name a full disk.
//
// The time until work goes on runs from a fault's end to the next record. It depends on the machine's load, so it is
// reported and never asserted. docs/benchmarks.md has the result.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { loadavg, tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command, Option } from 'commander';
import { z } from 'zod';
import { Random } from '../../lib/random.js';
import { parseSettings } from '../../lib/settings.js';
import { sum } from '../../lib/statistics.js';
import { startSeaweed } from '../support/seaweed.js';
import { canMount, enterNamespace } from './disk.js';
import { FAULTS, type Fault } from './faults.js';
import { PLACES, Rig, type Place } from './rig.js';
import { SUBJECTS, type Kind } from './subjects.js';
import { runUndisturbed, tryRun, type Blow } from './trial.js';

const weed = process.env.SKERRY_WEED;

const choices = (flag: string, help: string, all: readonly string[], chosen = all): Option =>
  new Option(flag, help).choices(all).default(chosen);
const program = new Command('npm run faults --')
  .option('--seed <number>', 'decides the faults and their moments', Number, 0)
  .option('--faults <number>', 'at least so many must hit', Number, 100)
  .option('--per-run <number>', 'faults for each run', Number, 8)
  .option('--jobs <number>', 'runs at once', Number, 2)
  .option('--only <pattern>', 'only the faults whose names match')
  .addOption(choices('--kinds <kind...>', 'the searches', Object.keys(SUBJECTS)))
  .addOption(choices('--places <place...>', 'where runs are kept', PLACES, weed ? PLACES : ['local', 'folder']))
  .parse();
const { kinds, places, only = '', ...numbers } = program.opts<{ kinds: Kind[]; places: Place[]; only?: string }>();
const counts = z.object({ seed: z.int(), faults: z.int().min(1), perRun: z.int().min(1), jobs: z.int().min(1) });
const { seed, faults: wanted, perRun, jobs } = parseSettings(counts, numbers);
if (process.platform !== 'linux') program.error('The suite follows processes through /proc, so it needs Linux.');
if (places.includes('bucket') && !weed) program.error("A bucket needs SKERRY_WEED, the path of SeaweedFS's weed.");

await enterNamespace(kinds.includes('improve'));
if (!canMount()) console.log('No disk is filled: that takes root, or user namespaces and --kinds without improve.');
const suited = (kind: Kind, place: Place): Fault[] =>
  FAULTS.filter(({ name, suits }) => new RegExp(only).test(name) && suits(place, SUBJECTS[kind]));
const pairs = new Random(seed, 'pairs').shuffled(
  kinds.flatMap((kind) => places.filter((place) => suited(kind, place).length > 0).map((place) => ({ kind, place }))),
);
if (pairs.length === 0) program.error('No fault suits those kinds and places.');

for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(1));
const root = mkdtempSync(join(tmpdir(), 'skerry-faults-'));
const bucket = places.includes('bucket') ? await startSeaweed(weed!, join(root, 'bucket')) : undefined;
// Work goes on between the faults, and during some.
const generations = 2 * perRun + 1;
const twins = new Map<Kind, Promise<Rig>>();
const dealt = new Map<Fault, number>();
const trials: { rig: Rig; blows: Blow[] }[] = [];
let [begun, promised] = [0, 0];

/** The faults that have been dealt least, so that a short suite meets as many sorts as it can. */
function deal(deck: Fault[], random: Random): Fault[] {
  return Array.from({ length: perRun }, () => {
    const [fault] = random.shuffled(deck).sort((a, b) => (dealt.get(a) ?? 0) - (dealt.get(b) ?? 0));
    dealt.set(fault, (dealt.get(fault) ?? 0) + 1);
    return fault;
  });
}

async function nextTrial(): Promise<void> {
  const number = ++begun;
  const { kind, place } = pairs[number % pairs.length];
  const random = new Random(seed, 'trial', number);
  const faults = deal(suited(kind, place), random);
  promised += faults.length;
  if (!twins.has(kind))
    twins.set(kind, runUndisturbed(new Rig(SUBJECTS[kind], generations, 'local', join(root, kind))));
  const folder = join(root, `trial-${number}`);
  const rig = new Rig(SUBJECTS[kind], generations, place, folder, place === 'bucket' ? bucket : undefined);
  const blows = await tryRun(rig, faults, random, twins.get(kind)!);
  trials.push({ rig, blows });
  const { breaches } = rig.ledger;
  // Another run makes up for a fault that found nothing to hit.
  if (breaches.size === 0) promised -= faults.length - blows.length;
  writeFileSync(join(folder, 'log'), rig.log);
  const told = blows.map(({ fault, restart }) => `${fault.name}${restart ? ` (${restart.toFixed(1)} s)` : ''}`);
  console.log(`${number}. ${kind}, ${place}: ${told.join('; ')}`);
  for (const breach of breaches) console.log(`   BREACH: ${breach}`);
}

await Promise.all(
  Array.from({ length: jobs }, async () => {
    while (promised < wanted) await nextTrial();
  }),
);

const blows = trials.flatMap((trial) => trial.blows);
const restartsOf = (some: Blow[]): string[] => {
  const times = some.flatMap(({ restart }) => restart ?? []).sort((a, b) => a - b);
  return [times[times.length >> 1], times.at(-1)].map((time) => time?.toFixed(1) ?? '');
};
console.log('\n| Fault | Times | Work went on after, median s | Longest, s |\n| --- | --- | --- | --- |');
for (const fault of FAULTS) {
  const own = blows.filter((blow) => blow.fault === fault);
  if (own.length > 0) console.log(`| ${[fault.name, own.length, ...restartsOf(own)].join(' | ')} |`);
}
const total = (count: (rig: Rig) => number): number => sum(trials.map(({ rig }) => count(rig)));
const breaches = total(({ ledger }) => ledger.breaches.size);
const [, slowest] = restartsOf(blows.filter(({ fault }) => fault.killsWork));
console.log(`
${blows.length} faults in ${trials.length} runs, ${breaches} breaches.
${total(({ ledger }) => ledger.counts.records)} records and ${total(({ ledger }) => ledger.counts.replies)} recorded replies were watched.
${total(({ chat }) => chat.answered.length - new Set(chat.answered).size)} replies were in flight at a fault, and were asked for again.`);
if (slowest)
  console.log(`Slowest restart after a worker's death: ${slowest} s, at a load of ${loadavg()[1].toFixed(1)}.`);
if (breaches > 0) console.log(`Each run's log is in ${root}.`);
else process.on('exit', () => rmSync(root, { recursive: true, force: true, maxRetries: 5 }));
process.exit(Number(breaches > 0));
