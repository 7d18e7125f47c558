import type { Flags } from '../flags/schema.ts';
import { flagsOfTable } from '../flags/tables.ts';
import { Batch } from '../ingest/pipeline/batch.ts';
import { LakeOutput } from '../ingest/pipeline/lake-output.ts';
import { Report } from '../ingest/pipeline/report.ts';
import { JsonObject } from '../json/object.ts';
import { NO_REPAIRS } from '../json/repairs.ts';
import type { Change } from '../model/change.ts';
import { UsageError } from '../model/errors.ts';
import { messageFrom, type Origin } from '../model/message.ts';
import type { ObjectStore } from '../store/store.ts';

/**
 * Writes a truncate that sorts before every other row of the table's epoch, and so removes all of the earlier epochs.
 * It is first because it counts as a snapshot row whose source position is `+`, which sorts before any number and
 * before the dash that follows an empty one.
 */
export async function writeTruncate(
  { lake, flags, now }: { readonly lake: ObjectStore; readonly flags: Flags; readonly now: () => number },
  table: string,
): Promise<void> {
  const own: Flags = { ...flags, ...flagsOfTable(flags, table), defaultTable: table, tables: {} };
  const origin: Origin = { transport: 'object', id: `resync\n${table}\n${own.epoch}`, label: 'resync', table };
  const { EMPTY } = JsonObject;
  const change: Change = { op: 'd', truncate: true, columns: EMPTY, source: EMPTY, snapshot: true, position: '+' };

  const batch = new Batch({ flags: own, now, output: () => new LakeOutput(lake), report: new Report() });
  const refusal = batch.addChanges([change], { message: messageFrom(origin, '', now()), repairs: NO_REPAIRS });
  if (refusal) throw new UsageError(refusal.message);
  await batch.store();
}
