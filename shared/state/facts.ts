// What one reading of a log shows: its rules, whether its state may be in doubt, and what its views must allow for. Its
// memory does not grow with the log.

import type { TableFlags } from '../flags/schema.ts';
import type { JsonObject } from '../json/object.ts';
import type { Shape } from '../json/shape.ts';
import type { BlankNote, Resync } from '../log/notes.ts';
import { isMetadataColumn } from '../model/columns.ts';
import { POSITION_CLASS, sortable } from '../model/position.ts';
import { filterMarkOf, SOURCE_FIELD } from '../model/source.ts';
import { BlankDeletes } from './blank-deletes.ts';
import { Clocks } from './clocks.ts';
import { deleteMarkOf } from './delete-marks.ts';
import { isSinkTombstone, LateFiles, SecondStarts } from './file-order.ts';
import { hasOwnValues, metaOf } from './keys.ts';
import { Layouts } from './layouts.ts';
import type { Loss } from './losses.ts';
import { Evidence, TRANSACTION_FIELDS } from './rules.ts';
import {
  classOfRank,
  eraOf,
  goByRowNumber,
  hasOrder,
  lacksOrder,
  positionOf,
  type Rank,
  type Stamp,
  stampOf,
  tieOf,
} from './stamp.ts';

export class LogFacts extends Evidence {
  /** Some row has a lower row number than the one before it. */
  mayRestartRowNumbers = false;
  /** Some row may leave values out of the state. */
  mayLackValues = false;
  /** Some row says in a column that it was deleted. */
  hasDeleteMarks = false;
  hasUpdatesOrDeletes = false;
  hasKeylessRows = false;
  hasPartialRows = false;
  hasRowsWithoutOrder = false;
  /** Some transaction shows a row that it deletes or changes, so it may have passed that row's key on to another. */
  hasDeletesInTransactions = false;
  hasSinkTombstones = false;
  readonly blankDeletes: BlankDeletes;
  readonly clocks = new Clocks();
  readonly lateFiles = new LateFiles();
  readonly secondStarts = new SecondStarts();
  readonly layouts: Layouts;
  readonly #flags: TableFlags;
  readonly #resyncs: readonly Resync[];
  #previous: Stamp | undefined;
  #lastWhole: { readonly rank: Rank; readonly row: Shape } | undefined;
  #lastNamedTruncate: Rank = '';
  #nameless: { first: Rank; last: Rank } | undefined;
  #highest: Rank = '';
  #lastWithoutOrder: Rank = '';
  #firstWithOrder: Rank | undefined;
  #firstPlacedAt = Infinity;
  #lastUnplacedAt = -Infinity;

  constructor(
    flags: TableFlags,
    resyncs: readonly Resync[],
    key: readonly string[] | undefined = flags.primaryKey,
    blanks?: readonly BlankNote[],
  ) {
    super(flags, resyncs);
    this.blankDeletes = new BlankDeletes(key, blanks);
    this.layouts = new Layouts(flags);
    this.#flags = flags;
    this.#resyncs = resyncs;
  }

  /** Whether some tie may have both rows with their producer's order and rows without. */
  get mayMixTies(): boolean {
    return this.#firstWithOrder !== undefined && tieOf(this.#firstWithOrder) <= tieOf(this.#lastWithoutOrder);
  }

  /** Whether rows without a position lie, by the source's clock, among rows that have one. */
  get hasUnplacedRows(): boolean {
    return this.#firstPlacedAt <= this.#lastUnplacedAt;
  }

  /** The columns of the last create that came with all its values. */
  get wholeColumns(): readonly string[] | undefined {
    return this.#lastWhole?.row.names.filter((name) => !isMetadataColumn(name));
  }

  /** The first that no reload has made harmless. */
  get reset(): Loss | undefined {
    return this.clocks.firstResetAfter(this.lastReload);
  }

  /** Whether rows that name no table are older than a truncate that names one, both since the last reload. */
  get truncatesNameless(): boolean {
    if (!this.#nameless || this.#nameless.last < this.lastReload) return false;
    return this.#lastNamedTruncate > this.#nameless.first && this.#lastNamedTruncate > this.lastReload;
  }

  /** Whether an epoch began after this position. A sample may lack the truncate that a reload starts with. */
  isReloadedAfter(position: string): boolean {
    return eraOf(positionOf(this.#highest)) > eraOf(position) || positionOf(this.lastReload) > position;
  }

  isReloadedSince(epoch: number): boolean {
    return this.isReloadedAfter(endOf(epoch));
  }

  /** The same, but only if the reload's truncate has been read. */
  showsReloadSince(epoch: number): boolean {
    return positionOf(this.lastReload) > endOf(epoch);
  }

  /** No row has followed the last reload. */
  get endsWithReload(): boolean {
    return this.#highest === this.lastReload;
  }

  override add(row: JsonObject): void {
    super.add(row);
    const meta = metaOf(row);
    const source = meta.object('source');
    const stamp = stampOf(row, this.#resyncs);
    const scope = this.scopeOf(source);
    if (stamp.rank > this.#highest) this.#highest = stamp.rank;
    this.#noteOrder(stamp);
    this.lateFiles.add(stamp.rank);
    this.secondStarts.add(stamp, row);
    this.clocks.add(stamp, scope);
    if (meta.has('truncate')) {
      if (scope.table !== undefined && stamp.rank > this.#lastNamedTruncate) this.#lastNamedTruncate = stamp.rank;
      return;
    }
    if (scope.table === undefined) this.#noteNameless(stamp);
    this.layouts.add(row, stamp);
    this.hasKeylessRows ||= !meta.object('key');

    const op = meta.string('op');
    this.hasUpdatesOrDeletes ||= op !== 'c';
    this.blankDeletes.add(row);
    this.hasSinkTombstones ||= op === 'd' && isSinkTombstone(stamp.rank);
    this.hasDeleteMarks ||= op === 'c' && deleteMarkOf(row) !== undefined;
    const mark = filterMarkOf(source);
    this.mayLackValues ||= mark === 'matched';
    const showsOldRow = op !== 'c' && (meta.has('before') || mark === 'unmatched' || (op === 'd' && hasOwnValues(row)));
    this.hasDeletesInTransactions ||= showsOldRow && TRANSACTION_FIELDS.some((name) => source?.has(name));
    const isPartial = meta.has('partial') || (this.#flags.partialUpdates && meta.has('before'));
    this.hasPartialRows ||= meta.has('partial');
    this.mayLackValues ||=
      op === 'c'
        ? isPartial || meta.has('before')
        : (isPartial && meta.has('before')) || !!source?.has(SOURCE_FIELD.unapplied);
    if (op === 'c' && !isPartial && !meta.has('before') && stamp.rank > (this.#lastWhole?.rank ?? '')) {
      this.#lastWhole = { rank: stamp.rank, row: row.shape };
    }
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
}

/** A position after all of an epoch's. */
function endOf(epoch: number): string {
  return `${sortable(String(epoch))}-~`;
}
