// A cluster's servers: SeaweedFS, Temporal behind a gateway that wants TLS and a key, and a scripted chat server.
import { randomUUID } from 'node:crypto';
import { mkdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { connect, createSecureServer, type ClientHttp2Session } from 'node:http2';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { Child, runProgram } from '../../lib/process/child.js';
import { Random } from '../../lib/random.js';
import { BUCKET, startSeaweed } from '../support/seaweed.js';
import { until } from '../support/waiting.js';
import { SERVERS } from './machine.js';

export const STORE = `s3://${BUCKET}/team`;
export const CHAT_URL = `http://${SERVERS}:8000/v1`;
export const CHAT_KEY = `key-${randomUUID()}`;

/** Gives the variables with which a machine reaches the bucket. */
export async function startBucket(weed: string, folder: string): Promise<NodeJS.ProcessEnv> {
  const { port, credentials } = await startSeaweed(weed, folder, { host: SERVERS, port: 8333 });
  return { ...credentials, AWS_ENDPOINT_URL: `http://${SERVERS}:${port}`, AWS_EC2_METADATA_DISABLED: 'true' };
}

/** Temporal itself listens on loopback, which no machine can reach. Gives the variables for its gateway. */
export async function startTemporal(binary: string, folder: string): Promise<NodeJS.ProcessEnv> {
  const flags = '--headless --namespace team --port 7000 --http-port 7001 --metrics-port 7002';
  new Child(binary, ['server', 'start-dev', ...flags.split(' ')], { stdio: 'ignore' });
  await until(() =>
    fetch('http://127.0.0.1:7001/api/v1/namespaces/team').then(
      ({ ok }) => ok,
      () => false,
    ),
  );

  mkdirSync(folder);
  const issue = async (name: string, more: string): Promise<{ key: string; cert: string }> => {
    const line = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=${name} -keyout ${name}.key -out ${name}.pem`;
    await runProgram('openssl', `${line}${more}`.split(' '), { cwd: folder });
    const [key, cert] = ['key', 'pem'].map((ending) => readFileSync(join(folder, `${name}.${ending}`), 'utf8'));
    return { key, cert };
  };
  const ca = (await issue('ca', '')).cert;
  const signed = ' -CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:temporal.test';
  const [server, client, apiKey] = [await issue('server', signed), await issue('client', signed), randomUUID()];
  startGateway({ ...server, ca }, apiKey);
  return {
    TEMPORAL_ADDRESS: `${SERVERS}:7233`,
    TEMPORAL_NAMESPACE: 'team',
    TEMPORAL_API_KEY: apiKey,
    TEMPORAL_TLS_SERVER_NAME: 'temporal.test',
    TEMPORAL_TLS_SERVER_CA_CERT_DATA: ca,
    TEMPORAL_TLS_CLIENT_CERT_DATA: client.cert,
    TEMPORAL_TLS_CLIENT_KEY_DATA: client.key,
  };
}

/** What Temporal Cloud would bill, by the server's own count. */
export async function temporalActions(): Promise<number> {
  const metrics = await (await fetch('http://127.0.0.1:7002/metrics')).text();
  const counts = [...metrics.matchAll(/^(?:temporal_)?action\{.*namespace="team".*\} (\S+)$/gm)];
  return counts.reduce((sum, [, count]) => sum + Number(count), 0);
}

/** Passes on the gRPC calls of clients that have both a certificate and the key. */
function startGateway(tls: { key: string; cert: string; ca: string }, apiKey: string): void {
  const dial = (): ClientHttp2Session => connect('http://127.0.0.1:7000').on('error', () => undefined);
  let temporal = dial();
  const gateway = createSecureServer({ ...tls, requestCert: true }).listen(7233, SERVERS);
  gateway.on('stream', (stream, headers) => {
    stream.on('error', () => undefined);
    if (headers.authorization !== `Bearer ${apiKey}`) {
      return stream.respond({ 'content-type': 'application/grpc', 'grpc-status': '16' }, { endStream: true });
    }
    // Temporal retires a connection after five minutes.
    if (temporal.closed || temporal.destroyed) temporal = dial();
    const call = temporal.request({ ...headers, ':scheme': 'http' }).on('error', () => stream.destroy());
    let trailers = {};
    stream.on('close', () => call.close(8)).on('wantTrailers', () => stream.sendTrailers(trailers));
    stream.pipe(call).on('trailers', (sent) => (trailers = sent));
    call.on('response', (reply) => {
      if (stream.closed) return;
      const isWhole = 'grpc-status' in reply;
      stream.respond(reply, { endStream: isWhole, waitForTrailers: !isWhole });
      if (!isWhole) call.pipe(stream);
    });
  });
}

/** Proposes sums of terms in x and v. A reply depends on its request alone. Gives the list of the calls' senders. */
export function startChat(): string[] {
  const senders: string[] = [];
  const server = createServer(async (request, response) => {
    if (request.headers.authorization !== `Bearer ${CHAT_KEY}`) return response.writeHead(401).end();
    senders.push(request.socket.remoteAddress!);
    const { seed, messages } = (await json(request)) as { seed: number; messages: { content: string }[] };
    const terms = new Random(seed).shuffled(['x', 'v', 'x * v', 'x ** 2', 'np.sin(v)', 'np.exp(x)']).slice(0, 2);
    const code = `def equation(x, v, params):\n    return params[0] * ${terms[0]} + params[1] * ${terms[1]}`;
    const prompt = messages.at(-1)!.content;
    const content = prompt.includes('numbered list')
      ? terms.map((term, index) => `${index + 1}. Try ${term}`).join('\n')
      : prompt.includes('Definition:')
        ? `Name: Term\nDefinition: Add ${terms[0]}.\nDescription: It helped.`
        : `Description: A sum.\nFormula: $$y$$\nCode:\n\`\`\`python\n${code}\n\`\`\``;
    response.setHeader('content-type', 'application/json');
    response.end(JSON.stringify({ choices: [{ message: { content }, finish_reason: 'stop' }] }));
  });
  server.listen(8000, SERVERS);
  return senders;
}
