// The rules on imports are in .dependency-cruiser.js.
import { readdirSync } from 'node:fs';
import { dirname } from 'node:path';
import js from '@eslint/js';
import tseslint from 'typescript-eslint';

/** More files than this cannot be taken in at a glance. */
const MOST_FILES = 20;

const folderSize = {
  create: (context) => ({
    Program(node) {
      const entries = readdirSync(dirname(context.filename), { withFileTypes: true });
      if (entries.filter((entry) => entry.isFile()).length <= MOST_FILES) return;
      context.report({
        node,
        message: `This folder holds over ${MOST_FILES} files. Move some into a folder below it.`,
      });
    },
  }),
};

export default tseslint.config(
  { ignores: ['dist', '.skerry'] },
  js.configs.recommended,
  tseslint.configs.recommended,
  { files: ['**/*.{js,mjs}'], languageOptions: { globals: { process: 'readonly', console: 'readonly' } } },
  {
    files: ['**/*.ts'],
    ignores: ['test/**'],
    rules: { '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }] },
  },
  {
    files: ['{cli,api,workers,server,lib}/**/*.ts'],
    // A page may be passed on, so it names no folder of this machine.
    ignores: ['lib/**/report/**', 'lib/**/report.ts'],
    rules: {
      'no-restricted-syntax': [
        'error',
        ...['Literal[value', 'TemplateElement[value.raw'].map((text) => ({
          selector: `${text}=/skerry (cancel|export|pause|predict|report|resume|runs|salvage|status|steer)/]`,
          message: "Write a command on a run with hint(), so that it carries the run's --home and --store.",
        })),
      ],
    },
  },
  {
    files: ['{api,workflows,activities,workers,server,lib,scripts}/**/*.ts'],
    plugins: { layout: { rules: { 'folder-size': folderSize } } },
    rules: { 'layout/folder-size': 'error' },
  },
  {
    files: ['**/*.ts'],
    ignores: ['test/**', 'lib/process/child.ts'],
    rules: {
      'no-restricted-imports': [
        'error',
        { patterns: [{ regex: '^(node:)?child_process$', message: 'Start a process with lib/process/child.ts.' }] },
      ],
    },
  },
);
