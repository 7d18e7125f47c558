// What must be known of a whole log before any of its rows can be applied. Like the fold it takes only maxima and
// minima, so the order in which rows arrived cannot change its rules, and its memory does not grow with the log.

import { includesColumn } from '../flags/conflicts.ts';
import type { TableFlags } from '../flags/schema.ts';
import type { JsonObject } from '../json/object.ts';
import { perShape, type Shape } from '../json/shape.ts';
import { textOf } from '../json/text.ts';
import type { Resync } from '../log/notes.ts';
import { ID_TYPE_KEY, isMetadataColumn } from '../model/columns.ts';
import { POSITION_CLASS, sortable } from '../model/position.ts';
import { SOURCE_FIELD } from '../model/source.ts';
import { hasOwnValues, isSourceKey, metaOf, type TableKey } from './keys.ts';
import { earlierLoss, isReset, type Loss, losesWrongly } from './losses.ts';
import { type Scope, scopeFinder, soleTable } from './scope.ts';
import {
  classOfRank,
  eraOf,
  goByRowNumber,
  hasOrder,
  higher,
  lacksOrder,
  positionOf,
  type Rank,
  type Stamp,
  stampOf,
  tieOf,
} from './stamp.ts';

/** How one table's rows are applied. The fold and the views both take these. */
export interface StateRules {
  readonly key: TableKey;
  /** The latest first. */
  readonly resyncs: readonly Resync[];
  readonly partialUpdates: boolean;
  /** In lower case. `*` stands for all. */
  readonly nullMeansUnchanged: readonly string[];
  /** The stretch of ties in which there are both rows with their producer's order and rows without. */
  readonly mixedTies: { readonly from: string; readonly to: string } | undefined;
  /** From this time on, rows without a position lie among rows that have one. */
  readonly unplacedFrom: number | undefined;
  /** The source table of the rows that name none. */
  readonly assumedTable: string | undefined;
}

/** The source fields that name a transaction, from the databases that let two rows hold one key inside it. */
export const TRANSACTION_FIELDS = ['txId', 'txid'];

/** A string that a MongoDB `_id` of another type may be written as. */
const LOOKALIKE_ID = /^"(?:-?\d|[\da-f]{24}"|[\da-f]{8}-|[{[]|true"|false")/;

const namesOf = perShape((names) => JSON.stringify(names));

interface LoggedKey {
  readonly isWrite: boolean;
  readonly rank: Rank;
  readonly key: Shape;
  readonly row: Shape;
}

interface Extremes {
  highest: Stamp;
  /** By the source's clock. */
  latest: Stamp;
}

export class LogFacts {
  /** Some row is outranked by a clearly older one. Only the fold can tell whether they have one key. */
  mayHaveLosses = false;
  /** Some row has a lower row number than the one before it. */
  mayRestartRowNumbers = false;
  /** Some row may leave values out of the state. */
  mayLackValues = false;
  hasUpdatesOrDeletes = false;
  hasKeylessRows = false;
  hasRowsWithoutOrder = false;
  /** Some transaction shows a row that it deletes or changes, so it may have passed that row's key on to another. */
  hasDeletesInTransactions = false;
  readonly scopes = new Set<Scope>();
  readonly #flags: TableFlags;
  readonly #resyncs: readonly Resync[];
  readonly #scopeOf = scopeFinder();
  /** For each set of key columns, its highest row. Any write is higher than a delete, which may name its key otherwise. */
  readonly #keys = new Map<string, LoggedKey>();
  /** By era: of all its rows, and of each scope's. */
  readonly #extremes = new Map<string, Map<Scope | undefined, Extremes>>();
  /** By era, the first time that the positions of one source table went back. */
  readonly #resets = new Map<string, Loss>();
  #previous: Stamp | undefined;
  #lastWhole: { readonly rank: Rank; readonly row: Shape } | undefined;
  #lastNamedTruncate: Rank = '';
  #nameless: { first: Rank; last: Rank } | undefined;
  #lastUpdate: (Stamp & { readonly unchanged: readonly string[] }) | undefined;
  #highest: Rank = '';
  #lastWithoutOrder: Rank = '';
  #firstWithOrder: Rank | undefined;
  #firstPlacedAt = Infinity;
  #lastUnplacedAt = -Infinity;
  #lastUntypedId: Rank = '';
  #lastReload: Rank = '';
  readonly #idKinds = new Set<'lookalike' | 'string' | 'other'>();

  constructor(flags: TableFlags, resyncs: readonly Resync[]) {
    this.#flags = flags;
    this.#resyncs = resyncs;
  }

  /** The sets of columns in `_meta.key`, that of the highest row first. Between equal rows the wider key decides. */
  get loggedKeys(): (readonly string[])[] {
    return this.#keysInOrder.map(({ key }) => key.names);
  }

  /** Whether documents may share a key, because some rows do not say of which type their `_id` is. */
  get mayMergeIds(): boolean {
    return this.#hasUntypedIds && this.#idKinds.has('lookalike') && this.#idKinds.has('other');
  }

  /** The columns of the last create that came with all its values. */
  get wholeColumns(): readonly string[] | undefined {
    return this.#lastWhole?.row.names.filter((name) => !isMetadataColumn(name));
  }

  /** The first that no reload has made harmless. */
  get reset(): Loss | undefined {
    const open = [...this.#resets.values()].filter(({ winner }) => winner.rank > this.#lastReload);
    return open.reduce<Loss | undefined>(earlierLoss, undefined);
  }

  /** Whether rows that name no table are older than a truncate that names one, both since the last reload. */
  get truncatesNameless(): boolean {
    if (!this.#nameless || this.#nameless.last < this.#lastReload) return false;
    return this.#lastNamedTruncate > this.#nameless.first && this.#lastNamedTruncate > this.#lastReload;
  }

  /** Whether an epoch began after this position. A sample may lack the truncate that a reload starts with. */
  isReloadedAfter(position: string): boolean {
    return eraOf(positionOf(this.#highest)) > eraOf(position) || positionOf(this.#lastReload) > position;
  }

  add(row: JsonObject): void {
    const meta = metaOf(row);
    const source = meta.object('source');
    const stamp = stampOf(row, this.#resyncs);
    const scope = this.#scopeOf(source);
    if (stamp.rank > this.#highest) this.#highest = stamp.rank;
    this.#noteOrder(stamp);
    this.#noteClock(stamp, scope);
    if (meta.has('truncate')) {
      if (scope.table === undefined && stamp.rank > this.#lastReload) this.#lastReload = stamp.rank;
      if (scope.table !== undefined && stamp.rank > this.#lastNamedTruncate) this.#lastNamedTruncate = stamp.rank;
      return;
    }
    this.scopes.add(scope);
    if (scope.table === undefined) this.#noteNameless(stamp);
    this.#noteKey(row, meta, stamp);

    const op = meta.string('op');
    this.hasUpdatesOrDeletes ||= op !== 'c';
    const showsOldRow = op !== 'c' && (meta.has('before') || (op === 'd' && hasOwnValues(row)));
    this.hasDeletesInTransactions ||= showsOldRow && TRANSACTION_FIELDS.some((name) => source?.has(name));
    const isPartial = meta.has('partial') || (this.#flags.partialUpdates && meta.has('before'));
    this.mayLackValues ||=
      op === 'c'
        ? isPartial || meta.has('before')
        : (isPartial && meta.has('before')) || !!source?.has(SOURCE_FIELD.unapplied);
    if (op === 'c' && !isPartial && !meta.has('before') && stamp.rank > (this.#lastWhole?.rank ?? '')) {
      this.#lastWhole = { rank: stamp.rank, row: row.shape };
    }
    if (op === 'u' && stamp.rank > (this.#lastUpdate?.rank ?? '')) {
      this.#lastUpdate = { ...stamp, unchanged: source?.array(SOURCE_FIELD.nullMeansUnchanged)?.map(textOf) ?? [] };
    }
  }

  /** Undefined if no key is known. One that is given, here or in the flags, replaces that of the log. */
  rules(given: readonly string[] | undefined = this.#flags.primaryKey): StateRules | undefined {
    const columns = given ?? this.loggedKeys[0];
    if (!columns) return undefined;
    const isTyped = columns.includes('_id') && this.#idKinds.size > 0 && !this.#hasUntypedIds;
    const [from, to] = [tieOf(this.#firstWithOrder ?? ''), tieOf(this.#lastWithoutOrder)];
    const unchanged = this.#flags.nullMeansUnchanged ?? this.#lastUpdate?.unchanged ?? [];
    return {
      key: { columns: isTyped ? [...columns, ID_TYPE_KEY] : columns, formerNames: this.#formerNames(columns) },
      resyncs: this.#resyncs,
      partialUpdates: this.#flags.partialUpdates,
      nullMeansUnchanged: unchanged.map((name) => name.toLowerCase()),
      mixedTies: from !== '' && from <= to ? { from, to } : undefined,
      unplacedFrom: this.#firstPlacedAt <= this.#lastUnplacedAt ? this.#firstPlacedAt : undefined,
      assumedTable: soleTable(this.scopes),
    };
  }

  get #keysInOrder(): LoggedKey[] {
    const order = ({ isWrite, rank, key }: LoggedKey): string =>
      `${Number(isWrite)}${rank} ${sortable(String(key.names.length))}${key.names}`;
    return [...this.#keys.values()].sort((a, b) => (order(a) < order(b) ? 1 : -1));
  }

  get #hasUntypedIds(): boolean {
    return this.#lastUntypedId > this.#lastReload;
  }

  /** A key column counts as renamed if it is all that tells the log's key from an earlier one, and its old name is gone. */
  #formerNames(columns: readonly string[]): Map<string, string> {
    const [newest = [], ...earlier] = this.loggedKeys;
    const newestRow = this.#keysInOrder[0]?.row.names ?? [];
    const lacking = (names: readonly string[], others: readonly string[]) =>
      names.filter((name) => !includesColumn(others, name));
    const formerNames = new Map<string, string>();
    if (lacking(columns, newest).length + lacking(newest, columns).length > 0) return formerNames;
    for (const names of earlier) {
      const [[column, ...more], [former, ...moreFormer]] = [lacking(columns, names), lacking(names, columns)];
      if (!column || !former || more.length + moreFormer.length > 0 || includesColumn(newestRow, former)) continue;
      if (!formerNames.has(column) && !isSourceKey(column) && !isSourceKey(former)) formerNames.set(column, former);
    }
    return formerNames;
  }

  #noteKey(row: JsonObject, meta: JsonObject, stamp: Stamp): void {
    const key = meta.object('key');
    if (key) {
      const names = namesOf(key);
      const isWrite = meta.get('op') !== '"d"';
      const known = this.#keys.get(names);
      if (!known || (isWrite === known.isWrite ? stamp.rank > known.rank : isWrite)) {
        this.#keys.set(names, { isWrite, rank: stamp.rank, key: key.shape, row: row.shape });
      }
    } else {
      this.hasKeylessRows = true;
    }

    const id = row.get('_id');
    if (id === undefined) return;
    const type = meta.object('source')?.string(SOURCE_FIELD.idType);
    if (type !== undefined)
      this.#idKinds.add(type !== 'string' ? 'other' : LOOKALIKE_ID.test(id) ? 'lookalike' : 'string');
    else if (stamp.rank > this.#lastUntypedId) this.#lastUntypedId = stamp.rank;
  }

  #noteNameless({ rank }: Stamp): void {
    this.#nameless ??= { first: rank, last: rank };
    if (rank < this.#nameless.first) this.#nameless.first = rank;
    if (rank > this.#nameless.last) this.#nameless.last = rank;
  }

  #noteOrder(stamp: Stamp): void {
    const { rank, changedAt } = stamp;
    const previous = this.#previous;
    this.#previous = stamp;
    if (previous && rank < previous.rank && goByRowNumber(stamp, previous)) this.mayRestartRowNumbers = true;
    if (lacksOrder(rank)) {
      this.hasRowsWithoutOrder = true;
      if (rank > this.#lastWithoutOrder) this.#lastWithoutOrder = rank;
    } else if ((this.#firstWithOrder === undefined || rank < this.#firstWithOrder) && hasOrder(rank)) {
      this.#firstWithOrder = rank;
    }
    if (changedAt === undefined) return;
    const kind = classOfRank(rank);
    if (kind === POSITION_CLASS.streamed) this.#firstPlacedAt = Math.min(this.#firstPlacedAt, changedAt);
    if (kind === POSITION_CLASS.unpositioned) this.#lastUnplacedAt = Math.max(this.#lastUnplacedAt, changedAt);
  }

  #noteClock(stamp: Stamp, scope: Scope): void {
    if (stamp.changedAt === undefined) return;
    const era = eraOf(stamp.rank);
    let ofEra = this.#extremes.get(era);
    if (!ofEra) {
      ofEra = new Map();
      this.#extremes.set(era, ofEra);
    }
    for (const within of [undefined, scope]) {
      let known = ofEra.get(within);
      if (!known) {
        known = { highest: stamp, latest: stamp };
        ofEra.set(within, known);
      }
      this.#compare(stamp, known.highest, within);
      this.#compare(known.latest, stamp, within);
      known.highest = higher(known.highest, stamp);
      if (stamp.changedAt > (known.latest.changedAt ?? 0)) known.latest = stamp;
    }
  }

  #compare(loser: Stamp, winner: Stamp, within: Scope | undefined): void {
    if (!losesWrongly(loser, winner)) return;
    this.mayHaveLosses = true;
    if (!within || !isReset(loser, winner)) return;
    const era = eraOf(loser.rank);
    this.#resets.set(era, earlierLoss(this.#resets.get(era), { loser, winner }));
  }
}
