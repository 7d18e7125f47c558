import type { TableFlags } from '../flags/schema.ts';
import { MissingObjectError } from '../log/read.ts';
import type { LakeTable } from '../log/tables.ts';
import { raiseFormat } from '../log/version.ts';
import { COLUMN } from '../model/columns.ts';
import { FORMAT_VERSION, type TableFormat, type TableKind, tablePrefix } from '../model/paths.ts';
import { hasType, type Schema } from '../schema/schema.ts';
import { spanOf } from '../schema/times.ts';
import { type Agreement, readAgreement } from '../tables/agreement.ts';
import { openDelta } from '../tables/delta/table.ts';
import { openIceberg } from '../tables/iceberg/table.ts';
import { leavesOf, pathKey } from '../tables/parquet/layout.ts';
import type { Codec } from '../tables/parquet/page.ts';
import { openFile } from '../tables/parquet/reader.ts';
import { type LeafStatistics, type ParquetFile, statisticsOf } from '../tables/parquet/writer.ts';
import { COMMIT_LIMITS, LONGEST_WRITE_MS } from '../tables/policy.ts';
import type { Commit, NewFile, StoredFile, TableLocation, TableVersion } from '../tables/table.ts';
import type { Threads } from './threads.ts';
import { RewriteWatch } from './watch.ts';

/** Like Iceberg's default, and for its reason: statistics of every column of a wide table outweigh its small files. */
const LEAVES_WITH_STATISTICS = 64;

/** Each lost race is another compactor's progress, so this many in a row means that something else is wrong. */
export const MAX_ATTEMPTS = 20;

/** What a compaction has done to one table in one format. */
export interface TableReport {
  readonly table: string;
  readonly format: TableFormat;
  readonly kind: TableKind;
  /** Of a current table, the keys that have changed. */
  rows: number;
  /** Rows that were left out because the table, or an earlier row, had their uuid. */
  repeats: number;
  rescued: number;
  /** Of a current table: keys whose last change lost to a clearly older one, and rows that lack the key. */
  losses: number;
  keyless: number;
  mergedFiles: number;
  removedFiles: number;
  /** What became of the table itself, such as a wider column. */
  readonly changes: string[];
  readonly warnings: string[];
  /** What failed is tried again by the next compaction. */
  readonly failures: Error[];
}

export interface CommitLimits {
  readonly bytes: number;
  readonly rows: number;
  readonly objects: number;
}

/** The work on one table in one format. */
export interface Job extends TableLocation, Pick<LakeTable, 'logs' | 'related' | 'presentName'> {
  readonly flags: TableFlags;
  /** Of the Parquet files that it writes. */
  readonly codec: Codec;
  readonly readAgreement: () => Promise<Agreement>;
  readonly batch: CommitLimits;
  readonly threads: Threads | undefined;
  readonly watch: RewriteWatch;
  readonly open: () => Promise<TableVersion>;
  readonly isOutOfTime: () => boolean;
  readonly report: TableReport;
}

/** What a job takes from the world. */
export interface JobOptions extends Omit<TableLocation, 'prefix'> {
  readonly batch?: CommitLimits;
  /** They encode the rows of change tables. Without them, this thread does. */
  readonly threads?: Threads | undefined;
  /** Once it is true, no more log objects are begun. Those in hand are still committed. */
  readonly isOutOfTime?: () => boolean;
}

export function jobOf(options: JobOptions, table: LakeTable, format: TableFormat, kind: TableKind): Job {
  const { store, now, randomUuid, batch = COMMIT_LIMITS, isOutOfTime = () => false } = options;
  const location = { store, now, randomUuid, prefix: tablePrefix(format, table.name, kind) };
  const watch = new RewriteWatch(store, table.name);
  const counts = { rows: 0, repeats: 0, rescued: 0, losses: 0, keyless: 0, mergedFiles: 0, removedFiles: 0 };
  return {
    ...location,
    flags: table.flags,
    codec: table.flags.compression === 'zstd' ? 'ZSTD' : 'GZIP',
    logs: table.logs,
    related: table.related,
    presentName: table.presentName,
    readAgreement: () => readAgreement(store, table),
    batch,
    threads: options.threads,
    isOutOfTime,
    watch,
    open: () => watch.begin().then(() => OPEN_TABLE[format](location)),
    report: { table: table.name, format, kind, ...counts, changes: [], warnings: [], failures: [] },
  };
}

export async function storeFile(job: Job, { bytes, rows, statistics }: ParquetFile): Promise<NewFile> {
  const name = `data/${job.randomUuid()}.parquet`;
  await job.watch.check();
  await job.store.putIfAbsent(job.prefix + name, bytes);
  return newFile({ name, size: bytes.length, rows }, statistics);
}

/** A stored file with the statistics in its footer. */
export async function describeFile(job: Job, schema: Schema, file: StoredFile): Promise<NewFile> {
  const { groups } = await openFile(job, file);
  return newFile(
    file,
    statisticsOf(leavesOf(schema.fields), ({ path }) =>
      groups.flatMap(({ chunks }) => chunks.get(pathKey(path)) ?? []),
    ),
  );
}

function newFile(file: StoredFile, statistics: readonly LeafStatistics[]): NewFile {
  const time = statistics.find(({ leaf }) => leaf.path[0] === COLUMN.publishedAt);
  return {
    ...file,
    ...spanOf(time?.bounds?.lower, time?.bounds?.upper),
    statistics: statistics.filter((each, at) => at < LEAVES_WITH_STATISTICS || each === time),
  };
}

/**
 * Undefined means that the commit cannot be counted on: open the table again, and see what it holds. After too long a
 * pause, as when a laptop sleeps, a sweep may have freed the version's name, and then the write proves nothing.
 * `erase` frees names at once, which only a look at its turn afterwards can show.
 */
export async function tryCommit(
  job: Job,
  table: TableVersion,
  commit: Commit,
  since = table.seenAt,
): Promise<TableVersion | undefined> {
  if (!isRecent(job, since)) return undefined;
  if (job.codec === 'ZSTD' || (commit.schema !== table.schema && isBeyondFormat1(job, commit)))
    await raiseFormat(job.store, FORMAT_VERSION.second);
  const upgrade = table.pendingUpgrade(job.flags);
  await job.watch.check();
  const next = await table.commit(commit, job.flags);
  if (next) await job.watch.check();
  if (next && upgrade && !next.pendingUpgrade(job.flags)) job.report.changes.push(upgrade);
  return isRecent(job, since) ? next : undefined;
}

/** Release 1 would take a time without a zone for one with, and merge a promoted column's files without converting them. */
function isBeyondFormat1({ flags }: Job, { kind, schema, added }: Commit): boolean {
  return flags.sourceTypes || hasType(schema.fields, 'timestamp_ntz') || (kind === 'widening' && added.length === 0);
}

export function busy({ store, prefix }: Job): Error {
  return new Error(
    `Lost ${MAX_ATTEMPTS} races in a row to commit to ${store.uri}/${prefix}. Run fewer compactors at once`,
  );
}

/** Reports the objects of a batch that could not be read, and returns the keys of those that need no further attempt. */
export function reportUnread({ report }: Job, keys: readonly string[], unread: ReadonlyMap<string, Error>): string[] {
  for (const error of unread.values()) {
    if (error instanceof MissingObjectError) report.warnings.push(`${error.message}, so its rows cannot be added`);
    else report.failures.push(error);
  }
  return keys.filter((key) => !unread.has(key) || unread.get(key) instanceof MissingObjectError);
}

export function isRecent(location: TableLocation, time: number): boolean {
  return location.now() - time < LONGEST_WRITE_MS;
}

/** Each opens the latest version of a table. */
export const OPEN_TABLE: Readonly<Record<TableFormat, (location: TableLocation) => Promise<TableVersion>>> = {
  iceberg: openIceberg,
  delta: openDelta,
};
