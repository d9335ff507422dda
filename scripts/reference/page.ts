// The text of docs/reference.md, from the commands' own flags and the schemas behind them.
import type { Command, Option } from 'commander';
import { z } from 'zod';
import { helpOf, type Schema } from '../../cli/command.js';
import { createProgram } from '../../cli/program.js';
import { TASK_FILE, taskFile } from '../../lib/programs/task.js';

export function referencePage(): string {
  const { commands } = createProgram();
  const isCommon = ({ flags }: Option): boolean =>
    commands.every(({ options }) => options.some((option) => option.flags === flags));
  const section = (command: Command): string[] => [
    `## ${command.name()}`,
    sentence(command.description()),
    `\`\`\`text\nskerry ${command.name()} ${command.usage()}\n\`\`\``,
    flagTable(command.options.filter((option) => !isCommon(option))),
  ];
  const parts = [
    '<!-- "npm run reference" writes this page from the schemas in the source. Make changes there. -->',
    '# Reference',
    'This page lists every command and flag, as `skerry COMMAND --help` does. In the library, an option is its flag in camel case. ' +
      'A flag that could have no effect is refused, and the message says what it is for.',
    [...commands.map((command) => command.name()), TASK_FILE]
      .map((name) => `[${name}](#${name.replace('.', '')})`)
      .join(' · '),
    'Every command takes these flags.',
    flagTable(commands[0].options.filter(isCommon)),
    ...commands.flatMap(section),
    `## ${TASK_FILE}`,
    'This file describes a task for [`improve`](improve.md). Where a key is also a flag, the flag overrides it.',
    keyTable(taskFile),
  ];
  return `${parts.filter(Boolean).join('\n\n')}\n`;
}

function flagTable(options: Option[]): string {
  return table(
    'Flag',
    options.map(({ flags, description }) => [flags, description]),
  );
}

function keyTable(schema: z.ZodObject): string {
  const { properties = {}, required = [] } = z.toJSONSchema(schema, { io: 'input' });
  const rows = Object.entries(properties).map(([key, value]) => [
    key,
    helpOf(value as Schema) + (required.includes(key) ? ' (required)' : ''),
  ]);
  return table('Key', rows);
}

function table(heading: string, rows: string[][]): string {
  if (rows.length === 0) return '';
  const line = (cells: string[]): string => `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`;
  const body = rows.map(([name, help]) => [`\`${name}\``, help.replace(/--[a-z][a-z-]*|\b[A-Z]+_[A-Z_*]+/g, '`$&`')]);
  return [[heading, 'Meaning'], ['---', '---'], ...body].map(line).join('\n');
}

function sentence(text: string): string {
  return `${text[0].toUpperCase()}${text.slice(1)}.`;
}
