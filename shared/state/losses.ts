// When the order of positions contradicts the source's clock, as after a failover or a second snapshot.
import { POSITION_CLASS } from '../model/position.ts';
import { arrivedBefore, classOfRank, eraOf, placeOf, type Stamp, sharedPlaceOf } from './stamp.ts';

/** More than clocks drift. */
const CLEARLY_MS = 60_000;

/** More than one server's clock is set back. A failover may take less than a minute. */
const CLEARLY_MS_BY_COMMIT = 2000;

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
  const isExact = loser.isCommitTime && winner.isCommitTime && classOfRank(loser.rank) === POSITION_CLASS.streamed;
  const margin = isExact ? CLEARLY_MS_BY_COMMIT : CLEARLY_MS;
  if (!isClearlyAfter(loser.changedAt, winner.changedAt, margin) || loser.rank >= winner.rank) return false;
  if (eraOf(loser.rank) !== eraOf(winner.rank)) return false;
  switch (classOfRank(loser.rank)) {
    case POSITION_CLASS.snapshot:
      return isClearlyAfter(loser.publishedAt, winner.publishedAt) || isSecondSnapshot(loser, winner);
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
  if (winner.isPerKey || !isClearlyAfter(loser.changedAt, winner.changedAt) || !losesWrongly(loser, winner))
    return false;
  const kind = classOfRank(loser.rank);
  if (kind === POSITION_CLASS.snapshot) return isSecondSnapshot(loser, winner);
  const isSure = areFromTwoServers(loser, winner) || isClearlyAfter(loser.publishedAt, winner.publishedAt);
  return kind === POSITION_CLASS.streamed && isSure;
}

/** It starts after a change, or it is PostgreSQL's and starts before an earlier snapshot. */
function isSecondSnapshot(snapshot: Stamp, other: Stamp): boolean {
  const areSnapshots =
    classOfRank(other.rank) === POSITION_CLASS.snapshot && snapshot.isCommitTime && other.isCommitTime;
  const place = sharedPlaceOf(snapshot.rank);
  return startsAfter(snapshot, other) || (!!areSnapshots && place !== '' && place < sharedPlaceOf(other.rank));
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

export function isClearlyAfter(time: number | undefined, other: number | undefined, margin = CLEARLY_MS): boolean {
  return time !== undefined && other !== undefined && time > other + margin;
}
