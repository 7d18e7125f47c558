import { parsing, required, type StoredFile, type TableLocation } from '../table.ts';
import type { Chunk } from './chunk.ts';
import { decodeFooter, MAGIC, type StoredChunk, type StoredGroup, TRAILER_BYTES } from './footer.ts';

/** One request for the end of a file fetches most footers, and the whole of a small file. */
const TAIL_BYTES = 256 * 1024;

export interface OpenFile {
  readonly groups: readonly StoredGroup[];
  /** Fetches neighbouring chunks with one request. */
  read(chunks: readonly StoredChunk[]): Promise<Chunk[]>;
}

export async function openFile(
  location: TableLocation,
  { name, size, rows }: StoredFile,
  tailBytes = TAIL_BYTES,
): Promise<OpenFile> {
  const tailStart = Math.max(0, size - tailBytes);
  const tail = await required(location, name, { start: tailStart, end: size });
  const range = async (start: number, end: number): Promise<Buffer> =>
    start >= tailStart ? tail.subarray(start - tailStart, end - tailStart) : required(location, name, { start, end });
  const footerStart = parsing(location, name, () => {
    const start = tail.subarray(-MAGIC.length).equals(MAGIC)
      ? size - TRAILER_BYTES - tail.readUInt32LE(tail.length - TRAILER_BYTES)
      : -1;
    if (start < MAGIC.length) throw new Error('it does not end as a Parquet file does');
    return start;
  });
  const footer = await range(footerStart, size - TRAILER_BYTES);
  const groups = parsing(location, name, () => {
    const decoded = decodeFooter(footer);
    if (decoded.reduce((sum, group) => sum + group.rows, 0) !== rows) throw new Error(`it should have ${rows} rows`);
    return decoded;
  });
  return {
    groups,
    async read(chunks) {
      const first = Math.min(...chunks.map(({ start }) => start));
      const bytes = await range(first, Math.max(...chunks.map(({ end }) => end)));
      return chunks.map((chunk) => ({ ...chunk, bytes: bytes.subarray(chunk.start - first, chunk.end - first) }));
    },
  };
}
