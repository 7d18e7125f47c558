// Finds the time for `resync --since`, once some change has lost to a clearly older one.

import type { Resync } from '../log/notes.ts';
import { POSITION_CLASS } from '../model/position.ts';
import { areFromTwoServers, type Loss, startsAfter } from './losses.ts';
import { arrivedBefore, classOfRank, eraOf, higher, placeOf, type Stamp, stampOf } from './stamp.ts';
import { eachRow, type TableLog } from './table-log.ts';

/** The resync that puts all that followed the break above all that came before it. The loss is the earliest one. */
export async function cureFor(log: TableLog, { loser, winner }: Loss): Promise<Omit<Resync, 'kind'>> {
  const eachStamp = (take: (stamp: Stamp, time: number) => void): Promise<void> =>
    eachRow(log, (row) => {
      const stamp = stampOf(row, log.resyncs);
      if (eraOf(stamp.rank) === eraOf(loser.rank) && stamp.changedAt !== undefined) take(stamp, stamp.changedAt);
    });

  // The highest and the latest change before the break. One that was made while a snapshot ran is older than the
  // snapshot's rows by the clock, but comes after them.
  const hasStart =
    classOfRank(loser.rank) === POSITION_CLASS.snapshot && placeOf(loser.rank) !== '' && startsAfter(loser, winner);
  let [last, breakAt] = [winner, winner.changedAt ?? 0];
  await eachStamp((stamp, time) => {
    const isBefore = hasStart
      ? startsAfter(loser, stamp)
      : stamp.rank > winner.rank || areFromTwoServers(stamp, loser) || arrivedBefore(stamp, loser);
    if (!isBefore || stamp.rank < loser.rank || time >= (loser.changedAt ?? 0)) return;
    last = higher(last, stamp);
    breakAt = Math.max(breakAt, time);
  });

  let [lastBefore, firstAfter, firstByClock] = [-Infinity, Infinity, Infinity];
  await eachStamp(({ rank, publishedAt }, time) => {
    if (time <= breakAt) lastBefore = Math.max(lastBefore, publishedAt);
    else firstByClock = Math.min(firstByClock, publishedAt);
    if (time > breakAt && rank < last.rank) firstAfter = Math.min(firstAfter, publishedAt);
  });
  // The source's clock also serves where one file holds both sides, or the old side is published late or again. It fails
  // only if the old server's was ahead.
  return firstByClock < firstAfter && lastBefore < firstAfter
    ? { since: new Date(firstAfter).toISOString(), clock: 'publish' }
    : { since: new Date(breakAt + 1).toISOString(), clock: 'source' };
}
