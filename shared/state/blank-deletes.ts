// PostgreSQL logs only the replica identity of a deleted row, and Debezium fills the other NOT NULL columns with the zero
// of their type. Under a key that is among those, every delete names one row that never was.
import type { JsonObject } from '../json/object.ts';
import type { Json } from '../json/text.ts';
import { MAX_COLUMNS } from '../model/columns.ts';
import { metaOf } from './keys.ts';

const BLANK = /^"?(?:|0(?:\.0+)?|0{8}(?:-0{4}){3}-0{12}|1970-01-01(?:T00:00:00(?:\.0+)?)?Z?)"?$/;

export function isBlank(value: Json | undefined): boolean {
  return value !== undefined && BLANK.test(value);
}

export class BlankDeletes {
  #deletes = 0;
  /** By column in lower case, the deletes that had a blank there. */
  readonly #counts = new Map<string, number>();

  add(row: JsonObject): void {
    const meta = metaOf(row);
    const carried = meta.object('before') ?? (meta.has('inherited') ? meta.object('key') : row);
    this.#deletes++;
    for (const [at, value] of carried?.values.entries() ?? []) {
      const name = isBlank(value) ? carried?.names[at]?.toLowerCase() : undefined;
      if (name !== undefined && (this.#counts.has(name) || this.#counts.size < MAX_COLUMNS))
        this.#counts.set(name, (this.#counts.get(name) ?? 0) + 1);
    }
  }

  isInSome(column: string): boolean {
    return this.#counts.has(column.toLowerCase());
  }

  /** A zero may be a real key, but hardly that of every delete. */
  isInAll(column: string): boolean {
    return this.#counts.get(column.toLowerCase()) === this.#deletes;
  }
}
