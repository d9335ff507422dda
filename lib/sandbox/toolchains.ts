// Interpreters and compilers that are installed outside the system's folders, often under the home folder.
// Of each, only its code is shown: never the folder around it, where registry tokens and users' own scripts are kept.
import { existsSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { InputError } from '../errors.js';
import { runProgram } from '../process/child.js';
import { findProgram } from '../process/path.js';
import { guestCanRead, unreadable } from './identity.js';
import { isWithin, linksTo, namesIn, realPathOf } from './paths.js';

/** Evaluators start these by name, so they are found even if the command does not mention them. */
const WELL_KNOWN = `python3 python pypy3 node deno bun java javac kotlinc scala go rustc cargo cc gcc g++ clang clang++
  gfortran make cmake zig nim julia R Rscript ruby perl php lua luajit ghc ocaml swift dotnet octave`.split(/\s+/);

/** The parts of an installation, such as a virtual environment, a conda environment or a JDK, that hold its code. */
const CODE = /^(s?bin|lib(32|64|exec)?|include|share|pyvenv\.cfg|.+-linux-\w+)$/;
/** Further parts, shown only where a marker file shows the kind of installation. Elsewhere they may be the user's own. */
const CODE_BY_MARKER = {
  'conda-meta': ['ssl', 'compiler_compat'],
  'bin/java': ['conf', 'jre', 'jmods', 'release'],
  'pkg/tool': ['pkg', 'src', 'go.env', 'VERSION'],
  Cellar: ['Cellar', 'opt'],
};

/** The shims of pyenv, asdf, mise, rustup and the like need the user's home, so we ask them what they stand for. */
const SHIM = /\/shims\/[^/]+$|\/(rustup|volta-shim|mise|julialauncher)$/;
const WHERE: Record<string, { args: string[]; then?: string }> = {
  node: { args: ['-p', 'process.execPath'] },
  ruby: { args: ['-e', 'print RbConfig.ruby'] },
  perl: { args: ['-e', 'print $^X'] },
  go: { args: ['env', 'GOROOT'], then: 'bin/go' },
  rustc: { args: ['--print', 'sysroot'], then: 'bin/rustc' },
  julia: { args: ['--startup-file=no', '-e', 'print(Sys.BINDIR)'], then: 'julia' },
};

/** Only a program that hangs takes this long to say where it is, even on a cold network disk. */
const ASK_MS = 60_000;

/** Imports nothing that a file in the current folder could stand in for. */
const ASK_PYTHON = `
import sys
sys.path = [path for path in sys.path if path]
import json, site
finders = [module for name, module in list(sys.modules.items()) if name.startswith('__editable__')]
print()
print(json.dumps({
  'executable': sys.executable,
  'prefixes': [sys.prefix, sys.base_prefix],
  'userBase': site.USER_BASE if site.ENABLE_USER_SITE else None,
  'path': sys.path,
  'editable': [path for finder in finders for path in getattr(finder, 'MAPPING', {}).values()],
}))`;

interface Python {
  executable: string;
  prefixes: string[];
  userBase: string | null;
  path: string[];
  editable: string[];
}

export interface Toolchain {
  /** Where the PATH has it, and the program that this stands for. They differ for a shim. */
  found: string;
  program: string;
  shown: string[];
  /** Packages that are used from where they are developed. */
  projects: string[];
  env: Record<string, string>;
}

export class Toolchains {
  private readonly known = new Map<string, Promise<Toolchain | undefined>>();

  /** `granted` holds the variables that the sandbox will have too, and `homes` the folders that are no installation. */
  constructor(
    private readonly path: string[],
    private readonly granted: Record<string, string>,
    private readonly homes: string[],
  ) {}

  /**
   * The well-known ones and those that the command names, also inside a line for a shell. Only the PATH is searched,
   * since some are run outside the sandbox, and a command may come with a folder from elsewhere.
   */
  async for(command: string[]): Promise<Toolchain[]> {
    const words = command.flatMap((word) => word.split(/[\s;&|()]+/)).filter((word) => /^\w[\w.+-]*$/.test(word));
    const names = new Set([...WELL_KNOWN, ...words]);
    for (const name of names) if (!this.known.has(name)) this.known.set(name, this.find(name));
    for (const name of words) checkReadable(await this.known.get(name));
    return (await Promise.all([...names].map((name) => this.known.get(name)))).flatMap((found) => found ?? []);
  }

  private async find(name: string): Promise<Toolchain | undefined> {
    const found = findProgram(name, this.path);
    if (!found) return undefined;
    if (/^(python|pypy)[\d.]*$/.test(name)) return this.python(found);
    const program = isShim(found) ? await this.behind(found) : found;
    return program ? { found, program, shown: this.installationOf(program), projects: [], env: {} } : undefined;
  }

  private async behind(shim: string): Promise<string | undefined> {
    const where = WHERE[basename(shim)];
    const answer = where && (await this.ask(shim, where.args));
    return answer && realPathOf(join(answer, where.then ?? ''));
  }

  private async python(found: string): Promise<Toolchain | undefined> {
    const answer = await this.ask(found, ['-c', ASK_PYTHON]);
    if (!answer?.startsWith('{')) return undefined;
    const { executable, prefixes, userBase, path, editable } = JSON.parse(answer) as Python;
    const code = [...this.installationOf(executable), ...prefixes.flatMap((prefix) => this.codeIn(prefix))];
    const others = path.filter(
      (entry) => ![...code, '/usr/lib', '/usr/local/lib'].some((folder) => isWithin(entry, folder)),
    );
    const isInstalled = (entry: string): boolean =>
      /(-packages|\/lib\/python[\d.]+|\/lib-dynload|\.egg|\.zip)$/.test(entry);
    return {
      found,
      program: executable,
      shown: [...code, ...others.filter(isInstalled)],
      projects: [
        ...editable.flatMap((module) => [module, `${module}.py`]),
        ...others.filter((entry) => !isInstalled(entry) && !this.homes.includes(entry)).flatMap(modulesIn),
      ],
      env: userBase && path.some((entry) => isWithin(entry, userBase)) ? { PYTHONUSERBASE: userBase } : {},
    };
  }

  /** The last line that a program prints, or nothing if it fails, as a shim with no version chosen does. */
  private async ask(program: string, args: string[]): Promise<string | undefined> {
    const env = {
      ...process.env,
      PYTHONPATH: undefined,
      PYTHONHOME: undefined,
      RUSTUP_AUTO_INSTALL: '0',
      ...this.granted,
    };
    const answer = await runProgram(program, args, { env, timeoutMilliseconds: ASK_MS }).catch(() => undefined);
    return answer?.trim().split('\n').at(-1);
  }

  /** A program, with the installation around it and around each link that leads to it. */
  private installationOf(program: string): string[] {
    const real = realPathOf(program);
    if (!real) return [];
    const folders = [...linksTo(program).map(([link]) => link), real].map(dirname);
    return [program, ...folders.filter((bin) => basename(bin) === 'bin').flatMap((bin) => this.codeIn(dirname(bin)))];
  }

  private codeIn(prefix: string): string[] {
    const real = realPathOf(prefix);
    if (!real || /^\/usr(\/local)?$|\/\.local$/.test(real) || this.homes.some((home) => isWithin(home, real)))
      return [];
    const names = namesIn(prefix);
    if (!names.some((name) => name.startsWith('lib') || name === 'pkg')) return [];
    const more = Object.entries(CODE_BY_MARKER).flatMap(([mark, parts]) =>
      existsSync(join(prefix, mark)) ? parts : [],
    );
    return names.filter((name) => CODE.test(name) || more.includes(name)).map((name) => join(prefix, name));
  }
}

/** The sandbox's shell would skip an interpreter that it cannot read, and silently run another from the PATH. */
function checkReadable(toolchain: Toolchain | undefined): void {
  const path = toolchain?.shown.find((at) => existsSync(at) && !guestCanRead(statSync(at)));
  if (path) throw new InputError(`${toolchain!.found} needs ${path}, and ${unreadable(dirname(path))}.`);
}

/** Rustup's shims may be hard links to it. */
function isShim(program: string): boolean {
  const rustup = statSync(join(dirname(program), 'rustup'), { throwIfNoEntry: false });
  return SHIM.test(program) || SHIM.test(realPathOf(program)!) || rustup?.ino === statSync(program).ino;
}

/** What Python can import from a project's folder, which leaves out its .env, .git and data. */
function modulesIn(folder: string): string[] {
  const paths = namesIn(folder).map((name) => join(folder, name));
  return paths.filter((path) => /\.(py|so)$/.test(path) || existsSync(join(path, '__init__.py')));
}
