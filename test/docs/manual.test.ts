import { existsSync, readdirSync } from 'node:fs';
import { join, posix } from 'node:path';
import GithubSlugger from 'github-slugger';
import { parse } from 'shell-quote';
import { expect, test } from 'vitest';
import { createProgram } from '../../cli/program.js';
import { manual, pages, read, root, tokensOf } from './pages.js';

/** A newcomer should be able to read all of it at one sitting. */
const MOST_WORDS = 18_000;

function resolves(target) {
  const [path, anchor] = target.split('#');
  if (!existsSync(join(root, path))) return false;
  const slugger = new GithubSlugger();
  return !anchor || tokensOf(path, 'heading').some(({ text }) => slugger.slug(text) === anchor);
}

/** The arguments of each `skerry` command in some lines of shell, or in a comment that is one. */
function commandsIn(text) {
  return text
    .replaceAll('\\\n', ' ')
    .split('\n')
    .flatMap((line) => /^(?:# |\/\/ |npx |(?:\w+=\S+ )*)skerry (.*)/.exec(line)?.[1] ?? [])
    .map((line) => {
      const words = parse(line).map((word) => word.pattern ?? word);
      const end = words.findIndex((word) => typeof word !== 'string');
      return end < 0 ? words : words.slice(0, end);
    });
}

/** Why the real program would not parse these arguments, if it would not. No command is run. */
function complaintAbout(args) {
  const program = createProgram();
  for (const command of [program, ...program.commands]) command.configureOutput({ writeOut() {}, writeErr() {} });
  for (const command of program.commands) {
    command.action(() => undefined);
    for (const option of command.options) {
      const choices = /<([\w-]+(?:\|[\w-]+)+)>/.exec(option.flags)?.[1];
      if (choices) option.choices(choices.split('|'));
    }
  }
  try {
    program.parse(args, { from: 'user' });
  } catch (error) {
    return error.exitCode === 0 ? undefined : error;
  }
}

test('the manual stays within its limit of words', () => {
  expect(manual.flatMap((page) => read(page).match(/\S+/g)).length).toBeLessThan(MOST_WORDS);
});

test.each([...pages, 'docs/reference.md', 'CHANGELOG.md'])('the links of %s resolve', (page) => {
  const targets = tokensOf(page, 'link', 'image')
    .filter(({ href }) => !/^https?:/.test(href))
    .map(({ href }) => (href.startsWith('#') ? page + href : posix.join(posix.dirname(page), href)));
  expect(targets.filter((target) => !resolves(target))).toEqual([]);
});

test('the pages that the source points at exist', () => {
  const targets = ['api', 'cli', 'lib', 'scripts', 'server', 'workers']
    .flatMap((folder) => readdirSync(join(root, folder), { recursive: true }).map((name) => join(folder, name)))
    .filter((path) => /\.(ts|py)$/.test(path))
    .flatMap((path) => read(path).match(/\bdocs\/[\w-]+\.md(#[\w-]+)?/g) ?? []);
  expect(targets).toContain('docs/sandbox.md');
  expect(targets.filter((target) => !resolves(target))).toEqual([]);
});

test('a wrong link, command, flag or value would be noticed', () => {
  expect(['docs/none.md', 'docs/runs.md#none'].filter(resolves)).toEqual([]);
  const wrong = commandsIn(
    'skerry evolv a\nKEY=1 skerry evolve a --nois dense > out\n# skerry evolve a --noise loud\nskerry status',
  );
  expect(wrong.map((args) => complaintAbout(args)?.code)).toEqual([
    'commander.unknownCommand',
    'commander.unknownOption',
    'commander.invalidArgument',
    'commander.missingArgument',
  ]);
});

// The architecture page shows how to add a command, so it may name one that does not exist.
test.each(pages.filter((page) => page !== 'docs/architecture.md'))('the commands and flags of %s exist', (page) => {
  const complaints = tokensOf(page, 'code', 'codespan').flatMap(({ type, text }) =>
    commandsIn(text)
      .map(complaintAbout)
      // A sentence may name a command without its arguments.
      .filter((error) => error && !(type === 'codespan' && error.code === 'commander.missingArgument')),
  );
  expect(complaints.map(({ message }) => message)).toEqual([]);

  const known = createProgram().commands.flatMap(({ options }) => options.map(({ long }) => long));
  const named = tokensOf(page, 'codespan').flatMap(({ text }) =>
    text.startsWith('--') ? text.match(/--[\w-]+/g) : [],
  );
  expect(named.filter((flag) => flag !== '--help' && !known.includes(flag))).toEqual([]);
});
