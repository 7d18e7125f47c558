import { randomUUID } from 'node:crypto';
import { deflateRawSync, inflateRawSync } from 'node:zlib';
import type { ObjectStore } from './store.ts';

const PART_CHARACTERS = 512 * 1024;

/** Lines that are set aside in a scratch store, to be read once and in order. A few stay in memory. */
export class Spool {
  readonly #scratch: ObjectStore;
  readonly #name = randomUUID();
  #parts = 0;
  #lines: string[] = [];
  #characters = 0;

  constructor(scratch: ObjectStore) {
    this.#scratch = scratch;
  }

  /** Tells whether it is time to `flush`. */
  add(line: string): boolean {
    this.#lines.push(line);
    this.#characters += line.length;
    return this.#characters >= PART_CHARACTERS;
  }

  async flush(): Promise<void> {
    if (this.#lines.length === 0) return;
    const bytes = deflateRawSync(this.#lines.splice(0).join('\n'), { level: 1 });
    this.#characters = 0;
    await this.#scratch.put(`${this.#name}/${this.#parts++}`, bytes);
  }

  async *read(): AsyncGenerator<string[], void> {
    for (let part = 0; part < this.#parts; part++) {
      const key = `${this.#name}/${part}`;
      const bytes = await this.#scratch.get(key);
      if (!bytes) throw new Error(`The temporary file ${this.#scratch.uri}/${key} is gone. Run the command again`);
      await this.#scratch.delete([key]);
      yield inflateRawSync(bytes).toString().split('\n');
    }
    yield this.#lines.splice(0);
  }
}
