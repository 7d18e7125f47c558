import type { JsonObject } from '../../json/object.ts';
import type { Mark } from '../../log/markers.ts';
import { firstRows } from '../../log/read.ts';
import { rowRenamer } from '../../log/renames.ts';
import { mapConcurrently } from '../../model/collections.ts';
import { COLUMN } from '../../model/columns.ts';
import { epochOf } from '../../model/position.ts';
import type { LogFacts } from '../../state/facts.ts';
import { metaOf } from '../../state/keys.ts';
import type { Layout } from '../../state/layouts.ts';
import { eachRow, factsBeforeReading, type TableLog } from '../../state/table-log.ts';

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

export interface Sample {
  readonly status: TableStatus;
  readonly facts: LogFacts;
  readonly layouts: readonly Layout[];
  /** The log with only the objects that were read whole. */
  readonly read: TableLog;
}

export interface SampledObjects {
  readonly bytes: number;
  readonly objects: number;
}

/** Is shown the rows that are read. Those that are not `inSequence` are the first few of older objects. */
export type RowObserver = (row: JsonObject, inSequence: boolean) => void;

/** Older objects, spread over the log, that are read beside the newest: a failover shows only against what came before. */
const OLDER_OBJECTS = 16;

/** Reads a table's newest objects, up to so many of them or of their stored bytes. */
export async function tableStatus(
  log: TableLog,
  marks: readonly Mark[],
  sample: SampledObjects = { bytes: Infinity, objects: Infinity },
  observe?: RowObserver,
): Promise<Sample> {
  const { store, objects, table } = log;
  const { name } = table;
  const bytes = objects.reduce((sum, { size }) => sum + size, 0);
  let [first, bytesRead] = [objects.length, 0];
  while (first > 0 && bytesRead < sample.bytes && objects.length - first < sample.objects)
    bytesRead += objects[--first]?.size ?? 0;

  const facts = factsBeforeReading(log);
  const rename = rowRenamer(table.flags);
  const older = objects.slice(0, first).filter((_, at) => at % Math.ceil(first / OLDER_OBJECTS) === 0);
  for await (const rows of mapConcurrently(older, ({ key }) => firstRows(store, key))) {
    for (const row of rename ? rows.map(rename) : rows) {
      facts.add(row);
      observe?.(row, false);
    }
  }

  const read = { ...log, objects: objects.slice(first) };
  const columns = new Set<string>();
  let [rowsRead, epoch, published] = [0, 0, ''];
  await eachRow(read, (row) => {
    rowsRead++;
    facts.add(row);
    observe?.(row, true);
    const meta = metaOf(row);
    for (const column of [...row.names, ...(meta.object('shadowed')?.names ?? [])]) columns.add(column);
    epoch = Math.max(epoch, epochOf(meta));
    const time = row.string(COLUMN.publishedAt) ?? '';
    if (time > published) published = time;
  });
  const status = {
    name,
    objects: objects.length,
    bytes,
    rows: bytesRead < bytes ? Math.round((rowsRead * bytes) / bytesRead) : rowsRead,
    sampled: bytesRead < bytes,
    columns: [...columns],
    epoch,
    lastPublishedAt: published || null,
    lastWrittenAt: extremeTime(
      objects.map(({ lastModified }) => lastModified),
      Math.max,
    ),
    pending: marks.length,
    pendingSince: extremeTime(
      marks.map(({ since }) => since),
      Math.min,
    ),
  };
  return { status, facts, layouts: facts.layouts.all(), read };
}

function extremeTime(times: readonly number[], pick: (a: number, b: number) => number): string | null {
  return times.length > 0 ? new Date(times.reduce((a, b) => pick(a, b))).toISOString() : null;
}
