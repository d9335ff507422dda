import { promisify } from 'node:util';
import { gunzip } from 'node:zlib';
import { hasCode, InputError, messageOf } from './errors.js';

/** A file's bytes, unpacked if they are gzip. */
export async function unpacked(path: string, bytes: Buffer, most: number): Promise<Buffer> {
  if (bytes[0] !== 0x1f || bytes[1] !== 0x8b) return bytes;
  return promisify(gunzip)(bytes, { maxOutputLength: most }).catch((error: unknown) => {
    throw new InputError(
      hasCode(error, 'ERR_BUFFER_TOO_LARGE')
        ? `${path} unpacks to more than ${most / 1e6} MB. Give a sample of it.`
        : `${path} is a damaged gzip file (${messageOf(error)}). Copy or pack it again.`,
    );
  });
}
