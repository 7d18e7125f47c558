// PostgreSQL logs only the replica identity of a deleted row, and Debezium fills the other NOT NULL columns with the zero
// of their type. Under a `primaryKey` that is among those, every delete names one row that never was.
import type { JsonObject } from '../json/object.ts';
import type { Json } from '../json/text.ts';
import type { BlankNote } from '../log/notes.ts';
import { HASH, hashStartOf } from '../model/hash.ts';
import { filterMarkOf, isOfPostgres } from '../model/source.ts';
import { memberOf, metaOf } from './keys.ts';

const BLANK = /^"?(?:|0(?:\.0+)?|0{8}(?:-0{4}){3}-0{12}|1970-01-01(?:T00:00:00(?:\.0+)?)?Z?)"?$/;

export function isBlank(value: Json): boolean {
  return BLANK.test(value);
}

/** For a reader that has no notes of which hashes are those of blanks. */
export function mayBeBlank(value: Json = 'null'): boolean {
  return isBlank(value) || HASH.test(value);
}

export class BlankDeletes {
  /** Some delete has a blank in the key. */
  areAny = false;
  readonly #primaryKey: readonly string[];
  readonly #hashed: readonly BlankNote[];
  /** The key's columns that have been blank in each delete, and in no other row. A zero may be a real key, but hardly so. */
  #suspects: readonly string[];

  constructor(primaryKey: readonly string[] = [], hashed: readonly BlankNote[] = []) {
    this.#hashed = hashed;
    this.#primaryKey = primaryKey;
    this.#suspects = primaryKey;
  }

  /** In the delete of a row that never was. */
  isFiller(row: JsonObject, column: string): boolean {
    const blank = this.#blankIn(row, column);
    return blank === '""' || (blank !== undefined && this.#suspects.includes(column));
  }

  add(row: JsonObject): void {
    const meta = metaOf(row);
    const isPostgres = isOfPostgres(meta.object('source'));
    const isDelete = meta.string('op') === 'd';
    // A filter has made this one of an update, with that row's own key.
    if (filterMarkOf(meta.object('source')) === 'removed') return;
    const carried = isDelete ? (meta.object('before') ?? row) : row;
    const hasBlank = (column: string): boolean => this.#blankIn(carried, column) !== undefined;
    this.areAny ||= isDelete && this.#primaryKey.some(hasBlank);
    const isAsFiller = (column: string): boolean => hasBlank(column) === isDelete && (isPostgres || !isDelete);
    if (!this.#suspects.every(isAsFiller)) this.#suspects = this.#suspects.filter(isAsFiller);
  }

  #blankIn(row: JsonObject, column: string): Json | undefined {
    const value = memberOf(row, column) ?? 'null';
    return isBlank(value) ? value : this.#hashed.find(({ hash }) => hash === hashStartOf(value))?.value;
  }
}
