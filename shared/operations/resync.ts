// The two ways of making later rows beat earlier ones: a new epoch for what is yet to come, and a note for what has.
import { forgetLastTick } from '../compaction/dispatch.ts';
import { parseFlags } from '../flags/parse.ts';
import { DEFAULT_FLAGS, type Flags } from '../flags/schema.ts';
import { setAt } from '../flags/settings.ts';
import type { FlagsSource } from '../flags/source.ts';
import { flagsOfTable, type ResolvedTable } from '../flags/tables.ts';
import { Batch } from '../ingest/pipeline/batch.ts';
import { lakeOutputs } from '../ingest/pipeline/lake-output.ts';
import { Report } from '../ingest/pipeline/report.ts';
import { truncateOf } from '../ingest/producers/ddl.ts';
import { JsonObject } from '../json/object.ts';
import { NO_REPAIRS } from '../json/repairs.ts';
import { type Resync, writeNote } from '../log/notes.ts';
import { firstRows } from '../log/read.ts';
import { raiseFormat } from '../log/version.ts';
import { WriterTerms } from '../log/writers.ts';
import { mapConcurrently } from '../model/collections.ts';
import { UsageError } from '../model/errors.ts';
import { messageFrom, type Origin } from '../model/message.ts';
import { FORMAT_VERSION } from '../model/paths.ts';
import { epochOf } from '../model/position.ts';
import { formatPublishedAt } from '../model/uuid.ts';
import { metaOf } from '../state/keys.ts';
import { isSince, lacksProducer, stampOf } from '../state/stamp.ts';
import { isTruncate } from '../state/steps.ts';
import { eachRow, type TableLog } from '../state/table-log.ts';
import type { ObjectStore } from '../store/store.ts';
import { isSurelyOfSnapshot } from './creates.ts';

/** Raises a table's epoch, in the lake and in the flags, above all that either has, and returns it. */
export async function raiseEpoch(log: TableLog, source: FlagsSource, since: number, reload: boolean): Promise<number> {
  const { name, flags, sourceNames } = log.table;
  let logged = 0;
  // The rows of an object were written under one set of flags, so its first ones are enough.
  for await (const rows of mapConcurrently(log.objects, ({ key }) => firstRows(log.store, key))) {
    for (const row of rows) logged = Math.max(logged, epochOf(metaOf(row)));
  }
  // Read only now, since reading the log takes long enough for someone else to have changed a flag.
  const stored = await source.read();
  const terms = await new WriterTerms(log.store).refresh();
  const inLake = terms.all.filter(({ table }) => table === name).map(({ epoch }) => epoch);
  const inForce = flagsOfTable(terms.raise(parseFlags(stored)), name, sourceNames);
  const epoch = 1 + Math.max(logged, flags.epoch, inForce.epoch, ...inLake);
  await terms.add([{ table: name, epoch, since, reload: reload || undefined }]);
  await source.write(setAt(stored, ['tables', name, 'epoch'], epoch));
  return epoch;
}

export interface Resynced {
  /** Rows of the log on each side of the time. */
  readonly before: number;
  readonly after: number;
  readonly hasRaisedFormat: boolean;
}

/**
 * Makes the rows from a time on beat all earlier ones of their epoch, and with `reload` removes those. Writing the note
 * is what makes it real. A crash before that leaves the state as it was; one after it leaves only the reload undone.
 */
export async function resyncSince(log: TableLog, asked: Resync, reload: boolean): Promise<Resynced> {
  const { store, table } = log;
  const resync = asked.clock === 'source' ? await placingBackfills(log, asked, reload) : asked;
  let [before, after, epoch] = [0, 0, 0];
  let [highestBefore, firstReloadAfter] = ['', '~'];
  await eachRow(log, (row) => {
    const isAfter = isSince(row, resync);
    const { rank } = stampOf(row, log.resyncs);
    if (!isAfter && rank > highestBefore) highestBefore = rank;
    if (isAfter && isTruncate(row) && lacksProducer(row) && rank < firstReloadAfter) firstReloadAfter = rank;
    if (isAfter) after++;
    else before++;
    if (isAfter) epoch = Math.max(epoch, epochOf(metaOf(row)));
  });
  if (before === 0 || after === 0) {
    const clock = resync.clock === 'publish' ? 'was published' : 'changed';
    const hint = before === 0 && resync.clock === 'publish' ? ' If one file holds both sides, add --source-clock.' : '';
    throw new UsageError(
      `No row of ${table.name} ${clock} ${before === 0 ? 'before' : 'at or after'} that time, so nothing would change.${hint} "lakemark status" gives the time to use`,
    );
  }
  if (!reload && highestBefore > firstReloadAfter) {
    throw new UsageError(
      `${table.name} was reloaded after that time, from files that are older, so the reload would now remove their rows. Give the source's time, with --source-clock`,
    );
  }
  const hasRaisedFormat = await raiseFormat(store, FORMAT_VERSION.second);
  await writeNote(store, table.name, resync);
  // Rounded up, so that the truncate is itself on the later side.
  const since = resync.backfillsSince ?? resync.since;
  const time = Date.parse(since) + Number(!since.endsWith('0000Z'));
  if (reload) await writeTruncate(store, { ...table, flags: { ...table.flags, epoch } }, time);
  // A note leaves no marker. If this is not allowed, current tables follow within the hour.
  await forgetLastTick(store).catch(() => {});
  return { before, after, hasRaisedFormat };
}

/**
 * The source's clock says nothing of a backfill or a reload. On the later side, either would beat changes that it lost to.
 * But the earlier side of a `reload` is removed, so that takes only those which a snapshot has replaced.
 */
async function placingBackfills(log: TableLog, resync: Resync, reload: boolean): Promise<Resync> {
  const loaded = new Set<number>();
  let snapshot: number | undefined;
  await eachRow(log, (row) => {
    // The truncate of this very reload, if it is run again, must not move it.
    if (!isSince(row, resync) || (reload && isTruncate(row))) return;
    const stamp = stampOf(row, log.resyncs);
    const { publishedAt } = stamp;
    if (lacksProducer(row)) loaded.add(publishedAt);
    else if (isSurelyOfSnapshot(row, stamp)) snapshot = Math.min(snapshot ?? Infinity, publishedAt);
  });
  const earlier = [...loaded].filter((time) => !reload || time < (snapshot ?? -Infinity));
  if (earlier.length === 0) return resync;
  return { ...resync, backfillsSince: formatPublishedAt(earlier.reduce((a, b) => Math.max(a, b)) + 1) };
}

/**
 * Writes a truncate that sorts before every other row of its epoch and resync, and so removes all earlier ones. It is
 * first because it counts as a snapshot row whose source position is `+`, which sorts before any number and before the
 * dash that follows an empty one.
 */
export async function writeTruncate(
  lake: ObjectStore,
  { name: table, flags }: ResolvedTable,
  time: number,
): Promise<void> {
  // It has no value to hash, and must not pass for a writer without the secret.
  const asItIs = { skip: false, routeTo: undefined, hashColumns: [] };
  const own: Flags = { ...DEFAULT_FLAGS, ...flags, ...asItIs, defaultTable: table, tables: {} };
  const origin: Origin = { transport: 'object', id: `resync\n${table}\n${own.epoch}`, label: 'resync', table };
  const change = { ...truncateOf(JsonObject.EMPTY), snapshot: true, position: '+' };

  const batch = new Batch({ flags: own, now: () => time, output: lakeOutputs(lake), report: new Report() });
  const refusal = batch.addChanges([change], { message: messageFrom(origin, '', time), repairs: NO_REPAIRS });
  if (refusal?.kind === 'refusal') throw new UsageError(refusal.message);
  await batch.store();
}
