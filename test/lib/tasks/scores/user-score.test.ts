import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { built, startScript } from '../../../support/processes.js';

test.skipIf(process.platform === 'win32')('time in which the run was suspended does not fail a score', async () => {
  const spec = { kind: 'command', source: 'while read _; do sleep 0.3; echo 1; done', folder: '.', timeout: 2 };
  const { child, nextLine } = startScript(`
    import { UserScore } from ${built('lib/tasks/scores/user-score.js')};
    const score = new UserScore(${JSON.stringify(spec)});
    await score.score('first', { record: {} });
    const verdict = score.score('second', { record: {} });
    process.stdout.write('asked\\n', () => process.kill(process.pid, 'SIGSTOP'));
    console.log(JSON.stringify(await verdict));
    score.close();`);
  await nextLine();
  await sleep(3000);
  child.kill('SIGCONT');
  expect(JSON.parse(await nextLine())).toEqual({ score: 1 });
});
