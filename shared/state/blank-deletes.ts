// PostgreSQL logs only the replica identity of a deleted row, and Debezium fills the other NOT NULL columns with the zero
// of their type. Under a `primaryKey` that is among those, every delete names one row that never was.
import type { JsonObject } from '../json/object.ts';
import type { Json } from '../json/text.ts';
import { filterMarkOf, isOfPostgres } from '../model/source.ts';
import { memberOf, metaOf } from './keys.ts';

const BLANK = /^"?(?:|0(?:\.0+)?|0{8}(?:-0{4}){3}-0{12}|1970-01-01(?:T00:00:00(?:\.0+)?)?Z?)"?$/;

export function isBlank(value: Json | undefined): boolean {
  return value !== undefined && BLANK.test(value);
}

export class BlankDeletes {
  /** Some delete has a blank in the key. */
  areAny = false;
  readonly #primaryKey: readonly string[];
  /** The key's columns that have been blank in each delete, and in no other row. A zero may be a real key, but hardly so. */
  #suspects: readonly string[];

  constructor(primaryKey: readonly string[] = []) {
    this.#primaryKey = primaryKey;
    this.#suspects = primaryKey;
  }

  isFiller(column: string): boolean {
    return this.#suspects.includes(column);
  }

  add(row: JsonObject): void {
    const meta = metaOf(row);
    const isPostgres = isOfPostgres(meta.object('source'));
    const isDelete = meta.string('op') === 'd';
    // A filter has made this one of an update, with that row's own key.
    if (filterMarkOf(meta.object('source')) === 'removed') return;
    const carried = isDelete ? (meta.object('before') ?? row) : row;
    const hasBlank = (column: string): boolean => isBlank(memberOf(carried, column));
    this.areAny ||= isDelete && this.#primaryKey.some(hasBlank);
    const isAsFiller = (column: string): boolean => hasBlank(column) === isDelete && (isPostgres || !isDelete);
    if (!this.#suspects.every(isAsFiller)) this.#suspects = this.#suspects.filter(isAsFiller);
  }
}
