// A real S3-compatible server: SeaweedFS, whose program is called weed.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync } from 'node:fs';
import { createServer } from 'node:net';
import { S3 } from '@aws-sdk/client-s3';
import { listen, LOOPBACK } from '../../lib/network/loopback.js';
import { Child, describeExit } from '../../lib/process/child.js';
import { until } from './waiting.js';

export const BUCKET = 'skerry';

const PORT_FLAGS = ['s3', 'master', 'volume', 'filer'].flatMap((part) => [`-${part}.port`, `-${part}.port.grpc`]);
const FLAGS = [
  ...['-dir=.', `-ip=${LOOPBACK}`, '-filer.localSocket=filer.sock'],
  ...['-s3', '-s3.localSocket=s3.sock', '-s3.port.iceberg=0'],
  ...['-master.telemetry=false', '-master.peers=none', '-master.volumeSizeLimitMB=64'],
  ...['-volume.max=32', '-volume.minFreeSpace=0'],
];
/** It starts in seconds, so this only catches a hang. */
const START_LIMIT_MS = 120_000;
/** A smaller object could be kept with its metadata, and would not show that a volume takes writes. */
const PROBE_BYTES = 2048;

export interface Seaweed {
  port: number;
  client: S3;
  /** The variables that hold its key. */
  credentials: NodeJS.ProcessEnv;
}

/** Resolves once `BUCKET` takes writes. The server lasts as long as this process. By default it takes free ports of loopback. */
export async function startSeaweed(
  weed: string,
  folder: string,
  at?: { host: string; port: number },
): Promise<Seaweed> {
  const host = at?.host ?? LOOPBACK;
  const ports = at ? PORT_FLAGS.map((_, index) => at.port + index) : await freePorts(PORT_FLAGS.length);
  const key = { accessKeyId: 'skerry', secretAccessKey: randomUUID() };
  const credentials = { AWS_ACCESS_KEY_ID: key.accessKeyId, AWS_SECRET_ACCESS_KEY: key.secretAccessKey };
  const args = [
    'server',
    ...FLAGS,
    `-s3.ip.bind=${host}`,
    ...PORT_FLAGS.map((flag, index) => `${flag}=${ports[index]}`),
  ];
  mkdirSync(folder);
  const env = { PATH: process.env.PATH, ...credentials };
  const server = new Child(weed, args, { cwd: folder, env, stdio: 'ignore', guarded: true });
  server.keepAlive(false);

  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';
  const client = new S3({
    endpoint: `http://${host}:${ports[0]}`,
    region: 'us-east-1',
    defaultsMode: 'standard',
    forcePathStyle: true,
    credentials: key,
  });
  const deadline = Date.now() + START_LIMIT_MS;
  await until(async () => {
    if (server.exit) throw new Error(`SeaweedFS ended with ${describeExit(server.exit)}.`);
    try {
      await client.headBucket({ Bucket: BUCKET }).catch(() => client.createBucket({ Bucket: BUCKET }));
      return await client.putObject({ Bucket: BUCKET, Key: 'ready', Body: Buffer.alloc(PROBE_BYTES) });
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  });
  return { port: ports[0], client, credentials };
}

async function freePorts(count: number): Promise<number[]> {
  const holders = Array.from({ length: count }, () => createServer());
  const ports = await Promise.all(holders.map((holder) => listen(holder)));
  await Promise.all(holders.map((holder) => once(holder.close(), 'close')));
  return ports;
}
