// Sorts the rows of a log by key, in memory. steps.ts, history.ts and settle.ts say what they come to.
import { detach } from '../json/cache.ts';
import { elementsOf, type JsonObject } from '../json/object.ts';
import { scanOwn } from '../json/scan.ts';
import { type Json, textOf } from '../json/text.ts';
import { COLUMN } from '../model/columns.ts';
import { POSITION_CLASS, sortable } from '../model/position.ts';
import { filterMarkOf } from '../model/source.ts';
import { isLoaded } from './file-order.ts';
import type { StateRow } from './history.ts';
import { metaOf } from './keys.ts';
import type { StateRules } from './rules.ts';
import type { Scope } from './scope.ts';
import { type Settled, settle } from './settle.ts';
import { classOfRank, eraOf, higher, type Stamp, timeOf } from './stamp.ts';
import { isTruncate, StepReader, userColumnsOf } from './steps.ts';
import { Truncates } from './truncates.ts';

/** A key's rows are settled, and the beaten ones dropped, once it has this many and then whenever they have doubled. */
const FEW_ROWS = 4;

/** What a key takes beside its text, roughly. */
const KEY_BYTES = 200;

export interface FoldOptions {
  /** In the form of `flow_published_at`; inclusive. */
  readonly notBefore?: string | undefined;
  /** In the form of `flow_published_at`; exclusive. */
  readonly notAfter?: string | undefined;
  /** Epoch milliseconds by the source's clock, or else the publish time; inclusive. */
  readonly asOf?: number | undefined;
  /** Keys beyond so many bytes are left out, for a check that must not outgrow its memory. */
  readonly maxBytes?: number;
}

export function isWithin(row: JsonObject, { notBefore, notAfter, asOf }: FoldOptions): boolean {
  const published = row.string(COLUMN.publishedAt) ?? '';
  if ((notBefore && published < notBefore) || (notAfter && published >= notAfter)) return false;
  return asOf === undefined || timeOf(row) <= asOf;
}

export interface KeylessRow {
  readonly uuid: string;
  /** Those that it came with. */
  readonly columns: readonly string[];
  /** It is a backfill's, or the delete that a filter or a route wrote under the key of that time. */
  readonly from: 'file' | 'filter' | undefined;
  /** It is a delete with only the key of that time. A filter leaves no more if the row may not have passed it. */
  readonly isKeyAlone: boolean;
}

/** The rows that could not be applied because they lack the key. */
export interface Keyless {
  deletes: number;
  others: number;
  example?: KeylessRow | undefined;
}

/** Rows of the log that change one key. */
export interface KeyRows {
  readonly id: string;
  /** Sorts keys as a reader expects, 9 before 10. */
  readonly order: string;
  readonly lines: readonly Json[];
}

export class Fold {
  readonly rules: StateRules;
  /** False once `maxBytes` has left a key out. */
  isWhole = true;
  hasKeys = false;
  /** Of the rows that it holds. */
  bytes = 0;
  readonly #options: FoldOptions;
  readonly #reader: StepReader;
  readonly #truncates: Truncates;
  readonly #keys = new Map<string, { lines: Json[]; limit: number }>();
  /** By scope, era and class, with the highest among them, since a truncate may yet make them harmless. */
  readonly #keyless = new Map<Scope, Map<string, Keyless & { last: Stamp }>>();

  constructor(rules: StateRules, options: FoldOptions = {}) {
    this.rules = rules;
    this.#options = options;
    this.#reader = new StepReader(rules);
    this.#truncates = new Truncates(rules);
  }

  get keyless(): Keyless {
    const sum: Keyless = { deletes: 0, others: 0 };
    for (const [scope, groups] of this.#keyless) {
      for (const { deletes, others, example, last } of groups.values()) {
        if (this.#truncates.of(scope).some((truncate) => isAbove(truncate, last))) continue;
        sum.deletes += deletes;
        sum.others += others;
        sum.example ??= example;
      }
    }
    return sum;
  }

  /** Takes one row of the log. All come before the first result is asked for. */
  add(row: JsonObject): void {
    if (!isWithin(row, this.#options)) return;
    if (isTruncate(row)) {
      this.#truncates.add(this.#reader.placeOf(row));
      return;
    }
    const ids = this.#reader.idsOf(row);
    if (ids.length === 0) this.#addKeyless(row);
    for (const id of ids) this.#addTo(id, row);
  }

  /** One row for each key that it holds, in the order of the keys unless that is not wanted. */
  *rows({ sorted = true } = {}): Iterable<StateRow> {
    const keys = sorted ? this.#sorted() : [...this.#keys].map(([id, { lines }]) => ({ id, lines }));
    for (const { id, lines } of keys) yield this.settle(id, lines).state;
  }

  /** Hands over the keys that it holds, in order. The caller settles each once it has all of that key's rows. */
  drain(): KeyRows[] {
    const keys = this.#sorted();
    this.#keys.clear();
    this.bytes = 0;
    return keys;
  }

  settle(id: string, lines: readonly Json[]): Settled {
    return settle(
      lines.map((line) => this.#reader.stepOf(rowOf(line), id)),
      this.#truncates,
    );
  }

  #sorted(): KeyRows[] {
    const keys = [...this.#keys].map(([id, { lines }]) => ({ id, order: sortKeyOf(id), lines }));
    return keys.sort((a, b) => (a.order < b.order ? -1 : 1));
  }

  #addTo(id: string, row: JsonObject): void {
    const line = detach(row.text);
    const known = this.#keys.get(id);
    this.hasKeys = true;
    if (!known && this.bytes >= (this.#options.maxBytes ?? Infinity)) {
      this.isWhole = false;
    } else if (!known) {
      this.#keys.set(detach(id), { lines: [line], limit: FEW_ROWS });
      this.bytes += KEY_BYTES + id.length + line.length;
    } else {
      known.lines.push(line);
      this.bytes += line.length;
      if (known.lines.length < known.limit) return;
      const kept = this.settle(id, known.lines)
        .kept()
        .map(({ text }) => text);
      this.bytes -= lengthOf(known.lines) - lengthOf(kept);
      known.lines = kept;
      known.limit = Math.max(FEW_ROWS, 2 * kept.length);
    }
  }

  #addKeyless(row: JsonObject): void {
    const last = this.#reader.placeOf(row);
    const groups = this.#keyless.get(last.scope) ?? new Map<string, Keyless & { last: Stamp }>();
    const name = `${eraOf(last.rank)} ${classOfRank(last.rank)}`;
    const keyless = groups.get(name) ?? { deletes: 0, others: 0, last };
    this.#keyless.set(last.scope, groups.set(name, keyless));
    const meta = metaOf(row);
    keyless.last = higher<Stamp>(keyless.last, last);
    keyless[meta.string('op') === 'd' ? 'deletes' : 'others']++;
    keyless.example ??= keylessRow(row, last);
  }
}

function keylessRow(row: JsonObject, stamp: Stamp): KeylessRow {
  const meta = metaOf(row);
  const own = meta.has('inherited') ? (meta.object('before') ?? meta.object('key')) : undefined;
  const isDelete = meta.string('op') === 'd';
  const isByFilter = isDelete && filterMarkOf(meta.object('source')) !== undefined;
  const columns = (own ?? userColumnsOf(row)).names;
  return {
    uuid: meta.string('uuid') ?? '',
    columns,
    from: isByFilter ? 'filter' : isLoaded(stamp) ? 'file' : undefined,
    isKeyAlone: isDelete && columns.length > 0 && columns.every((name) => meta.object('key')?.has(name)),
  };
}

/** A line that has been read as a row of the log before. */
export function rowOf(line: Json): JsonObject {
  const scanned = scanOwn(line);
  if (!scanned.ok || !scanned.object) throw new Error('a line is no row of the log');
  return scanned.object;
}

export function sortKeyOf(id: string): string {
  const texts = (elementsOf(id) ?? []).map((value) => (value === 'null' ? '' : textOf(value)));
  return `${texts.join(' ').replace(/\d+/g, (digits) => `0${sortable(digits)}`)}\0${id}`;
}

function lengthOf(lines: readonly string[]): number {
  return lines.reduce((sum, { length }) => sum + length, 0);
}

/** A row without a position is placed after a truncate of its era that is no later by the source's clock. */
function isAbove(truncate: Stamp, row: Stamp): boolean {
  const mayFollow =
    classOfRank(row.rank) === POSITION_CLASS.unpositioned && classOfRank(truncate.rank) === POSITION_CLASS.streamed;
  const follows =
    mayFollow &&
    eraOf(row.rank) === eraOf(truncate.rank) &&
    (row.changedAt ?? -Infinity) >= (truncate.changedAt ?? Infinity);
  return truncate.rank > row.rank && !follows;
}
