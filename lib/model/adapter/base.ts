// Finds the base of an adapter that the user gave, and makes sure that it is the right one.
import { stat } from 'node:fs/promises';
import { isAbsolute } from 'node:path';
import { InputError } from '../../errors.js';
import type { Watcher } from '../../progress.js';
import { lastPart } from '../../report/parts/words.js';
import { Checkpoint } from '../checkpoint.js';
import { Adapter } from './adapter.js';
import { ADAPTER_CONFIG } from './config.js';

const OWNER_AND_NAME = /^\w[\w.-]*\/\w[\w.-]*$/;
const IN_HUB_CACHE = /models--([\w.-]+?)--([\w.-]+)[\\/]snapshots[\\/]\w+[\\/]?$/;

/** An adapter on a model, which is by default the one that it names. */
export async function openAdapted(folder: string, model: string | undefined, watcher: Watcher): Promise<Checkpoint> {
  const adapter = await Adapter.open(folder);
  const base = model ? await Checkpoint.open({ id: model }, watcher.onDownload) : await ownBase(adapter, watcher);
  const adapted = await base.with(adapter);
  if (model) await checkBase(adapter, base, watcher);
  await adapter.checkValues();
  return adapted;
}

/** A model's id on the hub, where its id or its place in the Hugging Face cache tells it. */
export function hubIdOf(model: string): string | undefined {
  return OWNER_AND_NAME.test(model) ? model : IN_HUB_CACHE.exec(model)?.slice(1).join('/');
}

/** A name for a model that tells nothing of this machine. */
export function publicName(model: string): string {
  return hubIdOf(model) ?? lastPart(model);
}

async function ownBase({ id, config }: Adapter, { onDownload }: Watcher): Promise<Checkpoint> {
  const named = config.base_model_name_or_path;
  if (!named) throw new InputError(`The adapter ${id} does not name its base. Give it with --model.`);
  const base = (await isFolder(named)) ? named : hubIdOf(named);
  const remedy = 'Give a copy of it with --model.';
  if (!base) throw new InputError(`The adapter ${id} is for the model ${named}, which is not a folder here. ${remedy}`);
  return Checkpoint.open({ id: base, revision: config.revision ?? undefined }, onDownload).catch((error: unknown) => {
    if (!(error instanceof InputError)) throw error;
    throw new InputError(`The adapter ${id} is for the model ${named}. ${error.message}\n${remedy}`);
  });
}

/** Shapes cannot tell a model from its fine-tuned twin. Two folders are compared by content, and others by name. */
async function checkBase({ id, config }: Adapter, base: Checkpoint, { onNote }: Watcher): Promise<void> {
  const named = config.base_model_name_or_path;
  if (!named) return;
  const own = (await isFolder(named)) ? await Checkpoint.open({ id: named }).catch(() => undefined) : undefined;
  const isSame = own
    ? String(await own.weightHashes()) === String(await base.weightHashes())
    : lastPart(publicName(named)).toLowerCase() === lastPart(publicName(base.id)).toLowerCase();
  if (isSame && (own || hubIdOf(named))) return;
  // A folder may have been given any name.
  if (!own && (!hubIdOf(named) || (isAbsolute(base.id) && !hubIdOf(base.id)))) {
    return onNote?.(`The adapter is for ${named}. It fits ${base.id}, but is right only if that is the same model.`);
  }
  throw new InputError(
    `The adapter ${id} is for another base: it was trained on ${named}, not on ${base.id}. Leave out --model. ` +
      `If the two are the same model, change base_model_name_or_path in its ${ADAPTER_CONFIG}.`,
  );
}

async function isFolder(path: string): Promise<boolean> {
  return (await stat(path).catch(() => undefined))?.isDirectory() ?? false;
}
