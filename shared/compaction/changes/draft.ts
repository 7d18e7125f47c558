import type { Members } from '../../json/tokens.ts';
import { Evolution, type Leeway } from '../../schema/evolve.ts';
import type { Schema } from '../../schema/schema.ts';
import type { Typing } from '../../schema/typing.ts';
import { RowWriter } from '../../tables/parquet/rows.ts';
import { INFERENCE_BYTES } from '../../tables/policy.ts';
import type { NewFile } from '../../tables/table.ts';
import { type Job, reportUnread, storeFile } from '../job.ts';
import { readAhead } from '../read-ahead.ts';
import { Deduplicator } from './deduplicator.ts';
import { alreadyStored, type FileFinder } from './ledger.ts';

/** The table that the new rows will be added to. */
export interface Target {
  readonly schema: Schema;
  readonly typing: Typing;
  readonly leeway: Leeway;
  readonly files: FileFinder;
}

/** One batch of log objects after its first reading. */
export interface ReadBatch {
  /** The first of the offered keys, as many as one commit takes. */
  readonly keys: readonly string[];
  readonly unread: ReadonlyMap<string, Error>;
  readonly deduplicator: Deduplicator;
  readonly evolution: Evolution;
  /** Holds every picked row, unless the evolution is needed. */
  readonly writer: RowWriter;
}

/** One batch of log objects as a data file that waits for its commit. */
export interface Draft {
  /** Those that it has used up. */
  readonly keys: readonly string[];
  /** Of those, the objects that could not be read. None of their rows is in the file. */
  readonly unread: ReadonlyMap<string, Error>;
  /** Stored, but not committed. Undefined if there is no new row. */
  readonly file: NewFile | undefined;
  readonly repeats: number;
  readonly rescued: number;
}

/**
 * Rows are written as they are read, in the hope that none is in the table and all fit its schema; memory then holds
 * only compressed columns.
 */
export async function readBatch(job: Job, target: Target, keys: readonly string[]): Promise<ReadBatch> {
  const unread = new Map<string, Error>();
  let batch: ReadBatch | undefined;
  while (!batch) batch = await tryReading(job, target, keys.slice(0, job.batch.objects), unread);
  return batch;
}

/** Turns a batch into one data file of the target's schema. Where the hope has failed, its rows are read once more. */
export async function writeDraft(job: Job, target: Target, batch: ReadBatch): Promise<Draft> {
  const { keys, unread, deduplicator, evolution } = batch;
  const stored = await alreadyStored(job, target.files, deduplicator);
  const rows = deduplicator.ids.size - stored.size;
  let { writer } = batch;

  if (rows > 0 && (stored.size > 0 || evolution.isNeeded)) {
    writer = new RowWriter(target.schema, target.typing);
    await eachRow(
      job,
      keys.filter((key) => !unread.has(key)),
      writer.add.bind(writer),
      stored,
    );
  }
  return {
    keys,
    unread: new Map([...unread].filter(([key]) => keys.includes(key))),
    file: rows > 0 ? await storeFile(job, writer.finish()) : undefined,
    repeats: deduplicator.repeats + stored.size,
    rescued: rows > 0 ? writer.rescued : 0,
  };
}

/** Gives `take` each row of these objects once, unless its id is among the `stored`. */
export async function eachRow(
  job: Job,
  keys: readonly string[],
  take: (row: Members) => void,
  stored: ReadonlySet<string> = new Set(),
): Promise<void> {
  const deduplicator = new Deduplicator(job, stored);
  for await (const [key, chunks] of readAhead(job, keys)) {
    for await (const lines of chunks) deduplicator.offer(key, lines, take);
  }
}

/** Adds a final draft's counts to the report, and returns the keys of its objects that need no further attempt. */
export function reportDraft(job: Job, draft: Draft): string[] {
  const { report } = job;
  report.rows += draft.file?.rows ?? 0;
  report.repeats += draft.repeats;
  report.rescued += draft.rescued;
  return reportUnread(job, draft.keys, draft.unread);
}

/** Gives up if an object fails part-way, since the rows that it has given may be damaged too. */
async function tryReading(
  job: Job,
  target: Target,
  keys: readonly string[],
  unread: Map<string, Error>,
): Promise<ReadBatch | undefined> {
  const deduplicator = new Deduplicator(job, new Set());
  const evolution = new Evolution(target.schema, target.typing, target.leeway);
  const writer = new RowWriter(target.schema, target.typing);
  const readable = keys.filter((key) => !unread.has(key));
  const take = (row: Members): void => {
    evolution.observe(row);
    if (!evolution.isNeeded) writer.add(row);
  };
  for await (const [key, chunks] of readAhead(job, readable)) {
    const before = deduplicator.bytes;
    try {
      for await (const lines of chunks) deduplicator.offer(key, lines, take);
    } catch (error) {
      unread.set(key, error as Error);
      if (deduplicator.bytes > before) return undefined;
    }
    const enough = evolution.isNeeded ? Math.min(job.batch.bytes, INFERENCE_BYTES) : job.batch.bytes;
    if (deduplicator.bytes >= enough || deduplicator.ids.size >= job.batch.rows || job.isOutOfTime()) {
      return { keys: keys.slice(0, keys.indexOf(key) + 1), unread, deduplicator, evolution, writer };
    }
  }
  return { keys, unread, deduplicator, evolution, writer };
}
