// How dead rows are told to readers. Format 3 has one deletion vector for each data file, with all of its dead rows.
// In format 2 a commit adds one file of the rows that it has killed, and every few commits those are merged.
import { parquetWriteBuffer } from 'hyparquet-writer';
import { CURRENT } from '../policy.ts';
import { deletionVector, type RowSet } from '../row-set.ts';
import type { DeadRows, TableLocation } from '../table.ts';
import { CONTENT, type DeleteEntry } from './manifests.ts';
import { nameOf } from './snapshot.ts';

const FIELD = { path: 2_147_483_546, position: 2_147_483_545 } as const;
const PUFFIN_MAGIC = Buffer.from('PFA1');

/** It bounds the memory of a merge. */
const POSITIONS_PER_FILE = 1_000_000;

type DeleteFile = DeleteEntry['data_file'];

export interface DeletesPlan {
  readonly formatVersion: 2 | 3;
  readonly uri: string;
  readonly old: readonly DeleteEntry[];
  /** The names of the data files that leave the table. */
  readonly removed: ReadonlySet<string>;
  /** The table has moved or taken a new format, so that no old delete holds. */
  readonly isAnew: boolean;
}

/** Writes the new delete files, and says which of the old ones they replace. */
export async function writeDeletes(
  location: TableLocation,
  plan: DeletesPlan,
  dead: DeadRows,
): Promise<{ added: DeleteFile[]; isDropped: (entry: DeleteEntry) => boolean }> {
  const { formatVersion, uri, old, removed } = plan;
  const commits = new Set(old.map(({ sequence_number }) => sequence_number)).size;
  const replacesAll = plan.isAnew || dead.count === 0 || (formatVersion === 2 && commits >= CURRENT.deleteFiles);
  const byFile = replacesAll
    ? [...(await dead.all())]
    : [...dead.changed].map(([name, rows]) => [name, formatVersion === 2 ? rows.added : rows.all] as const);
  const byPath = byFile.map(([name, rows]) => [`${uri}/${name}`, rows] as const).sort(([a], [b]) => (a < b ? -1 : 1));
  const isReplaced = (name: string): boolean => removed.has(name) || dead.changed.has(name);
  return {
    added:
      byPath.length === 0 ? [] : await (formatVersion === 2 ? writePositions : writeVectors)(location, uri, byPath),
    isDropped: ({ data_file: { referenced_data_file: path } }) =>
      replacesAll || (path !== null && isReplaced(nameOf(path))),
  };
}

type DeadByPath = readonly (readonly [path: string, rows: RowSet])[];

async function writePositions(location: TableLocation, uri: string, dead: DeadByPath): Promise<DeleteFile[]> {
  const files: DeleteFile[] = [];
  let [paths, positions]: [string[], bigint[]] = [[], []];
  for (const [at, [path, rows]] of dead.entries()) {
    for (const row of rows.rows()) {
      paths.push(path);
      positions.push(BigInt(row));
    }
    if (paths.length < POSITIONS_PER_FILE && at < dead.length - 1) continue;
    const bytes = parquetWriteBuffer({
      schema: [
        { name: 'table', num_children: 2 },
        {
          name: 'file_path',
          field_id: FIELD.path,
          type: 'BYTE_ARRAY',
          converted_type: 'UTF8',
          repetition_type: 'REQUIRED',
        },
        { name: 'pos', field_id: FIELD.position, type: 'INT64', repetition_type: 'REQUIRED' },
      ],
      columnData: [
        { name: 'file_path', data: paths },
        { name: 'pos', data: positions },
      ],
      statistics: false,
    });
    const bound = (value = '') => [{ key: FIELD.path, value: Buffer.from(value) }];
    files.push({
      ...(await stored(location, uri, 'PARQUET', new Uint8Array(bytes))),
      record_count: paths.length,
      lower_bounds: bound(paths[0]),
      upper_bounds: bound(path),
    });
    [paths, positions] = [[], []];
  }
  return files;
}

async function writeVectors(location: TableLocation, uri: string, dead: DeadByPath): Promise<DeleteFile[]> {
  let end = PUFFIN_MAGIC.length;
  const vectors = dead.map(([path, rows]) => {
    const bytes = deletionVector(rows);
    end += bytes.length;
    return { path, count: rows.size, bytes, offset: end - bytes.length };
  });
  const blobs = vectors.map(({ path, count, bytes, offset }) => ({
    type: 'deletion-vector-v1',
    fields: [FIELD.position],
    'snapshot-id': -1,
    'sequence-number': -1,
    offset,
    length: bytes.length,
    properties: { 'referenced-data-file': path, cardinality: String(count) },
  }));
  const footer = Buffer.from(JSON.stringify({ blobs }));
  const lengthAndFlags = Buffer.from(Uint32Array.of(footer.length, 0).buffer);
  const puffin = Buffer.concat([
    PUFFIN_MAGIC,
    ...vectors.map(({ bytes }) => bytes),
    PUFFIN_MAGIC,
    footer,
    lengthAndFlags,
    PUFFIN_MAGIC,
  ]);
  const file = await stored(location, uri, 'PUFFIN', puffin);
  return vectors.map(({ path, count, bytes, offset }) => ({
    ...file,
    record_count: count,
    referenced_data_file: path,
    content_offset: offset,
    content_size_in_bytes: bytes.length,
  }));
}

async function stored(
  location: TableLocation,
  uri: string,
  format: DeleteFile['file_format'],
  bytes: Uint8Array,
): Promise<Omit<DeleteFile, 'record_count'>> {
  const name = `data/${location.randomUuid()}-deletes.${format.toLowerCase()}`;
  await location.store.putIfAbsent(location.prefix + name, bytes);
  return {
    content: CONTENT.deletes,
    file_path: `${uri}/${name}`,
    file_format: format,
    partition: {},
    file_size_in_bytes: bytes.length,
    value_counts: [],
    null_value_counts: [],
    lower_bounds: [],
    upper_bounds: [],
    first_row_id: null,
    referenced_data_file: null,
    content_offset: null,
    content_size_in_bytes: null,
  };
}
