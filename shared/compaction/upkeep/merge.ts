import { groupBy } from '../../model/collections.ts';
import { copyRows } from '../../tables/parquet/copy.ts';
import { FILE_BYTES } from '../../tables/policy.ts';
import type { DataFile, TableVersion } from '../../tables/table.ts';
import { type Job, storeFile, tryCommit } from '../job.ts';

/** Files merge with others of about their size, this many at a time, so a row is written again only a few times. */
const FAN_IN = 8;
const SMALLEST_TIER_BYTES = 256 * 1024;

/** Merges small files for as long as any are due. A lost race ends it: the winner will come to them. */
export async function mergeSmallFiles(job: Job, opened: TableVersion): Promise<TableVersion> {
  let table = opened;
  for (
    let due = filesToMerge(table.recentFiles());
    due && !job.isOutOfTime();
    due = filesToMerge(table.recentFiles())
  ) {
    const { generation, schema } = table;
    const added = [await storeFile(job, await copyRows(job, schema, due))];
    const next = await tryCommit(job, table, { kind: 'merge', generation, schema, added, removed: due });
    if (!next) return job.open();
    job.report.mergedFiles += due.length;
    table = next;
  }
  return table;
}

/** The oldest files of the first tier that has enough, so that a merged file still covers one stretch of time. */
export function filesToMerge(files: readonly DataFile[]): DataFile[] | undefined {
  const small = files.filter(({ size }) => size < FILE_BYTES.full).sort((a, b) => a.from - b.from);
  for (const tier of groupBy(small, tierOf).values()) {
    let bytes = 0;
    for (const [at, { size }] of tier.entries()) {
      if (bytes >= FILE_BYTES.full && bytes + size > FILE_BYTES.target) return tier.slice(0, at);
      bytes += size;
    }
    if (tier.length >= FAN_IN || bytes >= FILE_BYTES.target) return tier;
  }
  return undefined;
}

function tierOf({ size }: DataFile): number {
  return size < SMALLEST_TIER_BYTES ? 0 : 1 + Math.floor(Math.log2(size / SMALLEST_TIER_BYTES) / Math.log2(FAN_IN));
}
