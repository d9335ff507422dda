// A run's models as one: each request goes through the gate to the model that it names.
import PQueue from 'p-queue';
import { Deadlines } from '../../chat/deadlines.js';
import { addressesOf, endpointsOf, withKeys, type Servers } from '../../chat/endpoints.js';
import type { Environment } from '../../chat/keys.js';
import { notSent, type Admit, type ChatModel, type ChatReply, type ChatRequest, type Turn } from '../../chat/model.js';
import { ownGpu } from '../../devices/gpu.js';
import { InputError } from '../../errors.js';
import { shellWord } from '../../settings.js';
import { NotBegun, priorityOf } from '../lag.js';
import type { CoevoPlan } from '../run/plan.js';
import { termsOf, type CoevoRun } from '../run/records.js';
import { tokensOf } from '../usage.js';
import { costOf } from './account.js';
import { Gate } from './gate.js';
import { lastGenerationOf, modelsOf } from './standing.js';

type Asker = (request: ChatRequest, turn: Turn & { admit: Admit }) => Promise<ChatReply>;

export async function openPanel(run: CoevoRun, env: Environment = process.env): Promise<ChatModel> {
  const event = await run.lastEvent();
  const terms = termsOf(run, event);
  const [gate, models] = [new Gate(run, terms), modelsOf(run.plan, terms)];
  const askers = terms.server ? await hosted(run.plan, terms.server, env) : [await local(run.plan)];
  const complete = async (request: ChatRequest, { generation = 0 }: Turn = {}): Promise<ChatReply> => {
    const index = Math.max(
      0,
      models.findIndex(({ name }) => name === request.model),
    );
    const model = models[index];
    const admit: Admit = (cap) => gate.admit({ model, request, cap, generation });
    const reply = await askers[index](request, { priority: priorityOf(generation), admit });
    if (reply.notSent && generation > lastGenerationOf(await gate.account.read(), event)) throw new NotBegun();
    if (reply.notSent) return reply;
    // A prompt that a filter refused has no tokens, and is free.
    return { ...reply, model: model.name, cost: costOf(reply, model.price) ?? (tokensOf(reply) > 0 ? undefined : 0) };
  };
  return { complete };
}

async function hosted({ workerKeys }: CoevoPlan, servers: Servers, env: Environment): Promise<Asker[]> {
  const { ServerChat } = await import('../../chat/server.js');
  const named = endpointsOf(servers).map((one) =>
    workerKeys ? { ...one, keyVariable: workerKeys[one.baseUrl] } : one,
  );
  const endpoints = withKeys(named, env);
  const { concurrency, timeout } = servers;
  const queue = new PQueue({ concurrency });
  const deadlines = new Map(addressesOf(endpoints).map((address) => [address, new Deadlines(timeout, concurrency)]));
  return endpoints.map((endpoint): Asker => {
    const { model, baseUrl, keyVariable } = endpoint;
    const shared = { queue, deadlines: deadlines.get(baseUrl)! };
    const chat = new ServerChat({ ...servers, model, baseUrl, keyVariable }, env, shared);
    const others = endpoints.filter((other) => other !== endpoint).map(({ model }) => `--llm ${shellWord(model)}`);
    // The run stops, since going on with the others would hide a wrong key or name.
    const advice = ` To go on without ${model}, resume with ${others.join(' ')}.`;
    return (request, turn) =>
      chat.complete(request, turn).catch((error: Error) => {
        const isItsFault = !(error instanceof InputError) && error.message.includes(baseUrl);
        if (others.length > 0 && isItsFault && !error.message.endsWith(advice)) error.message += advice;
        throw error;
      });
  });
}

async function local({ llm }: CoevoPlan): Promise<Asker> {
  const model = llm as Extract<CoevoPlan['llm'], { kind: 'local' }>;
  const chat = await (await import('../../chat/local.js')).LocalChat.open(model, ownGpu());
  return async (request, { admit }) => {
    const pass = await admit(model.maxTokens);
    return pass ? chat.complete(request).finally(() => pass.settle('free')) : notSent(request);
  };
}
