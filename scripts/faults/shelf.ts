// A run's stored files, read without the product's own code.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { paginateListObjectsV2, type S3 } from '@aws-sdk/client-s3';
import { BUCKET } from '../support/seaweed.js';

export interface Shelf {
  /** The path of every record within the run. */
  paths(): Promise<string[]>;
  read(path: string): Promise<string>;
}

export function folderShelf(folder: string): Shelf {
  return {
    paths: async () =>
      existsSync(folder)
        ? readdirSync(folder, { recursive: true, encoding: 'utf8' }).filter((path) => path.endsWith('.jsonl'))
        : [],
    read: async (path) => readFileSync(join(folder, path), 'utf8'),
  };
}

export function bucketShelf(client: S3, prefix: string): Shelf {
  const where = { Bucket: BUCKET, Prefix: `${prefix}/` };
  return {
    paths: async () => {
      const paths: string[] = [];
      for await (const { Contents = [] } of paginateListObjectsV2({ client }, { ...where })) {
        paths.push(...Contents.map(({ Key }) => Key!.slice(where.Prefix.length)));
      }
      return paths;
    },
    read: async (path) =>
      (await client.getObject({ Bucket: BUCKET, Key: where.Prefix + path })).Body!.transformToString(),
  };
}
