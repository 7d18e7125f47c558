// Classic checkpoints. A sweep deletes what a checkpoint does not name, so each carries a digest of itself in its footer.
import { createHash } from 'node:crypto';
import { parquetReadObjects } from 'hyparquet';
import { parquetWriteBuffer, type SchemaElement } from 'hyparquet-writer';
import { HISTORY, SAFE_DELAY_MS } from '../policy.ts';
import type { Action, Add, DeltaState } from './actions.ts';

const DIGEST_LABEL = 'lakemark-sha256:';
const BLANK_DIGEST = '0'.repeat(64);

type Elements = readonly SchemaElement[];

const leaf =
  (type: SchemaElement['type'], more: Partial<SchemaElement> = {}) =>
  (name: string): Elements => [{ name, type, repetition_type: 'OPTIONAL', ...more }];
const text = leaf('BYTE_ARRAY', { converted_type: 'UTF8' });
const key = leaf('BYTE_ARRAY', { converted_type: 'UTF8', repetition_type: 'REQUIRED' });
const [int, long, boolean] = [leaf('INT32'), leaf('INT64'), leaf('BOOLEAN')];
const group = (name: string, children: readonly Elements[], more: Partial<SchemaElement> = {}): Elements => [
  { name, num_children: children.length, repetition_type: 'OPTIONAL', ...more },
  ...children.flat(),
];
const REPEATED = { repetition_type: 'REPEATED' } as const;
const list = (name: string): Elements =>
  group(name, [group('list', [text('element')], REPEATED)], { converted_type: 'LIST' });
const map = (name: string): Elements =>
  group(name, [group('key_value', [key('key'), text('value')], REPEATED)], { converted_type: 'MAP' });

const vector = group('deletionVector', [
  text('storageType'),
  text('pathOrInlineDv'),
  int('offset'),
  int('sizeInBytes'),
  long('cardinality'),
]);

const COLUMNS = {
  protocol: [int('minReaderVersion'), int('minWriterVersion'), list('readerFeatures'), list('writerFeatures')],
  metaData: [
    text('id'),
    group('format', [text('provider'), map('options')]),
    text('schemaString'),
    list('partitionColumns'),
    map('configuration'),
    long('createdTime'),
  ],
  add: [
    text('path'),
    map('partitionValues'),
    long('size'),
    long('modificationTime'),
    boolean('dataChange'),
    text('stats'),
    vector,
  ],
  remove: [text('path'), long('deletionTimestamp'), boolean('dataChange'), vector],
  txn: [text('appId'), long('version')],
} as const;

const NAMES = Object.keys(COLUMNS) as (keyof typeof COLUMNS)[];
const SCHEMA = group(
  'checkpoint',
  NAMES.map((name) => group(name, COLUMNS[name])),
  { repetition_type: undefined },
);

export function encodeCheckpoint(
  { protocol, metaData, txn, files, tombstones }: DeltaState,
  now: number,
): { bytes: Buffer; size: number } {
  // A tombstone lasts about as long as a sweep leaves its file: each commit adds one file, and so in the end one of these.
  const firstInHistory = tombstones.length - HISTORY.versions;
  const rows: Partial<Record<keyof typeof COLUMNS, object>>[] = [
    { protocol },
    { metaData: metaData && { ...metaData, createdTime: BigInt(metaData.createdTime) } },
    ...(txn ? [{ txn: { ...txn, version: BigInt(txn.version) } }] : []),
    ...[...files.values()].map(({ add }) => ({
      add: {
        ...withLongs(add),
        size: BigInt(add.size),
        modificationTime: BigInt(add.modificationTime),
        dataChange: false,
      },
    })),
    ...tombstones
      .filter(({ deletionTimestamp }, at) => deletionTimestamp > now - SAFE_DELAY_MS || at >= firstInHistory)
      .map((remove) => ({
        remove: { ...withLongs(remove), deletionTimestamp: BigInt(remove.deletionTimestamp), dataChange: false },
      })),
  ];
  const bytes = Buffer.from(
    parquetWriteBuffer({
      schema: [...SCHEMA],
      columnData: NAMES.map((name) => ({ name, data: rows.map((row) => row[name] ?? null) })),
      statistics: false,
      kvMetadata: [{ key: 'lakemark.digest', value: DIGEST_LABEL + BLANK_DIGEST }],
    }),
  );
  bytes.write(digestOf(bytes), digestStart(bytes));
  return { bytes, size: rows.length };
}

function withLongs(file: Pick<Add, 'deletionVector'>): object {
  const { deletionVector } = file;
  return {
    ...file,
    deletionVector: deletionVector && { ...deletionVector, cardinality: BigInt(deletionVector.cardinality) },
  };
}

/** Rows in the form of `Action`, not yet checked. */
export async function decodeCheckpoint(bytes: Buffer): Promise<Partial<Record<keyof Action, unknown>>[]> {
  const start = digestStart(bytes);
  if (bytes.toString('latin1', start, start + BLANK_DIGEST.length) !== digestOf(bytes)) {
    throw new Error('its checksum does not match');
  }
  return (await parquetReadObjects({ file: new Uint8Array(bytes).buffer })).map(withoutNulls);
}

function withoutNulls(row: object): object {
  const present = Object.entries(row).filter(([, value]) => value !== null && value !== undefined);
  const isStruct = (value: unknown): value is object => typeof value === 'object' && !Array.isArray(value);
  return Object.fromEntries(present.map(([name, value]) => [name, isStruct(value) ? withoutNulls(value) : value]));
}

function digestStart(bytes: Buffer): number {
  return bytes.lastIndexOf(DIGEST_LABEL) + DIGEST_LABEL.length;
}

/** Of all but the digest. */
function digestOf(bytes: Buffer): string {
  const start = digestStart(bytes);
  return createHash('sha256')
    .update(bytes.subarray(0, start))
    .update(bytes.subarray(start + BLANK_DIGEST.length))
    .digest('hex');
}
