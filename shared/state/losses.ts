// When the order of positions contradicts the source's clock, as after a failover or a second snapshot.
import { POSITION_CLASS } from '../model/position.ts';
import { arrivedBefore, classOfRank, eraOf, placeOf, type Stamp } from './stamp.ts';

/** More than clocks drift. */
const CLEARLY_MS = 60_000;

/** A change that is outranked by a clearly older one. */
export interface Loss {
  readonly loser: Stamp;
  readonly winner: Stamp;
}

/**
 * The clock alone is no proof. MySQL's is that of a statement's start, however long it ran, and a snapshot's rows have the
 * time of their reading. Such rows are sent in the order of their positions, though, and come from one server.
 */
export function losesWrongly(loser: Stamp, winner: Stamp): boolean {
  if (!isClearlyAfter(loser.changedAt, winner.changedAt) || loser.rank >= winner.rank) return false;
  if (eraOf(loser.rank) !== eraOf(winner.rank)) return false;
  switch (classOfRank(loser.rank)) {
    case POSITION_CLASS.snapshot:
      return isClearlyAfter(loser.publishedAt, winner.publishedAt) || startsAfter(loser, winner);
    case POSITION_CLASS.streamed:
      return areFromTwoServers(loser, winner) || arrivedBefore(winner, loser);
    default:
      return true;
  }
}

/**
 * The same between rows of different keys, which travel on different shards, so that their arrival proves less. Nor is a
 * snapshot without a position proof: it may be a table's first, taken beside a stream that has long been running.
 */
export function isReset(loser: Stamp, winner: Stamp): boolean {
  if (winner.isPerKey || !losesWrongly(loser, winner)) return false;
  const kind = classOfRank(loser.rank);
  if (kind === POSITION_CLASS.snapshot) return startsAfter(loser, winner);
  const isSure = areFromTwoServers(loser, winner) || isClearlyAfter(loser.publishedAt, winner.publishedAt);
  return kind === POSITION_CLASS.streamed && isSure;
}

export function startsAfter(snapshot: Stamp, change: Stamp): boolean {
  return classOfRank(change.rank) === POSITION_CLASS.streamed && placeOf(snapshot.rank) > placeOf(change.rank);
}

export function areFromTwoServers(a: Stamp, b: Stamp): boolean {
  return a.server !== undefined && b.server !== undefined && a.server !== b.server;
}

export function earlierLoss(a: Loss | undefined, b: Loss): Loss {
  return a && (a.loser.changedAt ?? 0) <= (b.loser.changedAt ?? 0) ? a : b;
}

export function isClearlyAfter(time: number | undefined, other: number | undefined): boolean {
  return time !== undefined && other !== undefined && time > other + CLEARLY_MS;
}
