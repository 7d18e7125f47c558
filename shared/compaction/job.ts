import type { TableFlags } from '../flags/schema.ts';
import { raiseFormat } from '../log/version.ts';
import { COLUMN } from '../model/columns.ts';
import { FORMAT_VERSION, type TableFormat } from '../model/paths.ts';
import { hasType } from '../schema/schema.ts';
import { spanOf } from '../schema/times.ts';
import type { Agreement } from '../tables/agreement.ts';
import { openDelta } from '../tables/delta/table.ts';
import { openIceberg } from '../tables/iceberg/table.ts';
import type { LeafStatistics, ParquetFile } from '../tables/parquet/writer.ts';
import { LONGEST_WRITE_MS } from '../tables/policy.ts';
import type { Commit, NewFile, TableLocation, TableVersion } from '../tables/table.ts';

/** Like Iceberg's default, and for its reason: statistics of every column of a wide table outweigh its small files. */
const LEAVES_WITH_STATISTICS = 64;

/** What a compaction has done to one table in one format. */
export interface TableReport {
  readonly table: string;
  readonly format: TableFormat;
  rows: number;
  /** Rows that were left out because the table, or an earlier row, had their uuid. */
  repeats: number;
  rescued: number;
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
export interface Job extends TableLocation {
  readonly flags: TableFlags;
  readonly readAgreement: () => Promise<Agreement>;
  readonly batch: CommitLimits;
  readonly open: () => Promise<TableVersion>;
  readonly isOutOfTime: () => boolean;
  readonly report: TableReport;
}

export async function storeFile(location: TableLocation, { bytes, rows, statistics }: ParquetFile): Promise<NewFile> {
  const name = `data/${location.randomUuid()}.parquet`;
  await location.store.putIfAbsent(location.prefix + name, bytes);
  return newFile({ name, size: bytes.length, rows }, statistics);
}

export function newFile(file: Pick<NewFile, 'name' | 'size' | 'rows'>, statistics: readonly LeafStatistics[]): NewFile {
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
 */
export async function tryCommit(
  job: Job,
  table: TableVersion,
  commit: Commit,
  since = table.seenAt,
): Promise<TableVersion | undefined> {
  if (!isRecent(job, since)) return undefined;
  if (commit.schema !== table.schema && isBeyondFormat1(job, commit))
    await raiseFormat(job.store, FORMAT_VERSION.second);
  const upgrade = table.pendingUpgrade(job.flags);
  const next = await table.commit(commit, job.flags);
  if (next && upgrade) job.report.changes.push(upgrade);
  return isRecent(job, since) ? next : undefined;
}

/** Release 1 would take a time without a zone for one with, and merge a promoted column's files without converting them. */
function isBeyondFormat1({ flags }: Job, { kind, schema, added }: Commit): boolean {
  return flags.sourceTypes || hasType(schema.fields, 'timestamp_ntz') || (kind === 'widening' && added.length === 0);
}

export function isRecent(location: TableLocation, time: number): boolean {
  return location.now() - time < LONGEST_WRITE_MS;
}

/** Each opens the latest version of a table. */
export const OPEN_TABLE: Readonly<Record<TableFormat, (location: TableLocation) => Promise<TableVersion>>> = {
  iceberg: openIceberg,
  delta: openDelta,
};
