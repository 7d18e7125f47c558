import * as z from 'zod';
import { hasType, NO_SCHEMA, type Schema } from '../../schema/schema.ts';
import { GENERATION_PROPERTY } from '../policy.ts';
import type { DataFile } from '../table.ts';
import { parseSchemaString } from './schema.ts';
import { parseStatistics } from './statistics.ts';

/** Longs are numbers in a commit, and bigints in a checkpoint. */
const long = z.union([z.int().min(0), z.bigint().transform(Number)]);
const path = z.string().regex(/^data\/[\w-]+\.parquet$/);
const features = z
  .array(z.enum(['appendOnly', 'invariants', 'variantType', 'timestampNtz', 'deletionVectors']))
  .optional();
const none = z.strictObject({});

const protocol = z.object({
  minReaderVersion: z.literal([1, 3]),
  minWriterVersion: z.literal([2, 7]),
  readerFeatures: features,
  writerFeatures: features,
});
const metaData = z.object({
  id: z.string(),
  format: z.object({ provider: z.literal('parquet'), options: none }),
  schemaString: z.string(),
  partitionColumns: z.array(z.string()).max(0),
  configuration: z.object({ [GENERATION_PROPERTY]: z.string() }).catchall(z.string()),
  createdTime: long,
});
const deletionVector = z
  .object({
    storageType: z.literal('u'),
    pathOrInlineDv: z.string(),
    offset: long,
    sizeInBytes: long,
    cardinality: long,
  })
  .optional();
const add = z.object({
  path,
  partitionValues: none,
  size: long,
  modificationTime: long,
  dataChange: z.boolean(),
  stats: z.string(),
  deletionVector,
});
const remove = z.object({ path, deletionTimestamp: long, dataChange: z.boolean(), deletionVector });
/** Its version is `TableVersion.root`. */
const txn = z.object({ appId: z.literal('lakemark'), version: long });
const commitInfo = z.object({
  timestamp: long,
  operation: z.string(),
  engineInfo: z.literal('Lakemark'),
  txnId: z.string(),
});

export const action = z.strictObject({ protocol, metaData, add, remove, txn, commitInfo }).partial();

export type Action = z.output<typeof action>;
export type Add = z.output<typeof add>;
export type Protocol = z.output<typeof protocol>;

/** The table after some actions. */
export interface DeltaState {
  readonly version: number;
  readonly committedAt: number;
  readonly protocol?: Protocol | undefined;
  readonly metaData?: z.output<typeof metaData> | undefined;
  readonly txn?: z.output<typeof txn> | undefined;
  readonly schema: Schema;
  readonly files: ReadonlyMap<string, { readonly add: Add; readonly file: DataFile }>;
  readonly tombstones: readonly z.output<typeof remove>[];
}

export const NO_STATE: DeltaState = {
  version: -1,
  committedAt: 0,
  schema: NO_SCHEMA,
  files: new Map(),
  tombstones: [],
};

export function applied(before: DeltaState, version: number, actions: readonly Action[]): DeltaState {
  let { committedAt, protocol, metaData, txn, schema } = before;
  const files = new Map(before.files);
  const tombstones = [...before.tombstones];
  for (const { add, remove, ...rest } of actions) {
    protocol = rest.protocol ?? protocol;
    txn = rest.txn ?? txn;
    if (rest.metaData) [metaData, schema] = [rest.metaData, parseSchemaString(rest.metaData.schemaString)];
    if (add) files.set(add.path, { add, file: { name: add.path, size: add.size, ...parseStatistics(add.stats) } });
    if (remove) {
      files.delete(remove.path);
      tombstones.push(remove);
    }
    // A checkpoint has no `commitInfo`, but its newest file is as good a date.
    committedAt = Math.max(committedAt, rest.commitInfo?.timestamp ?? add?.modificationTime ?? 0);
  }
  if (!protocol || !metaData) throw new Error('the table has no protocol or no metaData');
  // A file that gets a new deletion vector is removed and then added, and needs no tombstone.
  return {
    version,
    committedAt,
    protocol,
    metaData,
    txn,
    schema,
    files,
    tombstones: tombstones.filter((each) => !files.has(each.path)),
  };
}

/** The lowest protocol that the table needs, so that as many engines as possible can read it. None is ever lowered. */
export function protocolFor({ fields }: Schema, hasDeadRows: boolean, before: Protocol | undefined): Protocol {
  const needs = [
    ['variantType', hasType(fields, 'variant')],
    ['timestampNtz', hasType(fields, 'timestamp_ntz')],
    ['deletionVectors', hasDeadRows],
  ] as const;
  const readerFeatures = needs.flatMap(([feature, isNeeded]) =>
    isNeeded || before?.readerFeatures?.includes(feature) ? feature : [],
  );
  if (readerFeatures.length === 0) return { minReaderVersion: 1, minWriterVersion: 2 };
  // Writer version 2 implies the first two, and an upgrade must go on naming them.
  return {
    minReaderVersion: 3,
    minWriterVersion: 7,
    readerFeatures,
    writerFeatures: ['appendOnly', 'invariants', ...readerFeatures],
  };
}
