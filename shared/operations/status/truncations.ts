// Two ways in which a truncate leaves a table emptier than someone expects.

import type { JsonObject } from '../../json/object.ts';
import { POSITION_CLASS } from '../../model/position.ts';
import { commandLine } from '../../model/wording.ts';
import { type Doubt, question } from '../../state/questions.ts';
import { classOfRank, eraOf, higher, positionOf, type Stamp, stampOf } from '../../state/stamp.ts';
import { isTruncate } from '../../state/steps.ts';
import type { TableLog } from '../../state/table-log.ts';
import { isSnapshotRow } from '../creates.ts';
import { sourceOf } from '../stored-rules.ts';

interface Era {
  /** By the source's clock. */
  firstChange: number;
  lastChange: number;
  /** It has rows that are no new changes: those of any snapshot, and plain ones. */
  hasResent: boolean;
}

export class Truncations {
  readonly #log: TableLog;
  #highest: Stamp | undefined;
  #lastReload: Stamp | undefined;
  /** Of those that the source sent. */
  #lastTruncate: Stamp | undefined;
  /** The row without a source position or time that was published last. */
  #lastLoaded: Stamp | undefined;

  /** By era. */
  readonly #eras = new Map<string, Era>();

  constructor(log: TableLog) {
    this.#log = log;
  }

  add(row: JsonObject, inSequence: boolean): void {
    const stamp = stampOf(row, this.#log.resyncs);
    const isStreamed = classOfRank(stamp.rank) === POSITION_CLASS.streamed;
    this.#highest = higher(this.#highest, stamp);
    if (isTruncate(row)) {
      if (isStreamed) this.#lastTruncate = higher(this.#lastTruncate, stamp);
      else if (sourceOf(row) === undefined && inSequence) this.#lastReload = higher(this.#lastReload, stamp);
      return;
    }
    const { changedAt, publishedAt, rank } = stamp;
    if (!isStreamed && changedAt === undefined && publishedAt >= (this.#lastLoaded?.publishedAt ?? 0))
      this.#lastLoaded = stamp;
    const era = this.#eras.get(eraOf(rank)) ?? { firstChange: Infinity, lastChange: -Infinity, hasResent: false };
    this.#eras.set(eraOf(rank), era);
    era.firstChange = Math.min(era.firstChange, changedAt ?? Infinity);
    era.lastChange = Math.max(era.lastChange, changedAt ?? -Infinity);
    era.hasResent ||= changedAt === undefined || isSnapshotRow(row, stamp);
  }

  /** Whether all that has followed the last reload is newer than all before it. A log that is read again is not. */
  get #awaitsRows(): boolean {
    const reload = this.#lastReload;
    // The rows that were sent again may have expired since.
    if (!reload || reload.publishedAt < Date.parse(this.#log.rewrites.expired?.before ?? '')) return false;
    const start = eraOf(reload.rank);
    const eras = [...this.#eras];
    const earlier = eras.flatMap(([name, { lastChange }]) => (name < start ? lastChange : []));
    const lastBefore = earlier.length > 0 ? Math.max(...earlier) : reload.publishedAt;
    return eras.every(([name, { hasResent, firstChange }]) => name < start || (!hasResent && firstChange > lastBefore));
  }

  warnings(): Doubt[] {
    const { name, sourceNames, flags } = this.#log.table;
    const [highest, truncate, loaded] = [this.#highest, this.#lastTruncate, this.#lastLoaded];
    if (!highest) return [];
    // After a truncate of the source's, new changes are all that there is to send.
    if (this.#awaitsRows && (truncate?.rank ?? '') < (this.#lastReload?.rank ?? '')) {
      // Its rows may all go to other tables by now.
      if (flags.routeTo !== undefined && sourceNames.length === 0) return [];
      const since = highest.rank === this.#lastReload?.rank ? 'no row has' : 'only new changes have';
      return [
        question(
          ['reload', name, positionOf(this.#lastReload?.rank ?? '')],
          `${name} was emptied for a reload, and ${since} come since. Have the table sent again, by a snapshot or an export.`,
          'it had no rows to send',
        ),
      ];
    }
    // A truncate of one of several merged tables may spare such rows.
    if (!truncate || !loaded || sourceNames.length > 0 || loaded.publishedAt <= truncate.publishedAt) return [];
    if (eraOf(loaded.rank) !== eraOf(truncate.rank) || eraOf(truncate.rank) !== eraOf(highest.rank)) return [];
    return [
      `In ${name}, rows that were loaded after the source's truncate sort before it, and are not in the state. Run ${commandLine('resync', name)}, and then load an export that is taken after that.`,
    ];
  }
}
