import { randomUUID } from 'node:crypto';
import { mkdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { messageOf } from '../shared/model/errors.ts';
import { FolderStore } from '../shared/store/folder.ts';

const SIGNALS: readonly NodeJS.Signals[] = ['SIGINT', 'SIGTERM', 'SIGHUP'];

/** Runs `work` with a temporary folder, of which nothing remains afterwards, nor after one of the `signals`. */
export function withScratch<T>(work: (scratch: FolderStore) => Promise<T>, signals = SIGNALS): Promise<T> {
  return withSpill((scratch) => work(scratch.made(signals)));
}

/** For a user's code. While that loops, a signal that is listened for would never end the program. */
export function withCodeFolder<T>(work: (scratch: FolderStore) => Promise<T>): Promise<T> {
  return withScratch(work, []);
}

/** As `withScratch`, but the folder is made only when something is put there, so a small lake needs no disk. */
export async function withSpill<T>(work: (scratch: Scratch) => Promise<T>): Promise<T> {
  const scratch = new Scratch(join(tmpdir(), `lakemark-${randomUUID()}`));
  try {
    return await work(scratch);
  } finally {
    scratch.remove();
  }
}

/** It may hold rows, which `erase` would not find there. */
class Scratch extends FolderStore {
  #isMade = false;

  made(signals = SIGNALS): this {
    if (this.#isMade) return this;
    // A closed pipe or a signal ends the program without unwinding it, and may come as soon as the folder is there.
    process.once('exit', this.remove);
    for (const signal of signals) process.once(signal, this.#end);
    try {
      mkdirSync(this.uri, { mode: 0o700 });
    } catch (cause) {
      this.remove();
      throw new Error(`Cannot make a temporary folder (${messageOf(cause)}). Set TMPDIR to one that you may write to`, {
        cause,
      });
    }
    this.#isMade = true;
    return this;
  }

  override async put(key: string, body: Uint8Array): Promise<void> {
    this.made();
    await super.put(key, body);
  }

  readonly remove = (): void => {
    process.off('exit', this.remove);
    for (const signal of SIGNALS) process.off(signal, this.#end);
    if (this.#isMade) rmSync(this.uri, { recursive: true, force: true, maxRetries: 3 });
  };

  readonly #end = (signal: NodeJS.Signals): void => {
    this.remove();
    process.kill(process.pid, signal);
  };
}
