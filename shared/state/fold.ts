// The definition of current state. Every step takes a maximum by position, so neither the order in which rows are
// added nor their repeats can change the result, and nothing needs to be kept of a row that another has beaten.

import { detach } from '../json/cache.ts';
import { elementsOf, JsonObject, objectOf } from '../json/object.ts';
import { Shape } from '../json/shape.ts';
import { arrayOf, type Json, textOf } from '../json/text.ts';
import { COLUMN, isMetadataColumn, TAG_KEY } from '../model/columns.ts';
import { sortable } from '../model/position.ts';
import { formerKey, keyOf, keyValue, metaOf, spellingOf, tagOf } from './keys.ts';

export interface FoldOptions {
  readonly keyColumns: readonly string[];
  /** In the form of `flow_published_at`; inclusive. */
  readonly notBefore?: string | undefined;
  /** In the form of `flow_published_at`; exclusive. */
  readonly notAfter?: string | undefined;
}

export interface StateRow {
  /** Without metadata columns. Those of a deleted row are its last known values. */
  readonly columns: JsonObject;
  readonly deleted: boolean;
}

/** The rows that could not be applied because they lack the key. */
export interface Keyless {
  deletes: number;
  others: number;
  example?: { readonly uuid: string; readonly columns: readonly string[] };
}

/** A position and then a uuid, which decides between equal ones. Empty text stands before every row. */
type Rank = string;

interface Patch {
  readonly rank: Rank;
  /** The column's place in its row, so that the order of columns does not depend on arrival either. */
  readonly place: number;
  readonly value: Json;
}

/** All that is kept for one key. */
interface KeyHistory {
  /** The last create or full update, and its columns. */
  start: Rank;
  columns: Json;
  lastWrite: Rank;
  lastDelete: Rank;
  /** For each column, the last value after `start` from a partial update or a delete. */
  patches: Map<string, Patch> | undefined;
}

export class Fold {
  readonly keyless: Keyless = { deletes: 0, others: 0 };
  readonly #options: FoldOptions;
  readonly #histories = new Map<string, KeyHistory>();
  /** The last truncate of each shard, when the tag is a key column. The one under `null` empties all shards. */
  readonly #truncates = new Map<Json, Rank>();
  readonly #tagAt: number;
  readonly #keyShape: Shape;

  constructor(options: FoldOptions) {
    this.#options = options;
    this.#keyShape = Shape.of(options.keyColumns);
    this.#tagAt = options.keyColumns.indexOf(TAG_KEY);
  }

  /** How many there have been, deleted or not. */
  get keys(): number {
    return this.#histories.size;
  }

  /** Takes one row of the log. */
  add(row: JsonObject): void {
    const { notBefore, notAfter } = this.#options;
    const published = row.string(COLUMN.publishedAt) ?? '';
    if ((notBefore && published < notBefore) || (notAfter && published >= notAfter)) return;

    const meta = metaOf(row);
    const rank = detach(`${meta.string('position')} ${meta.string('uuid')}`);
    if (meta.get('truncate') === 'true') {
      const shard = this.#tagAt < 0 ? 'null' : tagOf(meta);
      this.#truncates.set(shard, later(rank, this.#truncates.get(shard)));
      return;
    }

    const op = meta.string('op');
    const columns = row.filter((name) => !isMetadataColumn(name));
    const key = keyOf(row, this.#keyShape);
    if (!key) {
      this.keyless[op === 'd' ? 'deletes' : 'others']++;
      this.keyless.example ??= { uuid: meta.string('uuid') ?? '', columns: columns.names };
    } else if (op === 'd') {
      // Inherited values depend on how batches were cut, and the rest of a flag-only delete may be filler.
      const real = row.get(COLUMN.onlySetDelete) === 'false' && meta.get('inherited') !== 'true';
      this.#delete(key, rank, real ? columns.filter((_, value) => value !== 'null') : this.#keyIn(columns));
    } else {
      const moved = this.#deleteOldKey(row, key, rank);
      const partial = op === 'u' && meta.get('partial') === 'true';
      // Under a new key there is nothing to merge with but the row's own earlier image.
      const earlier = moved && partial ? meta.object('before') : undefined;
      const kept = earlier?.filter((name, value) => value !== 'null' && !isMetadataColumn(name));
      this.#write(key, rank, kept?.merge(columns) ?? columns, partial && !moved);
    }
  }

  /** One row for each key that was ever seen, in the order of the keys. */
  *rows(): Iterable<StateRow> {
    for (const id of [...this.#histories.keys()].sort()) {
      const history = this.#histories.get(id) as KeyHistory;
      const shard = keyOfId(id)[this.#tagAt] ?? 'null';
      const removal = later(later(history.lastDelete, this.#truncates.get('null')), this.#truncates.get(shard));
      const deleted = removal > history.lastWrite;
      yield { columns: columnsAfter(history, deleted ? '' : removal), deleted };
    }
  }

  /** A row that was written while the key was unknown may still hold a change of key. */
  #deleteOldKey(row: JsonObject, key: JsonObject, rank: Rank): boolean {
    const meta = metaOf(row);
    const before = meta.string('op') === 'u' ? meta.object('before') : undefined;
    const former = before && formerKey(key, before);
    if (!former) return false;
    let old = this.#keyIn(row);
    for (const [column, value] of former.members()) {
      if (value !== key.get(column)) old = old.with(spellingOf(old.shape, column), value);
    }
    this.#delete(former, rank, old);
    return true;
  }

  #write(key: JsonObject, rank: Rank, columns: JsonObject, merges: boolean): void {
    const history = this.#historyOf(key);
    history.lastWrite = later(rank, history.lastWrite);
    if (merges) {
      patch(history, rank, columns);
    } else if (rank > history.start) {
      history.start = rank;
      history.columns = detach(columns.text);
      for (const [name, each] of history.patches ?? []) if (each.rank < rank) history.patches?.delete(name);
    }
  }

  #delete(key: JsonObject, rank: Rank, columns: JsonObject): void {
    const history = this.#historyOf(key);
    history.lastDelete = later(rank, history.lastDelete);
    patch(history, rank, columns);
  }

  #keyIn(columns: JsonObject): JsonObject {
    const names = this.#options.keyColumns.map((column) => spellingOf(columns.shape, column));
    return columns.filter((name) => names.includes(name));
  }

  #historyOf(key: JsonObject): KeyHistory {
    const id = idOf(key);
    let history = this.#histories.get(id);
    if (!history) {
      history = { start: '', columns: '{}', lastWrite: '', lastDelete: '', patches: undefined };
      this.#histories.set(detach(id), history);
    }
    return history;
  }
}

function patch(history: KeyHistory, rank: Rank, columns: JsonObject): void {
  if (rank < history.start) return;
  history.patches ??= new Map();
  for (const [place, [name, value]] of columns.members().entries()) {
    if (rank > (history.patches.get(name)?.rank ?? '')) {
      history.patches.set(detach(name), { rank, place, value: detach(value) });
    }
  }
}

function columnsAfter(history: KeyHistory, floor: Rank): JsonObject {
  const base = (history.start > floor ? objectOf(history.columns) : undefined) ?? JsonObject.EMPTY;
  if (!history.patches?.size) return base;
  const patches = [...history.patches]
    .filter(([, { rank }]) => rank > floor)
    .sort(([, a], [, b]) => a.place - b.place || (a.rank < b.rank ? -1 : 1));
  return JsonObject.from([...base.members(), ...patches.map(([name, { value }]) => [name, value] as const)]);
}

/** Text that tells keys apart and sorts them as a reader expects, 9 before 10. */
function idOf({ values }: JsonObject): string {
  const texts = values.map((value) => (value === 'null' ? '' : textOf(value)));
  const order = texts.join(' ').replace(/\d+/g, (digits) => `0${sortable(digits)}`);
  return `${order}\0${arrayOf(values.map(keyValue))}`;
}

function keyOfId(id: string): Json[] {
  return elementsOf(id.slice(id.lastIndexOf('\0') + 1)) ?? [];
}

function later(a: Rank, b: Rank = ''): Rank {
  return a > b ? a : b;
}
