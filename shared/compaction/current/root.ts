// A current table is made of segments. Each has a data file, and beside it the rows of the log that gave those rows, from
// which a key is settled again when it changes. The root lists them, and the table's commit names the root.
import { gunzipSync, gzipSync } from 'node:zlib';
import * as z from 'zod';
import { NO_SCHEMA, type Schema } from '../../schema/schema.ts';
import { type StoredEvidence, storedEvidence } from '../../state/rules.ts';
import { storedTruncate } from '../../state/truncates.ts';
import {
  DamagedTableError,
  exists,
  parsing,
  randomNumber,
  required,
  rootName,
  type TableLocation,
  type TableVersion,
} from '../../tables/table.ts';

const count = z.int().min(0);

const segment = z.object({
  /** Later segments have higher ones, so of two entries of one key the index need only take the higher. */
  id: count,
  /** The file of its entries, one for each key. */
  name: z.string(),
  size: count,
  /** Of the entries before compression. */
  bytes: count,
  /** Without it, all its entries are tombstones. */
  data: z.object({ name: z.string(), size: count, rows: count }).optional(),
  tombstones: count,
  /** Values in its rows' `_rescued`. */
  rescued: count,
  /** How many of its rows and tombstones later segments have replaced, and where it says which. */
  dead: z.object({ rows: count, tombstones: count, name: z.string(), start: count, end: count }).optional(),
});

/** Holds the keys whose hashes start with `prefix`, which has `depth` digits in base 4. */
const keyFile = z.object({ name: z.string(), keys: count, depth: count, prefix: count });

const root = z.object({
  /** What the entries were settled under, by the names that a person knows them by. */
  terms: z.record(z.string(), z.string()),
  evidence: storedEvidence,
  truncates: z.array(storedTruncate),
  schema: z.custom<Schema>(),
  segments: z.array(segment),
  index: z.array(keyFile),
  nextSegment: count,
  /** Earlier segments are from before a truncate or a widening, and must be written again. */
  firstFresh: count,
  /** The table is being built again, and has not had the whole log yet. */
  isRebuilding: z.boolean(),
  /** Log objects that were known to be waiting. */
  waiting: count,
  liveRows: count,
  /** Keys that `state` might warn of. */
  inDoubt: count,
  hasKeylessRows: z.boolean(),
});

export type Root = z.output<typeof root>;
export type Segment = z.output<typeof segment>;
export type KeyFile = z.output<typeof keyFile>;

export function emptyRoot(terms: Root['terms'], evidence: StoredEvidence, table: TableVersion, before?: Root): Root {
  // Field ids are never used twice.
  const schema = { ...NO_SCHEMA, lastId: Math.max(table.schema.lastId, before?.schema.lastId ?? 0) };
  const counts = { nextSegment: 0, firstFresh: 0, waiting: 0, liveRows: 0, inDoubt: 0 };
  return {
    terms,
    evidence,
    truncates: [],
    schema,
    segments: [],
    index: [],
    ...counts,
    isRebuilding: exists(table),
    hasKeylessRows: false,
  };
}

/** Until then, readers go on seeing the table as it last was. */
export function isReady({ isRebuilding, segments, firstFresh }: Root): boolean {
  return !isRebuilding && segments.every(({ id }) => id >= firstFresh);
}

export function indexFileName(location: TableLocation, extension: string): string {
  return `_lakemark/index/${location.randomUuid()}.${extension}`;
}

export async function readRoot(location: TableLocation, table: TableVersion): Promise<Root | undefined> {
  if (table.root !== undefined) return readNamedRoot(location, rootName(table.root));
  if (exists(table)) throw new DamagedTableError(location, '', 'it names no index');
  return undefined;
}

/** Returns its number. Those of one table rise, as Delta wants of a transaction's. */
export async function writeRoot(location: TableLocation, table: TableVersion, next: Root): Promise<number> {
  const bytes = gzipSync(JSON.stringify(next));
  for (;;) {
    const number = (table.version + 2) * 2 ** 24 + (randomNumber(location) % 2 ** 24);
    if (await location.store.putIfAbsent(location.prefix + rootName(number), bytes)) return number;
  }
}

/** With the files that any root among them names. */
export async function withIndexFiles(location: TableLocation, names: readonly string[]): Promise<string[]> {
  const name = names.find((each) => each.endsWith('.root'));
  if (name === undefined) return [...names];
  const { segments, index } = await readNamedRoot(location, name);
  const files = [...segments.flatMap((each) => [each, each.data, each.dead]), ...index];
  return [...names, ...files.flatMap((file) => file?.name ?? [])];
}

async function readNamedRoot(location: TableLocation, name: string): Promise<Root> {
  const bytes = await required(location, name);
  return parsing(location, name, () => root.parse(JSON.parse(gunzipSync(bytes).toString())));
}

/** Whether `state` could warn of anything but DDL. If not, a reader need not go through the log to find out. */
export function mayHaveDoubts({ inDoubt, hasKeylessRows, evidence, truncates }: Root): boolean {
  const mayMergeIds = evidence.idKinds.includes('lookalike') && evidence.lastUntypedId > evidence.lastReload;
  const mayTruncateNameless = truncates.length > 0 && evidence.scopes.some(({ table }) => table === undefined);
  return inDoubt > 0 || hasKeylessRows || evidence.keys.length > 1 || mayMergeIds || mayTruncateNameless;
}
