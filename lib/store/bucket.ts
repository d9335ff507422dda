// A store in an S3-compatible bucket. AWS's standard settings say where that is, and who asks.
import { setTimeout as sleep } from 'node:timers/promises';
import type * as S3 from '@aws-sdk/client-s3';
import { InputError, messageOf, PermanentError, UnreachableError } from '../errors.js';
import { proxyFor } from '../network/proxy.js';
import type { Store } from './store.js';

const LOCATION = /^s3:\/\/([a-z0-9][a-z0-9.-]{1,61}[a-z0-9])((?:\/(?!\.\.?(?:\/|$))[^/]+)*)\/?$/;

/** Each of these says that credentials come from the platform. */
const PLATFORM_VARIABLES = [
  'AWS_WEB_IDENTITY_TOKEN_FILE',
  'AWS_CONTAINER_CREDENTIALS_RELATIVE_URI',
  'AWS_CONTAINER_CREDENTIALS_FULL_URI',
];

/** How often a write waits for another write of the same key, which takes a moment at most. */
const MAX_CONFLICTS = 10;
/** Each of those waits is this much longer than the one before. */
const CONFLICT_WAIT_MS = 50;
/** Twice the client's default, so that a short outage does not fail a unit. */
const MAX_ATTEMPTS = 6;
/** The client has none by default, so a silent server would hold a unit for ever. */
const TIMEOUTS_MS = { connectionTimeout: 5000, socketTimeout: 20_000 };

/** Shared by a process's stores, since each unit opens its home anew. */
let connecting: Promise<S3.S3> | undefined;

export class BucketStore implements Store {
  private readonly bucket: string;
  /** Empty, or ends in a slash. */
  private readonly root: string;

  constructor(readonly location: string) {
    const match = LOCATION.exec(location);
    // Not quoted, since it may hold a password.
    if (!match)
      throw new InputError('--store names no bucket. Write s3://BUCKET or s3://BUCKET/PREFIX, in lower case.');
    this.bucket = match[1];
    this.root = match[2] && `${match[2].slice(1)}/`;
  }

  get(key: string): Promise<Buffer | undefined> {
    return this.request(async (s3) => {
      try {
        const { Body } = await s3.getObject({ Bucket: this.bucket, Key: this.root + key });
        return Buffer.from(await Body!.transformToByteArray());
      } catch (error) {
        if ((error as Error).name !== 'NoSuchKey') throw error;
      }
    });
  }

  putIfAbsent(key: string, value: Uint8Array): Promise<boolean> {
    return this.request(async (s3) => {
      for (let conflicts = 0; ; conflicts++) {
        try {
          await s3.putObject({ Bucket: this.bucket, Key: this.root + key, Body: value, IfNoneMatch: '*' });
          return true;
        } catch (error) {
          const { httpStatusCode, attempts = 1 } = (error as S3.S3ServiceException).$metadata ?? {};
          // When a reply is lost, the client's second try meets what its first one wrote.
          if (httpStatusCode === 412) return attempts > 1 && (await this.get(key))?.equals(value) === true;
          // Another write of this key is under way, and may yet fail.
          if (httpStatusCode !== 409 || conflicts === MAX_CONFLICTS) throw error;
          await sleep(CONFLICT_WAIT_MS * conflicts);
        }
      }
    });
  }

  list(prefix: string): Promise<string[]> {
    const Prefix = `${this.root}${prefix}/`;
    return this.request(async (s3) => {
      const keys = new Set<string>();
      let ContinuationToken: string | undefined;
      do {
        const page = await s3.listObjectsV2({ Bucket: this.bucket, Prefix, Delimiter: '/', ContinuationToken });
        for (const { Key } of page.Contents ?? []) keys.add(Key!);
        for (const group of page.CommonPrefixes ?? []) keys.add(group.Prefix!.slice(0, -1));
        ContinuationToken = page.NextContinuationToken;
      } while (ContinuationToken);
      const names = [...keys].map((key) => key.slice(Prefix.length));
      return names.filter((name) => name && !name.startsWith('.')).sort();
    });
  }

  private async request<T>(work: (s3: S3.S3) => Promise<T>): Promise<T> {
    try {
      return await work(await (connecting ??= connect()));
    } catch (error) {
      throw error instanceof UnreachableError || error instanceof InputError ? error : this.explained(error);
    }
  }

  private explained(error: unknown): Error {
    const { name, code, $metadata } = error as S3.S3ServiceException & { code?: string };
    const status = $metadata?.httpStatusCode ?? 0;
    const said = messageOf(error) || code || name;
    if (name === 'CredentialsProviderError') {
      return new InputError(
        `There are no credentials for ${this.location}. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE. ` +
          "For an EC2 instance's role, set AWS_EC2_METADATA_DISABLED=false.",
      );
    }
    if (name === 'NoSuchBucket')
      return new InputError(`There is no bucket "${this.bucket}". Create it, or correct --store.`);
    if (status === 501 || (status >= 300 && status < 500 && ![408, 409, 429].includes(status))) {
      return new PermanentError(
        `${this.location} refused a request (status ${status}: ${said}). Check AWS_ENDPOINT_URL, AWS_REGION and the credentials.`,
      );
    }
    return new UnreachableError(`Cannot reach ${this.location} (${said}). Check the network and AWS_ENDPOINT_URL.`);
  }
}

async function connect(): Promise<S3.S3> {
  const { env } = process;
  // Its notice about future versions would be printed by every process.
  env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';
  const { S3 } = await import('@aws-sdk/client-s3');
  // Neither is left to the client, which may ask the metadata address for a region, and does for the mode "auto".
  const common = { region: await region(), defaultsMode: 'standard', credentials: await credentials() } as const;
  const endpoint = await new S3(common).config.serviceConfiguredEndpoint?.();
  return new S3({
    ...common,
    followRegionRedirects: true,
    // Other servers seldom have a host name for each bucket, and not all know AWS's newer checksums. Records have their own.
    forcePathStyle: Boolean(endpoint),
    requestChecksumCalculation: 'WHEN_REQUIRED',
    responseChecksumValidation: 'WHEN_REQUIRED',
    maxAttempts: MAX_ATTEMPTS,
    requestHandler: {
      ...TIMEOUTS_MS,
      ...(await agentsFor(endpoint || `https://s3.${common.region}.amazonaws.com`)),
    },
  });
}

/** From the environment, or else from the profile. */
async function region(): Promise<string> {
  const { loadConfig } = await import('@smithy/core/config');
  return loadConfig({
    environmentVariableSelector: (env) => env.AWS_REGION || env.AWS_DEFAULT_REGION || undefined,
    configFileSelector: (profile) => profile.region,
    default: 'us-east-1',
  })();
}

async function agentsFor(endpoint: string): Promise<object> {
  const proxy = proxyFor(endpoint);
  if (!proxy) return {};
  const { HttpProxyAgent } = await import('http-proxy-agent');
  const { HttpsProxyAgent } = await import('https-proxy-agent');
  const options = { keepAlive: true };
  return { httpAgent: new HttpProxyAgent(proxy, options), httpsAgent: new HttpsProxyAgent(proxy, options) };
}

/** AWS's own chain ends by probing a cloud's metadata address, so it is used only where the environment asks for it. */
async function credentials(): Promise<S3.S3ClientConfig['credentials']> {
  const { env } = process;
  const { AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey } = env;
  if (accessKeyId && secretAccessKey) return { accessKeyId, secretAccessKey, sessionToken: env.AWS_SESSION_TOKEN };
  if (env.AWS_EC2_METADATA_DISABLED === 'false' || PLATFORM_VARIABLES.some((name) => env[name])) return undefined;
  return (await import('@aws-sdk/credential-provider-ini')).fromIni();
}
