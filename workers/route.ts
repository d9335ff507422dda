// How a Temporal server is reached. Left alone, a client would obey `https_proxy` even for loopback, and a worker never.
import type { ConnectionOptions } from '@temporalio/client';
import type { NativeConnectionOptions } from '@temporalio/worker';
import { proxyFor } from '../lib/network/proxy.js';
import { retryWhileOpen } from './retries.js';

const proxyTo = (address = 'localhost'): URL | undefined => proxyFor(`https://${address}`);

export function clientRoute(address: string): Pick<ConnectionOptions, 'channelArgs' | 'interceptors'> {
  const proxy = proxyTo(address);
  // gRPC takes a proxy from the environment only.
  if (proxy) process.env.grpc_proxy = proxy.href;
  return { channelArgs: { 'grpc.enable_http_proxy': Number(proxy !== undefined) }, interceptors: [retryWhileOpen] };
}

export function workerRoute(address: string | undefined): Pick<NativeConnectionOptions, 'proxy'> {
  const proxy = proxyTo(address);
  if (!proxy) return {};
  const [username, password] = [proxy.username, proxy.password].map(decodeURIComponent);
  const targetHost = `${proxy.hostname}:${proxy.port || 80}`;
  return { proxy: { type: 'http-connect', targetHost, basicAuth: username ? { username, password } : undefined } };
}
