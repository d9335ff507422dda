// The programs that a sandbox is made with, and what to tell a user whose machine cannot make one.
import { existsSync, readFileSync } from 'node:fs';
import { release } from 'node:os';
import { InputError, messageOf } from '../errors.js';
import { runProgram } from '../process/child.js';
import { findProgram } from '../process/path.js';
import { realPathOf } from './paths.js';
import { ARCHITECTURES } from './system-calls.js';

export interface Bubblewrap {
  bwrap: string;
  prlimit: string;
  setpriv: string;
  /** Whether it can give a scratch folder a size, as it can from version 0.7. */
  hasSizes: boolean;
}

const INSTALL =
  'Install it with "sudo apt install bubblewrap" (Debian, Ubuntu), "sudo dnf install bubblewrap" (Fedora, RHEL), ' +
  '"sudo pacman -S bubblewrap" (Arch) or, without root, "conda install -c conda-forge bubblewrap".';
const IN_CONTAINER =
  'Start the container with "--security-opt seccomp=unconfined --security-opt apparmor=unconfined ' +
  '--security-opt systempaths=unconfined" (Docker) or "--security-opt unmask=ALL" (Podman).';
const UBUNTU_RULE = 'kernel.apparmor_restrict_unprivileged_userns';
/** Ubuntu has it from 25.04. */
const UBUNTU_PROFILE = '/etc/apparmor.d/bwrap-userns-restrict';
const SYSTEM_BWRAP = '/usr/bin/bwrap';
const ELSEWHERE: Record<string, string> = {
  darwin: 'On macOS, run Skerry in a Linux virtual machine, such as Lima ("brew install lima && limactl start").',
  win32: 'On Windows, run Skerry in WSL 2 ("wsl --install").',
};

function refusal(cause: string, remedy: string): InputError {
  return new InputError(`Programs run only in a sandbox, and ${cause}. ${remedy} See docs/sandbox.md.`);
}

export async function findBubblewrap(path: string[]): Promise<Bubblewrap> {
  if (process.platform !== 'linux' || !ARCHITECTURES.includes(process.arch)) {
    const remedy = ELSEWHERE[process.platform] ?? 'Run Skerry on such a machine.';
    throw refusal('that needs Linux on x86-64 or ARM64', remedy);
  }
  const bwrap = findProgram('bwrap', path);
  if (!bwrap) throw refusal('bubblewrap (bwrap) is not on the PATH', INSTALL);
  const [prlimit, setpriv] = ['prlimit', 'setpriv'].map((name) => {
    const found = findProgram(name, ['/usr/bin', '/bin', ...path]);
    if (!found) throw refusal(`${name} is not on the PATH`, 'Install the package util-linux.');
    return realPathOf(found)!;
  });
  const help = await runProgram(bwrap, ['--help']).catch((error: unknown) => {
    throw refusal(`${bwrap} does not run (${messageOf(error).trim()})`, INSTALL);
  });
  if (!help.includes('--perms')) throw refusal(`${bwrap} is older than version 0.5`, INSTALL);
  return { bwrap, prlimit, setpriv, hasSizes: help.includes('--size') };
}

/** For a bubblewrap that is there and fails. */
export function cannotStart({ bwrap }: Bubblewrap, complaint: string): InputError {
  return refusal(`bubblewrap cannot make one here (${complaint.trim()})`, remedyFor(realPathOf(bwrap)!));
}

function readIfThere(file: string): string | undefined {
  return existsSync(file) ? readFileSync(file, 'utf8').trim() : undefined;
}

/** `read` gives the text of one of the machine's files, if it is there. */
export function remedyFor(bwrap: string, read: (file: string) => string | undefined = readIfThere): string {
  const setting = (name: string): string | undefined => read(`/proc/sys/${name.replaceAll('.', '/')}`);
  const isRestricted = setting(UBUNTU_RULE) === '1';
  const marks = ['/.dockerenv', '/run/.containerenv'];
  if (marks.some((file) => read(file) !== undefined) || process.env.KUBERNETES_SERVICE_HOST) {
    // The rule is the host's, and it binds just those processes that AppArmor leaves unconfined.
    const onHost = ` The host's AppArmor also keeps user namespaces from such a container. On the host, run "sudo sysctl ${UBUNTU_RULE}=0".`;
    return IN_CONTAINER + (isRestricted ? onHost : '');
  }
  if (isRestricted) {
    // Two profiles for one path conflict, and then neither applies.
    if (read(UBUNTU_PROFILE) !== undefined) {
      return (
        `Ubuntu's AppArmor profile allows ${SYSTEM_BWRAP} to an ordinary user, so add no other. Install it with "sudo apt install bubblewrap", ` +
        `put it first on the PATH, load the profile with "sudo apparmor_parser -r ${UBUNTU_PROFILE}", and run Skerry without sudo.`
      );
    }
    const profile = `abi <abi/4.0>, profile skerry-bwrap ${bwrap} flags=(unconfined) { userns, }`;
    return (
      "Ubuntu's AppArmor rule keeps user namespaces from it. Allow them with:\n" +
      `  echo '${profile}' | sudo tee /etc/apparmor.d/skerry-bwrap\n` +
      '  sudo apparmor_parser -r /etc/apparmor.d/skerry-bwrap\n'
    );
  }
  for (const [name, value] of Object.entries({
    'kernel.unprivileged_userns_clone': 1,
    'user.max_user_namespaces': 15000,
  }))
    if (setting(name) === '0') return `User namespaces are off. Turn them on with "sudo sysctl ${name}=${value}".`;
  if (release().endsWith('-Microsoft')) return 'WSL 1 has no namespaces. Change to WSL 2 with "wsl --set-version".';
  return `It needs user namespaces. If this is a container: ${IN_CONTAINER}`;
}
