import { addressesOf, endpointsOf } from '../chat/endpoints.js';
import { changeRun } from '../coevo/run/changes.js';
import type { CoevoPlan } from '../coevo/run/plan.js';
import { termsOf } from '../coevo/run/records.js';
import { resumableSettings } from '../coevo/run/settings.js';
import { steerRun } from '../coevo/run/steering.js';
import { deviceSettings } from '../devices/settings.js';
import type { Copies, Search } from './kind.js';

/** What the kinds that run CoEvo share. Each also has a search-process.ts in its folder, which calls `serveSearch`. */
export const coevoSearch = {
  method: 'coevo',
  needs: (run, event) => ({
    model: run.plan.llm?.kind === 'local' ? run.plan.llm.source : undefined,
    device: run.plan.llm?.kind === 'local' ? (event.device ?? deviceSettings.parse(run.plan.llm)) : undefined,
    endpoints: addressesOf(endpointsOf(termsOf(run, event).server)),
  }),
  withCopies: <Plan extends CoevoPlan>(plan: Plan, { model, keys = {} }: Copies): Plan =>
    model && plan.llm?.kind === 'local'
      ? { ...plan, llm: { ...plan.llm, source: model } }
      : { ...plan, workerKeys: keys },
  steer: steerRun,
  resume: { settings: resumableSettings, change: changeRun },
} satisfies Partial<Search<CoevoPlan>>;
