import * as z from 'zod';
import { hasType, NO_SCHEMA, type Schema } from '../../schema/schema.ts';
import { GENERATION_PROPERTY } from '../policy.ts';
import type { DataFile } from '../table.ts';
import { parseSchemaString } from './schema.ts';
import { parseStatistics } from './statistics.ts';

/** Longs are numbers in a commit, and bigints in a checkpoint. */
const long = z.union([z.int().min(0), z.bigint().transform(Number)]);
const path = z.string().regex(/^data\/[\w-]+\.parquet$/);
const features = z.array(z.enum(['appendOnly', 'invariants', 'variantType', 'timestampNtz'])).optional();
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
const add = z.object({
  path,
  partitionValues: none,
  size: long,
  modificationTime: long,
  dataChange: z.boolean(),
  stats: z.string(),
});
const remove = z.object({ path, deletionTimestamp: long, dataChange: z.boolean() });
const commitInfo = z.object({
  timestamp: long,
  operation: z.string(),
  engineInfo: z.literal('Lakemark'),
  txnId: z.string(),
});

export const action = z.strictObject({ protocol, metaData, add, remove, commitInfo }).partial();

export type Action = z.output<typeof action>;
export type Protocol = z.output<typeof protocol>;

/** The table after some actions. */
export interface DeltaState {
  readonly version: number;
  readonly committedAt: number;
  readonly protocol?: Protocol | undefined;
  readonly metaData?: z.output<typeof metaData> | undefined;
  readonly schema: Schema;
  readonly files: ReadonlyMap<string, { readonly add: z.output<typeof add>; readonly file: DataFile }>;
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
  let { committedAt, protocol, metaData, schema } = before;
  const files = new Map(before.files);
  const tombstones = [...before.tombstones];
  for (const { add, remove, ...rest } of actions) {
    protocol = rest.protocol ?? protocol;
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
  return { version, committedAt, protocol, metaData, schema, files, tombstones };
}

const FEATURES = [
  ['variant', 'variantType'],
  ['timestamp_ntz', 'timestampNtz'],
] as const;

/** The lowest protocol that the schema needs, so that as many engines as possible can read the table. None is ever lowered. */
export function protocolFor(schema: Schema, before: Protocol | undefined): Protocol {
  const readerFeatures = FEATURES.filter(
    ([type, feature]) => hasType(schema.fields, type) || before?.readerFeatures?.includes(feature),
  ).map(([, feature]) => feature);
  if (readerFeatures.length === 0) return { minReaderVersion: 1, minWriterVersion: 2 };
  // Writer version 2 implies the first two, and an upgrade must go on naming them.
  return {
    minReaderVersion: 3,
    minWriterVersion: 7,
    readerFeatures,
    writerFeatures: ['appendOnly', 'invariants', ...readerFeatures],
  };
}
