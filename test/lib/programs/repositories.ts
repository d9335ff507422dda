// Real git repositories, and what a run would take from them.
import { execFileSync } from 'node:child_process';
import { readRequest } from '../../../lib/searches/improve/request.js';
import { scratch } from '../../support/models.js';
import { folderOf } from './tasks.js';

const OWN = ['user.name=t', 'user.email=t@example.invalid', 'core.autocrlf=false', 'protocol.file.allow=always'];

export const git = (cwd, ...args) =>
  execFileSync('git', [...OWN.flatMap((key) => ['-c', key]), ...args], { cwd, stdio: 'pipe' }).toString();

/** `forced` are tracked although they match an ignore rule. */
export function repositoryOf(files, forced = []) {
  const top = folderOf(files);
  git(top, 'init');
  git(top, 'add', '--all');
  if (forced.length > 0) git(top, 'add', '--force', ...forced);
  return top;
}

export const taskText = (program, more = '', evaluate = 'python3 evaluate.py') =>
  `description: d\nprogram: ${JSON.stringify(program)}\nevaluate: ${evaluate}\n${more}`;

export const requestOf = (folder, options = {}) => readRequest(folder, { llm: 'm', ...options }, scratch());
