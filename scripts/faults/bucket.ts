// A real S3-compatible server on loopback: SeaweedFS, whose program SKERRY_WEED names.
import { mkdirSync } from 'node:fs';
import { createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { paginateListObjectsV2, S3 } from '@aws-sdk/client-s3';
import { LOOPBACK } from '../../lib/lock.js';
import { Family } from './family.js';
import { listen, portOf } from './proxy.js';
import type { Shelf } from './shelf.js';

export const BUCKET = 'faults';
export const CREDENTIALS = { AWS_ACCESS_KEY_ID: 'faults', AWS_SECRET_ACCESS_KEY: 'faults-secret' };

const PORTS = ['s3', 'master', 'volume', 'filer'].flatMap((part) => [`-${part}.port`, `-${part}.port.grpc`]);
const SETTINGS = ['-master.telemetry=false', '-master.volumeSizeLimitMB=64', '-s3.port.iceberg=0', '-volume.max=16'];

export class Bucket {
  private readonly s3: S3;

  private constructor(readonly port: number) {
    process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';
    this.s3 = new S3({
      endpoint: `http://${LOOPBACK}:${port}`,
      region: 'us-east-1',
      defaultsMode: 'standard',
      forcePathStyle: true,
      credentials: { accessKeyId: CREDENTIALS.AWS_ACCESS_KEY_ID, secretAccessKey: CREDENTIALS.AWS_SECRET_ACCESS_KEY },
    });
  }

  /** It lasts as long as this process. */
  static async start(weed: string, folder: string): Promise<Bucket> {
    mkdirSync(folder);
    const holders = PORTS.map(() => createServer());
    await Promise.all(holders.map(listen));
    const ports = holders.map(portOf);
    await Promise.all(holders.map((holder) => new Promise((resolve) => holder.close(resolve))));

    const flags = [...SETTINGS, ...PORTS.map((flag, index) => `${flag}=${ports[index]}`)];
    const sockets = ['filer', 's3'].map((part) => `-${part}.localSocket=${folder}/${part}.sock`);
    const args = ['server', '-s3', `-ip=${LOOPBACK}`, `-dir=${folder}`, ...flags, ...sockets];
    const server = new Family().start(weed, args, { cwd: folder, env: CREDENTIALS, stdio: 'ignore' });
    server.unref();

    const bucket = new Bucket(ports[0]);
    for (let tries = 0; ; tries++) {
      try {
        await bucket.s3.headBucket({ Bucket: BUCKET }).catch(() => bucket.s3.createBucket({ Bucket: BUCKET }));
        await bucket.s3.putObject({ Bucket: BUCKET, Key: 'ready', Body: Buffer.alloc(2048) });
        return bucket;
      } catch (error) {
        if (tries === 120 || server.exitCode !== null) throw error;
        await sleep(500);
      }
    }
  }

  shelf(prefix: string): Shelf {
    const where = { Bucket: BUCKET, Prefix: `${prefix}/` };
    return {
      paths: async () => {
        const paths: string[] = [];
        for await (const { Contents = [] } of paginateListObjectsV2({ client: this.s3 }, { ...where })) {
          paths.push(...Contents.map(({ Key }) => Key!.slice(where.Prefix.length)));
        }
        return paths;
      },
      read: async (path) =>
        (await this.s3.getObject({ Bucket: BUCKET, Key: where.Prefix + path })).Body!.transformToString(),
    };
  }
}
