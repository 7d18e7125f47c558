import { randomUUID } from 'node:crypto';
import { isReady, readRoot } from '../../compaction/current/root.ts';
import { readTerms } from '../../compaction/current/terms.ts';
import { jobOf } from '../../compaction/job.ts';
import type { LakeTable } from '../../log/tables.ts';
import { TABLE_FORMATS, type TableFormat } from '../../model/paths.ts';
import { commandLine, counted } from '../../model/wording.ts';
import type { ObjectStore } from '../../store/store.ts';
import { DamagedTableError } from '../../tables/table.ts';

export interface CurrentStatus {
  readonly format: TableFormat;
  readonly liveRows: number;
  readonly committedAt: string;
  /** Log objects that it lacked at that commit. Later ones are among the table's `pending`. */
  readonly behind: number;
  /** Readers see an earlier version until it is done. */
  readonly isRebuilding: boolean;
}

/** A log's current tables, and a sentence for each reason why one is missing or stands still. */
export async function currentStatus(
  store: ObjectStore,
  table: LakeTable,
  hasKey: boolean,
  ofWriters: boolean,
): Promise<{ current: CurrentStatus[]; warnings: string[] }> {
  const { name, flags, presentName } = table;
  const current: CurrentStatus[] = [];
  const warnings: string[] = [];
  const compact = commandLine('compact', '--table', name);
  for (const format of TABLE_FORMATS) {
    const job = jobOf({ store, now: Date.now, randomUuid: randomUUID }, table, format, 'current');
    const isKept = flags.currentTables && flags.tableFormats.includes(format);
    const subject = `The current table of ${name} (${format})`;
    try {
      const version = await job.open();
      const root = await readRoot(job, version);
      if (!root) {
        if (isKept && hasKey && !presentName)
          warnings.push(`${subject} does not exist yet. The next compaction builds it, or run ${compact}.`);
        continue;
      }
      const { liveRows, waiting: behind } = root;
      current.push({
        format,
        liveRows,
        committedAt: new Date(version.committedAt).toISOString(),
        behind,
        isRebuilding: !isReady(root),
      });
      const changed = isKept && (await readTerms(job, root))?.changed;
      if (presentName)
        warnings.push(
          `${subject} stands still, since that is an earlier name of ${presentName}. Point its readers at that one's, and then delete ${job.prefix} and its entry in any catalog.`,
        );
      else if (!isKept && ofWriters)
        warnings.push(
          `${subject} is no longer kept up. Turn currentTables on for that format, or delete ${job.prefix}.`,
        );
      else if (changed)
        warnings.push(
          `${subject} is outdated, since ${changed} has changed. The next compaction builds it again, or run ${compact}.`,
        );
      else if (!isReady(root))
        warnings.push(`${subject} is being written again, and until then readers see it as it was.`);
      else if (behind > 0) warnings.push(`${subject} is catching up, with ${counted(behind, 'log object')} to go.`);
    } catch (error) {
      if (!(error instanceof DamagedTableError)) throw error;
      warnings.push(`${error.message}.`);
    }
  }
  return { current, warnings };
}
