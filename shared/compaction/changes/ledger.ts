// The table is its own ledger. A row that is delivered again has the same uuid and so the same `flow_published_at`: if
// it is in the table, it is in a row group whose span of time covers that. Spans are whole milliseconds, rounded down
// on both sides of every comparison, so it does not matter that the log keeps 100 ns and the tables a microsecond.

import { COLUMN } from '../../model/columns.ts';
import { rowId } from '../../model/position.ts';
import { type Span, spanOf } from '../../schema/times.ts';
import { type Chunk, LeafValues } from '../../tables/parquet/chunk.ts';
import type { StoredGroup } from '../../tables/parquet/footer.ts';
import { type Leaf, pathKey } from '../../tables/parquet/layout.ts';
import { openFile } from '../../tables/parquet/reader.ts';
import { DamagedTableError, type DataFile, parsing, type TableLocation } from '../../tables/table.ts';
import type { Deduplicator } from './deduplicator.ts';

export type FileFinder = (wanted: (span: Span) => boolean) => Promise<readonly DataFile[]>;

/** Those of the picked rows' ids that the files already hold. */
export async function alreadyStored(
  location: TableLocation,
  files: FileFinder,
  { ids, times, hasOwnUuids }: Pick<Deduplicator, 'ids' | 'times' | 'hasOwnUuids'>,
): Promise<Set<string>> {
  const sorted = Float64Array.from(times).sort();
  const wanted = ({ from, to }: Span): boolean => firstFrom(sorted, from) <= to;
  const found = new Set<string>();
  for (const file of await files(wanted)) {
    for await (const group of idsIn(location, file, wanted, hasOwnUuids)) {
      for (const id of group) if (ids.has(id)) found.add(id);
    }
  }
  return found;
}

/** One row group at a time. Without `withPositions`, which reads much more, each row's id is taken to be its uuid. */
export async function* idsIn(
  location: TableLocation,
  file: DataFile,
  wanted: (span: Span) => boolean,
  withPositions = false,
): AsyncIterable<string[]> {
  const { groups, read } = await openFile(location, file);

  async function textsOf({ rows, chunks }: StoredGroup, field: string): Promise<string[]> {
    const leaf: Leaf = { id: 0, type: 'string', path: [COLUMN.meta, field], physical: 'BYTE_ARRAY', width: 0 };
    const stored = chunks.get(pathKey(leaf.path));
    if (!stored) throw new DamagedTableError(location, file.name, `it has no ${field}s`);
    const [chunk] = await read([stored]);
    return parsing(location, file.name, () => {
      const column = new LeafValues(leaf);
      column.load(0, rows, chunk as Chunk);
      const plain = column.plain.view();
      const texts: string[] = [];
      for (let at = 0; at < plain.length; at += 4 + plain.readUInt32LE(at)) {
        texts.push(plain.toString('latin1', at + 4, at + 4 + plain.readUInt32LE(at)));
      }
      return texts;
    });
  }

  for (const group of groups) {
    const bounds = group.chunks.get(COLUMN.publishedAt)?.bounds;
    if (!wanted(spanOf(bounds?.lower, bounds?.upper))) continue;
    const uuids = await textsOf(group, 'uuid');
    const positions = withPositions ? await textsOf(group, 'position') : undefined;
    yield positions ? uuids.map((uuid, at) => rowId(uuid, positions[at] ?? '')) : uuids;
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
