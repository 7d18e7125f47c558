import { collect } from '../model/collections.ts';
import {
  type ByteRange,
  compareKeys,
  type ObjectStore,
  type OpenObject,
  type Pin,
  type StoredObject,
} from './store.ts';

/** A store that is only read, with all writes going to another. For a reader that wants to see what a writer would make. */
export class OverlayStore implements ObjectStore {
  readonly uri: string;
  readonly #under: ObjectStore;
  readonly #over: ObjectStore;
  readonly #written = new Set<string>();

  constructor(under: ObjectStore, over: ObjectStore) {
    this.uri = under.uri;
    this.#under = under;
    this.#over = over;
  }

  /** The store that has this key, if any has. */
  holderOf(key: string): ObjectStore {
    return this.#written.has(key) ? this.#over : this.#under;
  }

  get(key: string, range?: ByteRange): Promise<Buffer | undefined> {
    return this.holderOf(key).get(key, range);
  }

  open(key: string, pin?: Pin, start?: number): Promise<OpenObject | 'missing' | 'replaced'> {
    return this.holderOf(key).open(key, pin, start);
  }

  async *list(prefix: string, startAfter?: string): AsyncIterable<StoredObject> {
    const under = (await collect(this.#under.list(prefix, startAfter))).filter(({ key }) => !this.#written.has(key));
    const over = (await collect(this.#over.list(prefix, startAfter))).filter(({ key }) => this.#written.has(key));
    yield* [...under, ...over].sort((a, b) => compareKeys(a.key, b.key));
  }

  /** Without those that only the writes have made. */
  folders(prefix: string): Promise<string[]> {
    return this.#under.folders(prefix);
  }

  /** Only its own writes take a name: a race with the real writers is not the reader's to lose. */
  async putIfAbsent(key: string, body: Uint8Array): Promise<boolean> {
    if (this.#written.has(key)) return false;
    await this.put(key, body);
    return true;
  }

  async put(key: string, body: Uint8Array): Promise<void> {
    await this.#over.put(key, body);
    this.#written.add(key);
  }

  async delete(keys: readonly string[]): Promise<void> {
    await this.#over.delete(keys.filter((key) => this.#written.delete(key)));
  }
}
