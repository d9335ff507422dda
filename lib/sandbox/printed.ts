import type { Readable } from 'node:stream';

const STREAMS = ['stdout', 'stderr'] as const;
type Stream = (typeof STREAMS)[number];

/** What a sandbox prints, up to a limit on its two streams together. */
export class Printed {
  private readonly chunks: Record<Stream, Buffer[]> = { stdout: [], stderr: [] };
  private readonly closings: Promise<unknown>[] = [];

  constructor(
    private bytesLeft: number,
    before?: Record<Stream, string>,
  ) {
    if (before) for (const name of STREAMS) this.add(name, Buffer.from(before[name]));
  }

  get isTooMuch(): boolean {
    return this.bytesLeft < 0;
  }

  collect(name: Stream, stream: Readable): void {
    this.closings.push(new Promise((resolve) => stream.on('close', resolve)));
    stream.on('data', (chunk: Buffer) => this.add(name, chunk));
  }

  closed(): Promise<unknown> {
    return Promise.all(this.closings);
  }

  text(): Record<Stream, string> {
    const [stdout, stderr] = STREAMS.map((name) => Buffer.concat(this.chunks[name]).toString());
    return { stdout, stderr };
  }

  private add(name: Stream, chunk: Buffer): void {
    if (this.bytesLeft > 0) this.chunks[name].push(chunk.subarray(0, this.bytesLeft));
    this.bytesLeft -= chunk.length;
  }
}
