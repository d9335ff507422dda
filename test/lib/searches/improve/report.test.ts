import { expect, test } from 'vitest';
import { openHome } from '../../../../lib/home.js';
import { scratch } from '../../../support/models.js';
import { canSandbox } from '../../sandbox/users.js';
import { improveHere, marked, numberTask, reply } from '../../programs/tasks.js';
import { pageOn, wordsOf } from '../../report/runs.js';

const exporting = (...values) => values.map((value) => reply(marked(`export default ${value};`)));

test.skipIf(!canSandbox)(
  'a minimised score keeps its sign, and the page has the diff and each kind of failure',
  async () => {
    const home = openHome({ home: scratch() });
    const heldOut = 'heldOut:\n  evaluate: node evaluate.mjs other.txt\n  files: [other.txt]';
    const task = numberTask(`minimize: true\n${heldOut}`, { 'other.txt': '10' });
    const replies = exporting(0.5, 3, NaN, 'nothing');
    await improveHere(task, replies, { samples: 4, repeats: 0 }, { home, name: 'better' });
    await improveHere(task, exporting(2), { samples: 1, repeats: 0 }, { home, name: 'stuck' });

    const page = await pageOn(home.folder, 'better');
    expect(wordsOf(page)).toMatch(/also beats.*Held-out score 10 → 5 .*Training score 1 → 0.5 /);
    expect(page).toContain('<del>- export default 1;</del><ins>+ export default 0.5;</ins>');
    expect(wordsOf(page)).toMatch(
      /2 of 4 proposals failed.*ended the evaluator with an error\|1\|25%.*not finite\|1\|25%/,
    );
    expect(wordsOf(page)).toMatch(/Ancestry.*Given at the start.*training score 0.5/);
    expect(wordsOf(await pageOn(home.folder, 'stuck'))).toContain('No candidate has beaten the starting program.');
    expect(wordsOf(await pageOn(home.folder, 'better', 'stuck'))).toMatch(
      /“better” has the best held-out score, 5\..*held out\|5\|10\|10\|/,
    );
  },
);
