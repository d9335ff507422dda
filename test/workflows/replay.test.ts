// After a deliberate change to a workflow, `npm run histories` records these again.
import { readdirSync, readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { historyFromJSON } from '@temporalio/common/proto-utils';
import { DefaultLogger, Runtime, Worker } from '@temporalio/worker';
import { expect, test } from 'vitest';
import { compiledFile } from '../../lib/process/compiled.js';
import { KINDS } from '../../lib/searches/registry.js';
import { largestPayload } from '../../scripts/faults/histories.js';
import * as workflows from '../../workflows/index.js';
import { fixture } from '../support/models.js';

Runtime.install({
  logger: new DefaultLogger('ERROR', () => undefined),
  telemetryOptions: { logging: { forward: {} } },
});

const code = readFileSync(compiledFile('workflows/bundle.js'), 'utf8');
const recorded = readdirSync(fixture('histories'))
  .flatMap((name) => JSON.parse(gunzipSync(readFileSync(fixture(`histories/${name}`)))))
  .map(({ workflowId, history: json }) => {
    const history = historyFromJSON(json);
    const { workflowType, continuedExecutionRunId } = history.events[0].workflowExecutionStartedEventAttributes;
    return { workflowId, history, type: workflowType.name, isContinued: Boolean(continuedExecutionRunId) };
  });

async function failuresOf(code, histories) {
  const failures = [];
  for await (const { workflowId, error } of Worker.runReplayHistories({ workflowBundle: { code } }, histories)) {
    if (error) failures.push(`${workflowId}: ${error}`);
  }
  return failures;
}

test('every recorded history replays', async () => {
  expect(await failuresOf(code, recorded)).toEqual([]);
});

test('the histories cover every workflow, and both that continue as new', () => {
  const names = (histories) => new Set(histories.map(({ type }) => type));
  // A method's loop runs inside searchRun.
  const loops = Object.values(KINDS).map(({ search }) => search?.method);
  expect(names(recorded)).toEqual(new Set(Object.keys(workflows).filter((name) => !loops.includes(name))));
  expect(names(recorded.filter(({ isContinued }) => isContinued))).toEqual(new Set(['searchRun', 'eroIsland']));
});

test('a workflow that no longer continues as new fails its replay', async () => {
  const changed = code.replace(/HISTORY_EVENTS = \d+/, 'HISTORY_EVENTS = 1e6');
  const long = recorded.filter(({ history }) => history.events.at(-1).workflowExecutionContinuedAsNewEventAttributes);
  expect(await failuresOf(changed, long)).toEqual(Array(2).fill(expect.stringContaining('DeterminismViolationError')));
});

// The replay ties the code to these histories, and a continued one starts as small as the first.
test("a run of any length stays under a fiftieth of Temporal's limits on events and payloads", () => {
  for (const { workflowId, history } of recorded) {
    expect(history.events.length, workflowId).toBeLessThan(51_200 / 50);
    expect(largestPayload(history), workflowId).toBeLessThan(2 ** 21 / 50);
  }
});
