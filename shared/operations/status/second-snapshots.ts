// A snapshot does not mention the rows that were deleted, or stopped matching a filter, while no connector ran.

import type { JsonObject } from '../../json/object.ts';
import { commandLine, counted } from '../../model/wording.ts';
import { isLoaded } from '../../state/file-order.ts';
import { metaOf } from '../../state/keys.ts';
import { isClearlyAfter } from '../../state/losses.ts';
import { type Doubt, question } from '../../state/questions.ts';
import { namedScopes } from '../../state/scope.ts';
import { arrivedBefore, eraOf, type Stamp, sharedPlaceOf, stampOf } from '../../state/stamp.ts';
import type { TableLog } from '../../state/table-log.ts';
import { kindOfCreate } from '../creates.ts';
import { keysBeside, type Reading } from './reading.ts';

export class SecondSnapshots {
  readonly #log: TableLog;
  /** The first row of the latest snapshot. */
  #start: Stamp | undefined;
  #earliestChange = Infinity;
  /** When the first backfill was stored. */
  #earliestLoad = Infinity;
  /** Two, if there are more. */
  readonly #connectors = new Set<string | undefined>();

  constructor(log: TableLog) {
    this.#log = log;
  }

  add(row: JsonObject, inSequence: boolean): void {
    const stamp = stampOf(row, this.#log.resyncs);
    const [time, start] = [stamp.changedAt, this.#start];
    if (inSequence && isLoaded(stamp)) this.#earliestLoad = Math.min(this.#earliestLoad, stamp.publishedAt);
    if (time === undefined) return;
    if (this.#connectors.size < 2) this.#connectors.add(metaOf(row).object('source')?.get('name'));
    if (!inSequence) return;
    this.#earliestChange = Math.min(this.#earliestChange, time);
    if (kindOfCreate(row, stamp) !== 'snapshot') return;
    const isSame = start && sharedPlaceOf(start.rank) === sharedPlaceOf(stamp.rank);
    if (!start || (isSame ? arrivedBefore(stamp, start) : time > (start.changedAt ?? 0))) this.#start = stamp;
  }

  async warnings(reading: Reading): Promise<Doubt[]> {
    const { read: log, facts, status } = reading;
    const [start, rules] = [this.#start, facts.rules()];
    if (!start || !rules || start.rank < facts.lastReload) return [];
    // Merged tables and shards each have snapshots of their own, and a reload would empty them all.
    if (namedScopes(facts.scopes).length > 1 || this.#connectors.size > 1) return [];
    const startedAt = start.publishedAt;
    const followsBackfill = this.#earliestLoad < startedAt;
    if (!isClearlyAfter(start.changedAt, this.#earliestChange) && !followsBackfill) return [];
    // A change that is made while a snapshot runs may be the older by the clock, but it is sent afterwards.
    const isEarlier = (stamp: Stamp): boolean =>
      (stamp.changedAt ?? Infinity) < (start.changedAt ?? 0) &&
      arrivedBefore(stamp, start) &&
      (eraOf(stamp.rank) !== eraOf(start.rank) || sharedPlaceOf(stamp.rank) !== sharedPlaceOf(start.rank));

    let [left, lastBefore, firstAfter] = [0, 0, Infinity];
    function isLater(row: JsonObject): boolean {
      const stamp = stampOf(row, log.resyncs);
      if (isLoaded(stamp)) return stamp.publishedAt >= startedAt;
      if (isEarlier(stamp)) lastBefore = Math.max(lastBefore, stamp.changedAt ?? 0);
      else firstAfter = Math.min(firstAfter, stamp.changedAt ?? Infinity);
      return !isEarlier(stamp);
    }
    for await (const [{ state }, later] of keysBeside(reading, rules, isLater)) if (!state.deleted && !later) left++;
    if (left === 0) return [];

    const { name } = log.table;
    const subject = `In ${name}, the snapshot of ${new Date(start.changedAt ?? 0).toISOString()}`;
    const unless = `it was of only some rows${followsBackfill ? ", or they are a backfill's and are to stay" : ''}`;
    const ask = (text: string): Doubt[] => [
      question(['snapshot', name, eraOf(start.rank), sharedPlaceOf(start.rank)], text, unless),
    ];
    // The rest of the log may have other sources, which a reload would empty.
    if (status.sampled) return ask(`${subject} may lack rows of the state. "lakemark status --exact" compares them.`);
    const since = new Date(lastBefore > 0 ? lastBefore + 1 : firstAfter).toISOString();
    const cure =
      lastBefore < firstAfter
        ? commandLine('resync', name, '--since', since, '--source-clock', '--reload')
        : `${commandLine('resync', name, '--reload')} and have the table sent again`;
    return ask(
      `${subject} lacks ${counted(left, 'row')} of the state, as after deletes that were never sent. If it has ended, was of the whole table and has no row in the quarantine, run ${cure}.`,
    );
  }
}
