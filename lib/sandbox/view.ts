// What a sandbox sees of this machine. Everything is read-only and at its usual path, and the deepest rule for a path wins.
import { existsSync, lstatSync, readFileSync, statSync } from 'node:fs';
import { guest } from './identity.js';
import { isWithin, linksTo, namesIn, parentsOf, realPathOf } from './paths.js';

const SYSTEM = ['/usr', '/bin', '/sbin', '/lib', '/lib32', '/lib64', '/libx32', '/nix/store', '/gnu/store'];
const PROCESSORS = '/sys/devices/system/cpu';

/** /etc also holds passwords for proxies, registries and databases, so only what programs need to start is shown. */
const IN_ETC =
  /^(alternatives|ld[.-].*|localtime|timezone|locale\.alias|os-release|mime\.types|protocols|services|fonts|matplotlibrc|crypto-policies|(java|python|perl|julia|octave|ghc|mono|openmpi|texmf).*|R)$/;
const FOR_NETWORK = ['resolv.conf', 'hosts', 'nsswitch.conf', 'gai.conf', 'ca-certificates', 'pki/ca-trust']
  .concat(
    ['ssl', 'pki/tls'].flatMap((folder) => ['certs', 'cert.pem', 'openssl.cnf'].map((name) => `${folder}/${name}`)),
  )
  .map((name) => `/etc/${name}`);

export const HOME = '/tmp';

export function systemPaths(network: boolean): string[] {
  const etc = namesIn('/etc').filter((name) => IN_ETC.test(name));
  return [...SYSTEM, PROCESSORS, ...etc.map((name) => `/etc/${name}`), ...(network ? FOR_NETWORK : [])];
}

export function isSystem(path: string): boolean {
  return SYSTEM.some((folder) => isWithin(path, folder));
}

/** Libraries look up their own user and `localhost`, and need learn of no others. */
export function standIns(network: boolean): Record<string, string> {
  const { uid, gid } = guest();
  return {
    '/etc/passwd': `sandbox:x:${uid}:${gid}::${HOME}:/bin/sh\n`,
    '/etc/group': `sandbox:x:${gid}:\n`,
    ...(network ? {} : { '/etc/hosts': '127.0.0.1 localhost sandbox\n::1 localhost\n' }),
  };
}

export interface View {
  shown: string[];
  /** Folders that are empty but for what is shown inside them. */
  hidden: string[];
}

/** Paths that do not exist are passed over. */
export function viewArguments(view: View): string[] {
  const real = (paths: string[]): string[] => paths.flatMap((path) => realPathOf(path) ?? []);
  const shown = [...new Set(view.shown)].filter(realPathOf);

  const rules = new Map<string, boolean>();
  for (const path of real(shown)) rules.set(path, true);
  for (const path of real(view.hidden)) if (path !== '/') rules.set(path, false);
  const isSeen = (path: string): boolean => rules.get(parentsOf(path).findLast((at) => rules.has(at)) ?? '') ?? false;

  const steps = new Map<string, string[]>();
  const masks: string[] = [];
  for (const [path, isShown] of rules) {
    if (isShown === isSeen(path)) continue;
    if (isShown) steps.set(path, ['--ro-bind', path, path]);
    else if (statSync(path).isDirectory()) {
      steps.set(path, ['--tmpfs', path]);
      masks.push(path);
    } else steps.set(path, blank(path));
  }
  for (const [link, target] of shown.flatMap(linksTo)) if (!isSeen(link)) steps.set(link, ['--symlink', target, link]);
  // Bubblewrap would make these for its own user alone.
  for (const parent of [...steps.keys()].flatMap(parentsOf))
    if (!steps.has(parent) && !isSeen(parent)) steps.set(parent, ['--dir', parent]);
  // A read-only mount does not stop a connection.
  for (const socket of real(boundSockets().filter(isSeen))) if (isSeen(socket)) steps.set(socket, blank(socket));

  const downwards = [...steps.keys()].sort();
  return [...downwards.flatMap((path) => steps.get(path)!), ...masks.flatMap((path) => ['--remount-ro', path])];
}

const blank = (path: string): string[] => ['--ro-bind', '/dev/null', path];

function boundSockets(): string[] {
  const paths = new Set(readFileSync('/proc/net/unix', 'utf8').match(/(?<= \d+ )\/.*/g));
  return [...paths].filter((path) => existsSync(path) && lstatSync(path).isSocket());
}
