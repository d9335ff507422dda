// Runs the blocks that open with "sh tested". Those of one page run in order, in a folder that has only the examples.
import { execFile } from 'node:child_process';
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { quote } from 'shell-quote';
import { expect, test } from 'vitest';
import { canSandbox } from '../lib/sandbox/users.js';
import { scratch } from '../support/models.js';
import { pages, root, tokensOf } from './pages.js';

/** What a page tells its reader to expect. */
const PROMISED = {
  'README.md': [/Period.* = 6\.2\d+/],
  'docs/tutorial-evolve.md': [/Held.out/i, /Report: .*birds\.html/, /Wrote the winner of birds/],
  'docs/tutorial-discover.md': [
    /^ *Period = 2\*pi(\/sqrt\(Gravity\/Length\)|\*sqrt\(Length\/Gravity\))$/m,
    /^2,1,9\.81,2\.0\d+/m,
    /p +0\.(49|50)/,
    /q +-0\.(49|50)/,
  ],
  'docs/tutorial-improve.md': [/Wrote .*skerry\.yaml/, /counts the syllables/],
};

const scriptOf = (page) =>
  tokensOf(page, 'code')
    .filter(({ lang }) => lang === 'sh tested')
    .map(({ text }) => text)
    .join('\n');

test.for([...new Set([...Object.keys(PROMISED), ...pages.filter(scriptOf)])])(
  'the quick examples of %s run',
  async (page, { skip, signal }) => {
    const script = scriptOf(page);
    skip(script.includes('skerry improve') && !canSandbox);
    const cwd = scratch();
    cpSync(join(root, 'examples'), join(cwd, 'examples'), { recursive: true });
    const skerry = `skerry() { ${quote([process.execPath, join(root, 'dist/cli/main.js')])} "$@"; }`;
    const env = { ...process.env, SKERRY_HOME: undefined, SKERRY_API_KEY: undefined, OPENAI_API_KEY: undefined };
    const { stdout } = await promisify(execFile)('sh', ['-ec', `${skerry}\n${script}`], { cwd, env, signal });
    for (const promise of PROMISED[page] ?? []) expect(stdout).toMatch(promise);
  },
);
