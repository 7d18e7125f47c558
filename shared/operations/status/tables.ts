import { listLog, readRows } from '../../log/read.ts';
import { collect } from '../../model/collections.ts';
import { COLUMN } from '../../model/columns.ts';
import { pendingPrefix } from '../../model/paths.ts';
import { epochOf } from '../../model/position.ts';
import { metaOf } from '../../state/keys.ts';
import type { ObjectStore } from '../../store/store.ts';

export interface TableStatus {
  readonly name: string;
  readonly objects: number;
  readonly bytes: number;
  /** Lines of the log, so a row that was delivered in two different batches counts twice. */
  readonly rows: number;
  /** Only the newest objects were read: `rows` is scaled up from them, and what follows is true of them alone. */
  readonly sampled: boolean;
  readonly columns: readonly string[];
  /** The highest. */
  readonly epoch: number;
  readonly lastPublishedAt: string | null;
  readonly lastWrittenAt: string | null;
  /** Markers of log objects that compaction has yet to take, and when the oldest was left. */
  readonly pending: number;
  readonly pendingSince: string | null;
}

/** Reads a table's log from its newest object back, until it has read so many stored bytes or objects. */
export async function tableStatus(
  lake: ObjectStore,
  name: string,
  sample = { bytes: Infinity, objects: Infinity },
): Promise<TableStatus> {
  const objects = await collect(listLog(lake, name));
  const markers = await collect(lake.list(pendingPrefix(name)));
  const bytes = objects.reduce((sum, { size }) => sum + size, 0);
  const columns = new Set<string>();
  let [bytesRead, rowsRead, epoch, published] = [0, 0, 0, ''];
  for (const { key, size } of objects.slice(-sample.objects).reverse()) {
    if (bytesRead >= sample.bytes) break;
    bytesRead += size;
    for await (const rows of readRows(lake, key)) {
      rowsRead += rows.length;
      for (const row of rows) {
        const meta = metaOf(row);
        for (const column of [...row.names, ...(meta.object('shadowed')?.names ?? [])]) columns.add(column);
        epoch = Math.max(epoch, epochOf(metaOf(row)));
        const time = row.string(COLUMN.publishedAt) ?? '';
        if (time > published) published = time;
      }
    }
  }
  return {
    name,
    objects: objects.length,
    bytes,
    rows: bytesRead < bytes ? Math.round((rowsRead * bytes) / bytesRead) : rowsRead,
    sampled: bytesRead < bytes,
    columns: [...columns],
    epoch,
    lastPublishedAt: published || null,
    lastWrittenAt: extremeTime(objects, Math.max),
    pending: markers.length,
    pendingSince: extremeTime(markers, Math.min),
  };
}

function extremeTime(
  objects: readonly { lastModified: number }[],
  pick: (a: number, b: number) => number,
): string | null {
  if (objects.length === 0) return null;
  return new Date(objects.map(({ lastModified }) => lastModified).reduce((a, b) => pick(a, b))).toISOString();
}
