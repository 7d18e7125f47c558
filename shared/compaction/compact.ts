import type { Flags } from '../flags/schema.ts';
import { flagsOfTable, type ResolvedTable, undecidedRules } from '../flags/tables.ts';
import { listTables } from '../log/read.ts';
import { type LakeTable, resolveLakeTable } from '../log/tables.ts';
import { collect, mapConcurrently } from '../model/collections.ts';
import { pendingPrefix, type TableFormat, tablePrefix } from '../model/paths.ts';
import { counted } from '../model/wording.ts';
import { staleColumns } from '../schema/advice.ts';
import { earliest } from '../schema/times.ts';
import type { ObjectStore } from '../store/store.ts';
import { readAgreement } from '../tables/agreement.ts';
import type { Catalog } from '../tables/catalog/catalog.ts';
import { COMMIT_LIMITS } from '../tables/policy.ts';
import { exists, randomNumber, type TableVersion } from '../tables/table.ts';
import { findBacklog, type Search } from './backlog.ts';
import { append } from './changes/append.ts';
import { rebuild } from './changes/rebuild.ts';
import { type CommitLimits, isRecent, type Job, OPEN_TABLE, type TableReport } from './job.ts';
import { listMarkers, Markers } from './markers.ts';
import { addReceipts } from './receipts.ts';
import { mergeSmallFiles } from './upkeep/merge.ts';
import { isSweepDue, sweep } from './upkeep/sweep.ts';

export interface Compaction {
  readonly store: ObjectStore;
  readonly flags: Flags;
  readonly now: () => number;
  readonly randomUuid: () => string;
  readonly catalog?: Catalog | undefined;
  /** Once it is true, no more log objects are begun. Those in hand are still committed. */
  readonly isOutOfTime?: () => boolean;
  /** `all` unless given. */
  readonly search?: Search;
  readonly rebuild?: boolean | undefined;
  readonly batch?: CommitLimits;
  /** Called after each commit of new rows, with how many log objects the table still lacks. */
  readonly onProgress?: (report: TableReport, objectsLeft: number) => void;
}

export interface CompactionReport {
  readonly tables: readonly TableReport[];
  /** Sentences on rules that may not apply here as they do in ingest, and on markers that no format takes. */
  readonly doubts: readonly string[];
  /** Markers wait for a table without a format, which a rule would give it if that rule were known to apply. */
  readonly mayMissFormat: boolean;
  /** Milliseconds for which the oldest log object that a table still lacks has been waiting; 0 if there is none. */
  readonly lag: number;
}

interface Task {
  readonly job: Job;
  readonly markers: Markers;
  /** Log objects that the table may lack, as far as is known. */
  waiting: Map<string, number>;
}

/**
 * Brings the tables up to date with the log. It is safe to run several at once, and to stop one anywhere. A table that
 * fails is reported and holds up no other; only a lake that cannot be listed throws.
 */
export async function compact(run: Compaction): Promise<CompactionReport> {
  const { store, flags, now } = run;
  const markedAt = now();
  const listed = await listMarkers(store);
  const names = new Set([...(await listTables(store)), ...listed.keys()]);
  const tables = await collect(mapConcurrently(names, (name) => resolveLakeTable(store, flags, name)));
  const tasks = tables.flatMap((table): Task[] => {
    const formats = table.flags.tableFormats;
    const markers = new Markers(store, listed.get(table.name) ?? [], formats);
    return formats.map((format) => ({ job: jobOf(run, table, format), markers, waiting: new Map(markers.marked) }));
  });

  // One batch each in turn, from a random one, so that neither a deep backlog nor the deadline starves any table.
  const first = tasks[0] ? randomNumber(tasks[0].job) % tasks.length : 0;
  const turns = [...tasks.slice(first), ...tasks.slice(0, first)].map((task) => ({
    task,
    steps: keepUp(run, task, markedAt),
  }));
  for (let turn = turns.shift(); turn && !run.isOutOfTime?.(); turn = turns.shift()) {
    try {
      if (!(await turn.steps.next()).done) turns.push(turn);
    } catch (error) {
      turn.task.job.report.failures.push(error as Error);
    }
  }
  const oldest = earliest(tasks.map(({ waiting }) => earliest(waiting.values())));
  const untaken = tables.filter((table) => table.flags.tableFormats.length === 0 && listed.has(table.name));
  return {
    tables: tasks.map(({ job }) => job.report),
    doubts: [
      ...tables.flatMap((table) => table.doubts),
      ...untaken.map(
        ({ name }) =>
          `${name} has ${counted(listed.get(name)?.length ?? 0, 'marker')} for compaction, but no tableFormats. Set it in a rule for "${name}", or delete ${pendingPrefix(name)} if no table is wanted.`,
      ),
    ],
    mayMissFormat: untaken.some((table) => mayHaveFormat(flags, table)),
    lag: Math.max(0, now() - oldest),
  };
}

/** False for a table whose format is plainly off. */
function mayHaveFormat(flags: Flags, { name, sourceNames }: LakeTable): boolean {
  return undecidedRules(flags, name).some(
    (pattern) => flagsOfTable(flags, name, [...sourceNames, pattern]).tableFormats.length > 0,
  );
}

/** Yields between batches. */
async function* keepUp(run: Compaction, task: Task, markedAt: number): AsyncGenerator<void> {
  const { job, markers } = task;
  const { report } = job;
  let before = await job.open();
  // A new table waits for the types that the other format's rebuild will choose.
  if (run.rebuild && !exists(before)) yield;
  let table = run.rebuild && exists(before) ? await rebuild(job, before) : before;
  task.waiting = new Map(await findBacklog(job, table, markers.marked, markedAt, run.search ?? 'all'));
  await markers.release(
    report.format,
    [...markers.marked.keys()].filter((key) => !task.waiting.has(key)),
  );

  let keys = [...task.waiting.keys()];
  for (;;) {
    const appended = yield* append(job, table, keys);
    keys = keys.slice(appended.length);
    await addReceipts(job, appended.table, appended.settled);
    await markers.release(report.format, appended.settled);
    for (const key of appended.settled) task.waiting.delete(key);
    run.onProgress?.(report, keys.length);

    table = (await reporting(job, mergeSmallFiles(job, appended.table))) ?? appended.table;
    await reporting(job, publish(run, job, before, table));
    if (keys.length === 0) {
      report.warnings.push(...staleColumns(table.schema, appended.typing));
      return;
    }
    before = table;
    yield;
  }
}

/** Updates the version hints and the catalog, even with no new rows: a run may have died just after its commit. */
async function publish({ catalog }: Compaction, job: Job, before: TableVersion, table: TableVersion): Promise<void> {
  if (!isRecent(job, table.seenAt)) return;
  const entry = await table.publish();
  if (entry) await catalog?.point(job.report.table, entry);
  // Not before the catalog has moved on: it may point at a version that is about to go.
  if (isSweepDue(before, table)) await sweep(job, table);
}

/** Upkeep that fails must not keep new rows out. */
function reporting<T>({ report }: Job, upkeep: Promise<T>): Promise<T | undefined> {
  return upkeep.catch((error: Error) => {
    if (!report.failures.some(({ message }) => message === error.message)) report.failures.push(error);
    return undefined;
  });
}

function jobOf(run: Compaction, { name: table, flags }: ResolvedTable, format: TableFormat): Job {
  const { store, now, randomUuid, batch = COMMIT_LIMITS, isOutOfTime = () => false } = run;
  const location = { store, now, randomUuid, prefix: tablePrefix(format, table) };
  const counts = { rows: 0, repeats: 0, rescued: 0, mergedFiles: 0, removedFiles: 0 };
  return {
    ...location,
    flags,
    readAgreement: () => readAgreement(store, { name: table, flags }),
    batch,
    isOutOfTime,
    open: () => OPEN_TABLE[format](location),
    report: { table, format, ...counts, changes: [], warnings: [], failures: [] },
  };
}
