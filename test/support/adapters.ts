import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Engine } from '../../lib/engine/engine.js';
import { limitsOn } from '../../lib/engine/placement.js';
import { UNPERTURBED } from '../../lib/engine/population.js';
import { logitsOf } from './engines.js';
import { fixture, scratch, tiny } from './models.js';

const readJson = (path) => JSON.parse(readFileSync(path, 'utf8'));

/** Each tiny adapter's base, and the logits that peft gives with it. */
export const PEFT = readJson(fixture('adapters/peft.json'));

/** A copy of a tiny adapter, which names its base's folder, with its adapter_config.json changed. */
export function tinyAdapter(name, changes = {}) {
  const folder = scratch();
  cpSync(fixture(`adapters/${name}`), folder, { recursive: true });
  const path = join(folder, 'adapter_config.json');
  writeFileSync(
    path,
    JSON.stringify({ ...readJson(path), base_model_name_or_path: tiny(PEFT[name].base), ...changes }),
  );
  return folder;
}

/** The logits after the prompt that the references for a tiny checkpoint were made with. */
export async function lastLogits(checkpoint, base) {
  const { id: model, architecture } = checkpoint;
  const engine = await Engine.open(checkpoint, limitsOn({ model, architecture, longest: 100 }));
  const request = { prompt: readJson(fixture('transformers.json')).tiny[base].ids, reply: [0] };
  return logitsOf(engine, UNPERTURBED, [request]).finally(() => engine.close());
}
