// The one way that a request leaves for a chat server, a hub or a mirror.
import { Agent, fetch, Pool, ProxyAgent, type Dispatcher, type RequestInit } from 'undici';
import { proxyFor } from './proxy.js';

/** Callers keep their own time. The default gives up after five minutes, which a reasoning model can outlast. */
const PATIENT = { headersTimeout: 0, bodyTimeout: 0 };

const dispatchers = new Map<string | undefined, Dispatcher>();

function dispatcherFor(url: string | URL): Dispatcher {
  const uri = proxyFor(url)?.href;
  const factory = (origin: string | URL, options: object): Pool => new Pool(origin, { ...options, ...PATIENT });
  // Many proxies open tunnels to port 443 only, so plain HTTP is sent to them as it is.
  const dispatcher =
    dispatchers.get(uri) ?? (uri ? new ProxyAgent({ uri, factory, proxyTunnel: false }) : new Agent({ factory }));
  dispatchers.set(uri, dispatcher);
  return dispatcher;
}

/** `fetch`, through the proxy if there is one. It follows no redirect, since a key must stay with its own origin. */
export async function send(url: string | URL, init: RequestInit): Promise<Response> {
  return (await fetch(url, { ...init, redirect: 'manual', dispatcher: dispatcherFor(url) })) as unknown as Response;
}

/** The milliseconds that a server asks us to wait, if it does. Hugging Face says so in `RateLimit`. */
export function askedWait(headers: Headers | undefined): number | undefined {
  const asked = headers?.get('retry-after') ?? /\bt=(\d+)/.exec(headers?.get('ratelimit') ?? '')?.[1] ?? '';
  const milliseconds = /^[\d.]+$/.test(asked) ? Number(asked) * 1000 : Date.parse(asked) - Date.now();
  return Number.isNaN(milliseconds) ? undefined : Math.max(milliseconds, 0);
}
