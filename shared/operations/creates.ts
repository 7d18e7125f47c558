import type { JsonObject } from '../json/object.ts';
import { POSITION_CLASS } from '../model/position.ts';
import { metaOf } from '../state/keys.ts';
import { classOfRank, type Stamp, sharedPlaceOf } from '../state/stamp.ts';

/** An insert that the database logged, or a row of a Debezium snapshot, all of whose rows share one position. */
export type CreateKind = 'insert' | 'snapshot';

export function kindOfCreate(row: JsonObject, stamp: Stamp): CreateKind | undefined {
  const { rank, isPerKey } = stamp;
  const meta = metaOf(row);
  // DynamoDB's exports do not tell an insert from an update, and its keys are never in doubt.
  if (meta.string('op') !== 'c' || meta.has('before') || isPerKey) return undefined;
  if (classOfRank(rank) === POSITION_CLASS.snapshot)
    return meta.object('source')?.has('connector') && sharedPlaceOf(rank) ? 'snapshot' : undefined;
  return isSnapshotRow(row, stamp) ? undefined : 'insert';
}

/** Whether it is, or may be, of any kind of snapshot. Debezium's incremental ones look like inserts, but have no LSN and no server. */
export function isSnapshotRow(row: JsonObject, { rank, server }: Stamp): boolean {
  const meta = metaOf(row);
  if (meta.string('op') !== 'c') return false;
  const source = meta.object('source');
  const isLogged = !source?.has('connector') || server !== undefined || (source.get('lsn') ?? 'null') !== 'null';
  return classOfRank(rank) !== POSITION_CLASS.streamed || !isLogged;
}

/** Other producers than Debezium may send inserts without a position too. */
export function isSurelyOfSnapshot(row: JsonObject, stamp: Stamp): boolean {
  const isOfDebezium = metaOf(row).object('source')?.has('connector') === true;
  return isOfDebezium ? isSnapshotRow(row, stamp) : classOfRank(stamp.rank) === POSITION_CLASS.snapshot;
}
