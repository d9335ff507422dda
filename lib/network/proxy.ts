// Whether a request goes through a proxy. HTTPS_PROXY, HTTP_PROXY, ALL_PROXY and NO_PROXY decide, in either letter case.
import { getProxyForUrl } from 'proxy-from-env';
import { InputError } from '../errors.js';

/** A proxy would take these names for itself. */
const THIS_MACHINE = /^(localhost|.+\.localhost|127(\.\d+){3}|0\.0\.0\.0|\[::1?\])$/;

/** Undefined if the address is reached directly. */
export function proxyFor(address: string | URL): URL | undefined {
  const { href, hostname, protocol } = new URL(address);
  const proxy = !THIS_MACHINE.test(hostname) && getProxyForUrl(href);
  if (!proxy) return undefined;
  if (/^https?:/i.test(proxy) && URL.canParse(proxy)) return new URL(proxy);
  // Not quoted, since it may hold a password.
  throw new InputError(
    `The proxy that the environment names for ${hostname} is no HTTP proxy. ` +
      `Set ${protocol.slice(0, -1).toUpperCase()}_PROXY to an address such as http://proxy:3128, or add ${hostname} to NO_PROXY.`,
  );
}
