import js from '@eslint/js';
import tseslint from 'typescript-eslint';

const folders = (...names) => `(^|/)\\.\\./(${names.join('|')})/`;

/** Forbids imports in `files` whose specifier matches one of the patterns. */
const forbid = (files, ...patterns) => ({
  files,
  rules: { '@typescript-eslint/no-restricted-imports': ['error', { patterns }] },
});

const upward = (...names) => ({
  regex: folders(...names),
  message: 'Imports run one way: cli → workers → activities → lib.',
});
const libRules = [
  upward('cli', 'workers', 'activities', 'workflows'),
  { regex: '^@temporalio/', message: 'lib never imports Temporal.' },
];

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
  forbid(['lib/**'], ...libRules),
  forbid(['lib/coevo/**'], ...libRules, {
    regex: folders('equations', 'programs'),
    message: 'coevo knows a problem only through problem.ts.',
  }),
  forbid(['activities/**'], upward('cli', 'workers')),
  forbid(['workers/**'], upward('cli')),
  forbid(['workflows/**'], {
    regex: '^(?!\\./|@temporalio/workflow$)',
    allowTypeImports: true,
    message: 'Workflows import only types from outside their folder, so that they replay.',
  }),
);
