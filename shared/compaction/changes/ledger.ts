// The table is its own ledger. A row that is delivered again has the same uuid and so the same `flow_published_at`: if
// it is in the table, it is in a row group whose span of time covers that. Spans are whole milliseconds, rounded down
// on both sides of every comparison, so it does not matter that the log keeps 100 ns and the tables a microsecond.
import { COLUMN } from '../../model/columns.ts';
import { type Span, spanOf } from '../../schema/times.ts';
import { type Chunk, LeafValues } from '../../tables/parquet/chunk.ts';
import { type Leaf, pathKey } from '../../tables/parquet/layout.ts';
import { openFile } from '../../tables/parquet/reader.ts';
import { DamagedTableError, type DataFile, parsing, type TableLocation } from '../../tables/table.ts';

const UUID: Leaf = { id: 0, type: 'string', path: [COLUMN.meta, 'uuid'], physical: 'BYTE_ARRAY', width: 0 };

export type FileFinder = (wanted: (span: Span) => boolean) => Promise<readonly DataFile[]>;

/** Those of the uuids, which were published at these times, that the files already hold. */
export async function alreadyStored(
  location: TableLocation,
  files: FileFinder,
  uuids: ReadonlySet<string>,
  times: ReadonlySet<number>,
): Promise<Set<string>> {
  const sorted = Float64Array.from(times).sort();
  const wanted = ({ from, to }: Span): boolean => firstFrom(sorted, from) <= to;
  const found = new Set<string>();
  for (const file of await files(wanted)) {
    for await (const group of uuidsIn(location, file, wanted))
      for (const uuid of group) if (uuids.has(uuid)) found.add(uuid);
  }
  return found;
}

/** One row group at a time. */
export async function* uuidsIn(
  location: TableLocation,
  file: DataFile,
  wanted: (span: Span) => boolean,
): AsyncIterable<string[]> {
  const { groups, read } = await openFile(location, file);
  for (const { rows, chunks } of groups) {
    const bounds = chunks.get(COLUMN.publishedAt)?.bounds;
    if (!wanted(spanOf(bounds?.lower, bounds?.upper))) continue;
    const stored = chunks.get(pathKey(UUID.path));
    if (!stored) throw new DamagedTableError(location, file.name, 'it has no uuids');
    const [chunk] = await read([stored]);
    yield parsing(location, file.name, () => {
      const column = new LeafValues(UUID);
      column.load(0, rows, chunk as Chunk);
      const plain = column.plain.view();
      const uuids: string[] = [];
      for (let at = 0; at < plain.length; at += 4 + plain.readUInt32LE(at)) {
        uuids.push(plain.toString('latin1', at + 4, at + 4 + plain.readUInt32LE(at)));
      }
      return uuids;
    });
  }
}

/** The first time that is not before `from`, or NaN. */
function firstFrom(sorted: Float64Array, from: number): number {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((sorted[middle] as number) < from) low = middle + 1;
    else high = middle;
  }
  return sorted[low] ?? Number.NaN;
}
