import { parseFlags } from '../flags/parse.ts';
import { DEFAULT_FLAGS, type Flags } from '../flags/schema.ts';
import { setAt } from '../flags/settings.ts';
import type { FlagsSource } from '../flags/source.ts';
import { flagsOfTable, type ResolvedTable } from '../flags/tables.ts';
import { Batch } from '../ingest/pipeline/batch.ts';
import { LakeOutput } from '../ingest/pipeline/lake-output.ts';
import { Report } from '../ingest/pipeline/report.ts';
import { JsonObject } from '../json/object.ts';
import { NO_REPAIRS } from '../json/repairs.ts';
import { listLog, readRows } from '../log/read.ts';
import type { LakeTable } from '../log/tables.ts';
import type { Change } from '../model/change.ts';
import { ahead, collect } from '../model/collections.ts';
import { UsageError } from '../model/errors.ts';
import { messageFrom, type Origin } from '../model/message.ts';
import { epochOf } from '../model/position.ts';
import { metaOf } from '../state/keys.ts';
import type { ObjectStore } from '../store/store.ts';

/** Raises a table's epoch in the flags above all that the log and the flags have, and returns it. */
export async function raiseEpoch(lake: ObjectStore, table: LakeTable, source: FlagsSource): Promise<number> {
  const logged = await highestEpoch(lake, table.name);
  // Read only now, since reading the log takes long enough for someone else to have changed a flag.
  const stored = await source.read();
  const flagged = flagsOfTable(parseFlags(stored), table.name, table.sourceNames).epoch;
  const epoch = 1 + Math.max(logged, flagged, table.flags.epoch);
  await source.write(setAt(stored, ['tables', table.name, 'epoch'], epoch));
  return epoch;
}

/**
 * Writes a truncate that sorts before every other row of the table's epoch, and so removes all of the earlier epochs.
 * It is first because it counts as a snapshot row whose source position is `+`, which sorts before any number and
 * before the dash that follows an empty one.
 */
export async function writeTruncate(
  { lake, now }: { readonly lake: ObjectStore; readonly now: () => number },
  { name: table, flags }: ResolvedTable,
): Promise<void> {
  const own: Flags = { ...DEFAULT_FLAGS, ...flags, defaultTable: table, tables: {} };
  const origin: Origin = { transport: 'object', id: `resync\n${table}\n${own.epoch}`, label: 'resync', table };
  const { EMPTY } = JsonObject;
  const change: Change = { op: 'd', truncate: true, columns: EMPTY, source: EMPTY, snapshot: true, position: '+' };

  const batch = new Batch({ flags: own, now, output: () => new LakeOutput(lake), report: new Report() });
  const refusal = batch.addChanges([change], { message: messageFrom(origin, '', now()), repairs: NO_REPAIRS });
  if (refusal) throw new UsageError(refusal.message);
  await batch.store();
}

/** The rows of an object were written under one set of flags, so its first ones are enough. */
async function highestEpoch(lake: ObjectStore, table: string): Promise<number> {
  const epochs = ahead(await collect(listLog(lake, table)), async ({ key }) => {
    for await (const rows of readRows(lake, key)) return rows.map((row) => epochOf(metaOf(row)));
    return [];
  });
  let highest = 0;
  for await (const some of epochs) highest = some.reduce((a, b) => Math.max(a, b), highest);
  return highest;
}
