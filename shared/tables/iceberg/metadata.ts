import * as z from 'zod';
import { type Field, JSON_COMMENT, type Schema, type TypeNames, valueTypeOf } from '../../schema/schema.ts';
import { GENERATION_PROPERTY, HISTORY } from '../policy.ts';

/** How many earlier metadata files each one names. */
const METADATA_LOG = 10;

const ICEBERG_NAMES: TypeNames = { timestamp: 'timestamptz', timestamp_ntz: 'timestamp' };

const count = z.int().min(0);

interface IcebergField {
  readonly id: number;
  readonly name: string;
  readonly required: boolean;
  readonly doc?: string | undefined;
  readonly type:
    | string
    | {
        readonly type: 'list';
        readonly 'element-id': number;
        readonly element: 'string';
        readonly 'element-required': true;
      }
    | { readonly type: 'struct'; readonly fields: readonly IcebergField[] };
}

const icebergField: z.ZodType<IcebergField> = z.object({
  id: count,
  name: z.string(),
  required: z.boolean(),
  doc: z.string().optional(),
  type: z.union([
    z.string(),
    z.object({
      type: z.literal('list'),
      'element-id': count,
      element: z.literal('string'),
      'element-required': z.literal(true),
    }),
    z.object({ type: z.literal('struct'), fields: z.array(z.lazy(() => icebergField)) }),
  ]),
});

const icebergSchema = z.object({ type: z.literal('struct'), 'schema-id': count, fields: z.array(icebergField).min(1) });

const snapshot = z.object({
  // Other writers choose ids that no JavaScript number holds, and are refused here.
  'snapshot-id': count,
  'parent-snapshot-id': count.optional(),
  'sequence-number': count,
  'timestamp-ms': count,
  'manifest-list': z.string(),
  'schema-id': count,
  summary: z.record(z.string(), z.string()),
  'first-row-id': count.optional(),
  'added-rows': count.optional(),
});

/** The fields of Iceberg's table metadata that are read back. The others are derived from them on writing. */
const metadata = z.object({
  'format-version': z.literal([2, 3]),
  'table-uuid': z.string(),
  location: z.string(),
  'last-column-id': count,
  'next-row-id': count.optional(),
  properties: z.object({ [GENERATION_PROPERTY]: z.string() }).catchall(z.string()),
  schemas: z.array(icebergSchema),
  snapshots: z.array(snapshot).min(1),
});

export type Metadata = z.output<typeof metadata>;
export type Snapshot = z.output<typeof snapshot>;
export type IcebergSchema = z.output<typeof icebergSchema>;

/** The names that Iceberg's own file-system tables use, so that engines can open a table by its path. */
export function metadataName(version: number): string {
  return `metadata/v${version}.metadata.json`;
}

export function versionOfMetadata(name: string): number | undefined {
  const digits = /(?:^|\/)metadata\/v(\d+)\.metadata\.json$/.exec(name)?.[1];
  return digits === undefined ? undefined : Number(digits);
}

/** Every version adds one snapshot, whose sequence number is that version. */
export function parseMetadata(bytes: Buffer, version: number): Metadata {
  const parsed = metadata.parse(JSON.parse(bytes.toString()));
  if (currentSnapshot(parsed)['sequence-number'] !== version)
    throw new Error(`it has no snapshot for version ${version}`);
  schemaOf(parsed);
  return parsed;
}

export function printMetadata(table: Metadata): Buffer {
  const current = currentSnapshot(table);
  return Buffer.from(
    JSON.stringify({
      ...table,
      'last-sequence-number': current['sequence-number'],
      'last-updated-ms': current['timestamp-ms'],
      'current-schema-id': current['schema-id'],
      'current-snapshot-id': current['snapshot-id'],
      refs: { main: { 'snapshot-id': current['snapshot-id'], type: 'branch' } },
      'partition-specs': [{ 'spec-id': 0, fields: [] }],
      'default-spec-id': 0,
      'last-partition-id': 999,
      'sort-orders': [{ 'order-id': 0, fields: [] }],
      'default-sort-order-id': 0,
      'snapshot-log': table.snapshots.map((each) => ({
        'timestamp-ms': each['timestamp-ms'],
        'snapshot-id': each['snapshot-id'],
      })),
      'metadata-log': table.snapshots.slice(-1 - METADATA_LOG, -1).map((each) => ({
        'timestamp-ms': each['timestamp-ms'],
        'metadata-file': `${table.location}/${metadataName(each['sequence-number'])}`,
      })),
    }),
  );
}

export function currentSnapshot({ snapshots }: Metadata): Snapshot {
  return snapshots.at(-1) as Snapshot;
}

/** A snapshot's age counts from when the next one replaced it. */
export function unexpired(snapshots: readonly Snapshot[], now: number): Snapshot[] {
  return snapshots
    .filter((_, at) => (snapshots[at + 1]?.['timestamp-ms'] ?? now) > now - HISTORY.ms)
    .slice(-HISTORY.versions);
}

export function currentSchema(table: Metadata): IcebergSchema {
  const schema = table.schemas.find((each) => each['schema-id'] === currentSnapshot(table)['schema-id']);
  if (!schema) throw new Error('its current schema is missing');
  return schema;
}

export function schemaOf(table: Metadata): Schema {
  return { fields: currentSchema(table).fields.map(fieldOf), lastId: table['last-column-id'] };
}

export function icebergFields(fields: readonly Field[]): IcebergField[] {
  return fields.map((field): IcebergField => {
    const { id, name, type } = field;
    const own = { id, name, required: type === 'struct' };
    if (type === 'struct') return { ...own, type: { type, fields: icebergFields(field.fields) } };
    if (type === 'json') return { ...own, doc: JSON_COMMENT, type: 'string' };
    if (type !== 'strings') return { ...own, type: ICEBERG_NAMES[type] ?? type };
    return { ...own, type: { type: 'list', 'element-id': id + 1, element: 'string', 'element-required': true } };
  });
}

function fieldOf({ id, name, type, doc }: IcebergField): Field {
  if (typeof type === 'string') return { id, name, type: valueTypeOf(type, doc, ICEBERG_NAMES) };
  return type.type === 'list'
    ? { id, name, type: 'strings' }
    : { id, name, type: 'struct', fields: type.fields.map(fieldOf) };
}
