// A cluster is a Temporal namespace, found by Temporal's standard settings, and a store that all its members share.
import { randomUUID } from 'node:crypto';
import { createRequire } from 'node:module';
import { Client, Connection } from '@temporalio/client';
import { loadClientConnectConfig, type ClientConnectConfig } from '@temporalio/envconfig';
import { InputError, messageOf, UnreachableError } from '../../lib/errors.js';
import { shortHash } from '../../lib/hash.js';
import { Records } from '../../lib/store/records.js';
import type { Store } from '../../lib/store/store.js';
import { clientRoute } from '../route.js';

export type ClusterSettings = ClientConnectConfig['connectionOptions'] & { address: string; namespace: string };

/** gRPC's status codes. */
const [NOT_FOUND, PERMISSION_DENIED, UNAUTHENTICATED] = [5, 7, 16];

export function clusterSettings(): ClusterSettings {
  try {
    const { connectionOptions, namespace } = loadClientConnectConfig();
    return {
      ...connectionOptions,
      address: connectionOptions.address || 'localhost:7233',
      namespace: namespace || 'default',
    };
  } catch (error) {
    // Only the first line: a complaint about the file goes on to quote it, keys and all.
    const [cause] = messageOf(error).split('\n');
    throw new InputError(
      `Cannot read Temporal's settings (${cause}). Check the TEMPORAL_* variables and temporal.toml.`,
    );
  }
}

/** Checks that the server answers, lets us in and has the namespace. */
export async function connect({ namespace, ...options }: ClusterSettings): Promise<Client> {
  let connection: Connection | undefined;
  try {
    connection = Connection.lazy({ ...options, ...clientRoute(options.address), connectTimeout: '5 seconds' });
    await connection.ensureConnected();
    await connection.workflowService.describeNamespace({ namespace });
    return new Client({ connection, namespace });
  } catch (error) {
    await connection?.close();
    const { code, cause } = error as { code?: number; cause?: { code?: number } };
    const status = code ?? cause?.code;
    const server = `Temporal at ${options.address}`;
    if (status === NOT_FOUND)
      throw new InputError(`${server} has no namespace "${namespace}". Set TEMPORAL_NAMESPACE.`);
    if (status === PERMISSION_DENIED || status === UNAUTHENTICATED) {
      throw new InputError(
        `${server} refused us for the namespace "${namespace}". Check TEMPORAL_API_KEY or the client certificate.`,
      );
    }
    throw new UnreachableError(
      `Cannot reach ${server}, ${options.tls ? 'with' : 'without'} TLS (${messageOf(error)}). ` +
        'With --store, Skerry starts no server. Check TEMPORAL_ADDRESS and the TEMPORAL_TLS* variables, or TEMPORAL_PROFILE.',
    );
  }
}

/** Tells a store from any other, by whatever path each machine reaches it. */
export async function identityOf(store: Store): Promise<string> {
  const records = new Records(store, 'cluster');
  const probe = (): Promise<boolean> => records.create('probe', randomUUID());
  // Some servers ignore the condition on a write, and two workers could then each keep their own record of one unit.
  if ((await probe()) && (await probe())) {
    throw new InputError(
      `${store.location} overwrote a record that was to be kept. Use a server that honours If-None-Match on writes.`,
    );
  }
  return records.once<string>('identity', randomUUID);
}

/** Work goes only to workers with the same store and the same version of Skerry. */
export function scopeOf(identity: string): string {
  const { version } = createRequire(import.meta.url)('skerry/package.json');
  return `${version}-${shortHash(identity).slice(0, 12)}`;
}
