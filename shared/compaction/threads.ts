import { once } from 'node:events';
import { availableParallelism, totalmem } from 'node:os';
import { Worker } from 'node:worker_threads';
import { PARTS_OF_A_COMMIT } from '../tables/policy.ts';
import type { EncodedPart, Part } from './changes/part.ts';

/** Beside the compaction function's bundle. The build makes it of `changes/thread.ts`. */
export const THREAD_FILE = 'thread.mjs';

const MIB = 1024 * 1024;
/** The main thread holds a whole batch's lines and ids. */
const MEMORY = { main: 1024 * MIB, thread: 192 * MIB } as const;

/** One for each core that there is memory for. A caller who knows of tighter limits than the system shows gives them. */
export function threadCount(cores = Infinity, memory = Infinity): number {
  const bytes = Math.min(memory, totalmem(), process.constrainedMemory() || Infinity);
  const affordable = Math.floor((bytes - MEMORY.main) / MEMORY.thread);
  return Math.max(1, Math.min(cores, availableParallelism(), affordable, PARTS_OF_A_COMMIT));
}

/** Workers start when there is work for them, and then stay, since compiling is much of their cost. Idle ones keep no process alive. */
export class Threads {
  /** With 1, none is ever started. */
  readonly count: number;
  readonly #script: string | URL;
  /** Undefined stands for one that has not been started. */
  readonly #idle: (Worker | undefined)[];
  readonly #waiting: ((worker: Worker | undefined) => void)[] = [];
  readonly #spare: SharedArrayBuffer[] = [];

  constructor(script: string | URL, count = threadCount()) {
    this.count = count;
    this.#script = script;
    this.#idle = Array.from({ length: count }, () => undefined);
  }

  /** Memory that all threads see. It is used again, because V8 answers new megabytes with full collections. */
  borrow(bytes: number): SharedArrayBuffer {
    const spare = this.#spare.pop();
    return spare && spare.byteLength >= bytes ? spare : new SharedArrayBuffer(bytes);
  }

  /** Nothing may read it any more. */
  giveBack(memory: SharedArrayBuffer): void {
    if (this.#spare.length < 2 * PARTS_OF_A_COMMIT) this.#spare.push(memory);
  }

  /** It throws only if the thread itself fails. */
  async encode(part: Part): Promise<EncodedPart | undefined> {
    let worker =
      this.#idle.length > 0
        ? this.#idle.pop()
        : await new Promise<Worker | undefined>((resolve) => this.#waiting.push(resolve));
    try {
      worker ??= new Worker(this.#script);
      worker.ref();
      worker.postMessage(part);
      const [encoded] = await once(worker, 'message');
      worker.unref();
      return encoded;
    } catch (error) {
      await worker?.terminate();
      worker = undefined;
      throw error;
    } finally {
      const next = this.#waiting.shift();
      if (next) next(worker);
      else this.#idle.push(worker);
    }
  }
}
