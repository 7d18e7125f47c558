// Manifests and manifest lists. One Avro schema serves formats 2 and 3: in format 2 `first_row_id` stays null.
import { bigEndian, widthOf } from '../../schema/numbers.ts';
import { integerAt, type Leaf } from '../parquet/layout.ts';
import type { NewFile } from '../table.ts';
import { byFieldId, container, field, optional, record } from './avro.ts';

export const STATUS = { existing: 0, added: 1, deleted: 2 } as const;
export const CONTENT = { data: 0, deletes: 1 } as const;

type ByFieldId<T> = readonly { readonly key: number; readonly value: T }[];

export interface ManifestEntry<More = object> {
  readonly status: number;
  readonly snapshot_id: number;
  readonly sequence_number: number;
  readonly file_sequence_number: number;
  readonly data_file: {
    readonly content: number;
    readonly file_path: string;
    readonly file_format: 'PARQUET' | 'PUFFIN';
    readonly partition: object;
    readonly record_count: number;
    readonly file_size_in_bytes: number;
    readonly value_counts: ByFieldId<number>;
    readonly null_value_counts: ByFieldId<number>;
    readonly lower_bounds: ByFieldId<Buffer>;
    readonly upper_bounds: ByFieldId<Buffer>;
    readonly first_row_id: number | null;
  } & More;
}

/** A file of position deletes, or one deletion vector in a Puffin file. Only a vector has these fields. */
export type DeleteEntry = ManifestEntry<{
  readonly referenced_data_file: string | null;
  readonly content_offset: number | null;
  readonly content_size_in_bytes: number | null;
}>;

export interface ManifestFile {
  readonly manifest_path: string;
  readonly manifest_length: number;
  readonly partition_spec_id: 0;
  readonly content: number;
  readonly sequence_number: number;
  readonly min_sequence_number: number;
  readonly added_snapshot_id: number;
  readonly added_files_count: number;
  readonly existing_files_count: number;
  readonly deleted_files_count: number;
  readonly added_rows_count: number;
  readonly existing_rows_count: number;
  readonly deleted_rows_count: number;
  readonly partitions: readonly [];
  readonly first_row_id: number | null;
}

const entrySchema = (...more: object[]): object =>
  record('manifest_entry', [
    field(0, 'status', 'int'),
    optional(1, 'snapshot_id', 'long'),
    optional(3, 'sequence_number', 'long'),
    optional(4, 'file_sequence_number', 'long'),
    field(
      2,
      'data_file',
      record('r2', [
        field(134, 'content', 'int'),
        field(100, 'file_path', 'string'),
        field(101, 'file_format', 'string'),
        field(102, 'partition', record('r102', [])),
        field(103, 'record_count', 'long'),
        field(104, 'file_size_in_bytes', 'long'),
        optional(109, 'value_counts', byFieldId(119, 120, 'long')),
        optional(110, 'null_value_counts', byFieldId(121, 122, 'long')),
        optional(125, 'lower_bounds', byFieldId(126, 127, 'bytes')),
        optional(128, 'upper_bounds', byFieldId(129, 130, 'bytes')),
        optional(142, 'first_row_id', 'long'),
        ...more,
      ]),
    ),
  ]);

export const MANIFEST = container<ManifestEntry>(entrySchema());

export const DELETE_MANIFEST = container<DeleteEntry>(
  entrySchema(
    optional(143, 'referenced_data_file', 'string'),
    optional(144, 'content_offset', 'long'),
    optional(145, 'content_size_in_bytes', 'long'),
  ),
);

export const MANIFEST_LIST = container<ManifestFile>(
  record('manifest_file', [
    field(500, 'manifest_path', 'string'),
    field(501, 'manifest_length', 'long'),
    field(502, 'partition_spec_id', 'int'),
    field(517, 'content', 'int'),
    field(515, 'sequence_number', 'long'),
    field(516, 'min_sequence_number', 'long'),
    field(503, 'added_snapshot_id', 'long'),
    field(504, 'added_files_count', 'int'),
    field(505, 'existing_files_count', 'int'),
    field(506, 'deleted_files_count', 'int'),
    field(512, 'added_rows_count', 'long'),
    field(513, 'existing_rows_count', 'long'),
    field(514, 'deleted_rows_count', 'long'),
    optional(507, 'partitions', {
      type: 'array',
      'element-id': 508,
      items: record('r508', [field(509, 'contains_null', 'boolean')]),
    }),
    optional(520, 'first_row_id', 'long'),
  ]),
);

export function dataFileOf(uri: string, { name, rows, size, statistics }: NewFile): ManifestEntry['data_file'] {
  const bounds = (end: 'lower' | 'upper'): ByFieldId<Buffer> =>
    statistics.flatMap(({ leaf, bounds }) => (bounds ? { key: leaf.id, value: singleValue(leaf, bounds[end]) } : []));
  return {
    content: CONTENT.data,
    file_path: `${uri}/${name}`,
    file_format: 'PARQUET',
    partition: {},
    record_count: rows,
    file_size_in_bytes: size,
    value_counts: statistics.map(({ leaf }) => ({ key: leaf.id, value: rows })),
    null_value_counts: statistics.map(({ leaf, nulls }) => ({ key: leaf.id, value: nulls })),
    lower_bounds: bounds('lower'),
    upper_bounds: bounds('upper'),
    first_row_id: null,
  };
}

/** The entries that are in the table. A file without a first row id inherits the next one that its manifest has. */
export function liveEntries<Entry extends ManifestEntry>(manifest: ManifestFile, entries: readonly Entry[]): Entry[] {
  let next = manifest.first_row_id;
  return entries
    .filter(({ status }) => status !== STATUS.deleted)
    .map((entry) => {
      if (next === null || entry.data_file.first_row_id !== null) return entry;
      const data_file = { ...entry.data_file, first_row_id: next };
      next += data_file.record_count;
      return { ...entry, data_file };
    });
}

export function rowsIn(entries: readonly ManifestEntry[]): number {
  return entries.reduce((sum, { data_file }) => sum + data_file.record_count, 0);
}

/** Iceberg's single-value serialization is Parquet's plain encoding, but for decimals. */
function singleValue(leaf: Leaf, bound: Buffer): Buffer {
  if (!leaf.type.startsWith('decimal')) return bound;
  const digits = integerAt(leaf, bound);
  return bigEndian(digits, widthOf(digits));
}
