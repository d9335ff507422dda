// Packs sequences into lanes, and lanes into waves that fit a GPU's memory.
import type { Architecture } from '../architecture.js';

/** One member's work on one prompt. It has a forced reply, or picks tokens. */
export interface Sequence {
  member: number;
  request: number;
  prompt: number[];
  forced: number[];
  /** The most tokens to pick. */
  picks: number;
}

/** One row of the cache: a member's prefix, with some of its sequences packed behind it. */
export interface Lane {
  member: number;
  prefix: number[];
  sequences: Sequence[];
}

/** Every lane of a wave has `known` slots that are fed `chunk` at a time, then `rounds` steps of `width` slots. */
export interface Shape {
  known: number;
  chunk: number;
  rounds: number;
  width: number;
}

export interface Room {
  architecture: Architecture;
  /** On the device, beside the matrices. */
  bytes: number;
  /** Whether the logits of all steps are held at once. */
  holdsLogits: boolean;
}

/** Sequences are packed into a lane up to this many tokens. Past that, attention wastes too much on its mask. */
const LANE_TOKENS = 256;
/** Matrix products are at full speed well before this many rows. */
const FULL_STEP = 4096;
/** Of the room, for the activations of one step. */
const STEP_SHARE = 1 / 3;
/** A step reads one cache and writes another, and a loop copies out its last. Held logits are copied as often. */
const COPIES = 3;
/** The host gets held logits as one array. */
const MOST_LOGITS = 2 ** 28;

/** A lone lane is a wave even if it does not fit. */
export function wavesOf(sequences: Sequence[], room: Room): { lanes: Lane[]; shape: Shape }[] {
  const members = new Map<number, Sequence[]>(sequences.map(({ member }) => [member, []]));
  for (const sequence of sequences) members.get(sequence.member)!.push(sequence);
  // Lanes of a similar length go together, since all are padded to the longest.
  const lanes = [...members.values()].flatMap(pack).sort((a, b) => knownSlots(b) - knownSlots(a));
  const waves: Lane[][] = [];
  for (const lane of lanes) {
    const open = waves.at(-1);
    if (open && fits([...open, lane], room)) open.push(lane);
    else waves.push([lane]);
  }
  return waves.map((lanes) => ({ lanes, shape: shapeOf(lanes, room) }));
}

/** What is fed before any token is picked. A prompt's last token waits for the step that makes the first pick. */
export function knownTokens({ prompt, forced }: Sequence): number[] {
  return [...prompt, ...forced].slice(0, -1);
}

export function most<T>(items: T[], measure: (item: T) => number): number {
  return items.reduce((most, item) => Math.max(most, measure(item)), 0);
}

function pack(sequences: Sequence[]): Lane[] {
  const [{ member, prompt: first }] = sequences;
  let shared = 0;
  while (sequences.every(({ prompt }) => shared < prompt.length - 1 && prompt[shared] === first[shared])) shared++;
  const prefix = first.slice(0, shared);
  const lanes: Lane[] = [];
  let room = 0;
  for (const sequence of sequences) {
    const tokens = ownSlots(sequence, prefix) + sequence.picks;
    if (tokens > room) {
      lanes.push({ member, prefix, sequences: [] });
      room = Math.max(LANE_TOKENS, shared);
    }
    lanes.at(-1)!.sequences.push(sequence);
    room -= tokens;
  }
  return lanes;
}

function ownSlots({ prompt, forced }: Sequence, prefix: number[]): number {
  return prompt.length + forced.length - 1 - prefix.length;
}

function knownSlots({ prefix, sequences }: Lane): number {
  return sequences.reduce((total, sequence) => total + ownSlots(sequence, prefix), prefix.length);
}

function shapeOf(lanes: Lane[], room: Room): Shape {
  const known = most(lanes, knownSlots);
  const rounds = most(lanes, ({ sequences }) => most(sequences, ({ picks }) => picks));
  const width = most(lanes, ({ sequences }) => sequences.length);
  const chunk = Math.max(1, Math.floor(stepTokens(known + rounds * width, room) / lanes.length));
  return { known, chunk, rounds, width };
}

function stepTokens(slots: number, { architecture, bytes }: Room): number {
  const { vocabulary, intermediate, hidden, heads } = architecture;
  const tokenBytes = 4 * (3 * vocabulary + 4 * intermediate + 8 * hidden + 4 * heads * slots);
  return Math.min(FULL_STEP, (STEP_SHARE * bytes) / tokenBytes);
}

function fits(lanes: Lane[], room: Room): boolean {
  const { layers, keyValueHeads, headSize, vocabulary } = room.architecture;
  const { known, chunk, rounds, width } = shapeOf(lanes, room);
  const slots = known + rounds * width;
  const forced = most(lanes, ({ sequences }) => sequences.reduce((total, { forced }) => total + forced.length, 0));
  const reads = lanes.length * Math.max(width, Math.min(chunk, forced));
  const logits = room.holdsLogits ? (Math.ceil(known / chunk) + rounds) * reads * vocabulary : 0;
  const cache = lanes.length * slots * 2 * layers * keyValueHeads * headSize;
  return (
    lanes.length * width <= stepTokens(slots, room) &&
    logits <= MOST_LOGITS &&
    4 * COPIES * (cache + logits) <= (1 - STEP_SHARE) * room.bytes
  );
}
