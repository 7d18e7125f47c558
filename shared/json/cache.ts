/** Allows for what an entry holds beside its text. */
const ENTRY_SIZE = 100;

/**
 * A map for the results of pure functions, which outlives an invocation. When it is full it forgets everything: that
 * costs time and changes nothing, and input that never repeats cannot make it grow.
 */
export class Cache<Key, Value> {
  readonly #entries = new Map<Key, Value>();
  readonly #capacity: number;
  #size = 0;

  /** The capacity, and each entry's size, are in characters. */
  constructor(capacity: number) {
    this.#capacity = capacity;
  }

  get(key: Key): Value | undefined {
    return this.#entries.get(key);
  }

  /** The entry, which is made if there is none. */
  remember(key: Key & string, make: (key: string) => Value): Value {
    let value = this.#entries.get(key);
    if (value === undefined) {
      value = make(key);
      this.set(key, value, key.length);
    }
    return value;
  }

  set(key: Key, value: Value, size: number): void {
    if (this.#size > this.#capacity) {
      this.#entries.clear();
      this.#size = 0;
    }
    this.#size += size + ENTRY_SIZE;
    this.#entries.set(key, value);
  }
}

/** A copy of a text that is to be kept. A slice would keep alive the whole chunk of input that it was cut from. */
export function detach(text: string): string {
  return Buffer.from(text).toString();
}
