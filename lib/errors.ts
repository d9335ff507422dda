/** Something the user gave us is wrong. The message names the place, the cause and the way out; the exit status is 2. */
export class InputError extends Error {
  override readonly name: string = 'InputError';
}

/** A failure that trying again cannot mend, such as a damaged record or a refused key. It stops a run at once, resumably. */
export class PermanentError extends Error {
  override readonly name: string = 'PermanentError';
}

/** A store or server that cannot be reached just now. A run waits for it, however long that takes. */
export class UnreachableError extends Error {
  override readonly name: string = 'UnreachableError';
}

/** Permanent, since each new try could buy replies that cannot be kept. */
export function diskFull(folder: string): PermanentError {
  return new PermanentError(`The disk that holds ${folder} is full. Finished work is kept: make room, then go on.`);
}

export function unwritable(place: 'home' | 'store', folder: string, cause: unknown): InputError {
  return new InputError(
    `The ${place} ${folder} cannot be written (${messageOf(cause)}). Choose another with --${place}.`,
  );
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function hasCode(error: unknown, ...codes: string[]): boolean {
  return codes.includes((error as NodeJS.ErrnoException | undefined)?.code ?? '');
}

/** Native code has failed, and may have left its process unfit for more work, as CUDA does after a bad address. */
export class NativeError extends Error {
  override name = 'NativeError';
}
