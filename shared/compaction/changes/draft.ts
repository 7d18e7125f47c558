import type { Members } from '../../json/tokens.ts';
import { MissingObjectError } from '../../log/read.ts';
import { Evolution } from '../../schema/evolve.ts';
import type { Schema } from '../../schema/schema.ts';
import { RowWriter } from '../../tables/parquet/rows.ts';
import { INFERENCE_BYTES } from '../../tables/policy.ts';
import type { NewFile } from '../../tables/table.ts';
import { type Job, storeFile } from '../job.ts';
import { Deduplicator } from './deduplicator.ts';
import { alreadyStored, type FileFinder } from './ledger.ts';
import { readAhead } from './read-ahead.ts';

/** The table that the new rows will be added to. */
export interface Target {
  readonly schema: Schema;
  readonly files: FileFinder;
  /** Whether a new column may be added. */
  readonly mayAddColumn: (name: string) => boolean;
}

/** One batch of log objects as a data file that waits for its commit. */
export interface Draft {
  /** How many of the offered keys it has used up, from the first. */
  readonly length: number;
  /** Of those, the objects that could not be read. None of their rows is in the file. */
  readonly unread: ReadonlyMap<string, Error>;
  readonly schema: Schema;
  /** Stored, but not committed. Undefined if there is no new row. */
  readonly file: NewFile | undefined;
  readonly repeats: number;
  readonly rescued: number;
}

/**
 * Turns the first of these log objects into one data file. Rows are written as they are read, in the hope that none is
 * in the table and all fit its schema; memory then holds only compressed columns. Otherwise they are read once more.
 */
export async function writeDraft(job: Job, target: Target, keys: readonly string[]): Promise<Draft> {
  const unread = new Map<string, Error>();
  let first: FirstPass | undefined;
  while (!first) first = await firstPass(job, target, keys.slice(0, job.batch.objects), unread);
  const { length, deduplicator, evolution } = first;
  const stored = await alreadyStored(job, target.files, deduplicator);
  const schema = evolution.schema();
  const rows = deduplicator.ids.size - stored.size;
  let { writer } = first;

  if (rows > 0 && (stored.size > 0 || evolution.isNeeded)) {
    writer = new RowWriter(schema, job.flags);
    const again = new Deduplicator(job, stored);
    const add = writer.add.bind(writer);
    const readable = keys.slice(0, length).filter((key) => !unread.has(key));
    for await (const [key, chunks] of readAhead(job.store, readable)) {
      for await (const lines of chunks) again.offer(key, lines, add);
    }
  }
  return {
    length,
    unread: new Map(keys.slice(0, length).flatMap((key) => (unread.has(key) ? [[key, unread.get(key) as Error]] : []))),
    schema,
    file: rows > 0 ? await storeFile(job, writer.finish()) : undefined,
    repeats: deduplicator.repeats + stored.size,
    rescued: rows > 0 ? writer.rescued : 0,
  };
}

/** Adds a final draft's counts to the report, and returns the keys of its objects that need no further attempt. */
export function reportDraft({ report }: Job, draft: Draft, keys: readonly string[]): string[] {
  report.rows += draft.file?.rows ?? 0;
  report.repeats += draft.repeats;
  report.rescued += draft.rescued;
  for (const error of draft.unread.values()) {
    if (error instanceof MissingObjectError) report.warnings.push(`${error.message}, so its rows cannot be added`);
    else report.failures.push(error);
  }
  const isSettled = (error: Error | undefined): boolean => !error || error instanceof MissingObjectError;
  return keys.slice(0, draft.length).filter((key) => isSettled(draft.unread.get(key)));
}

interface FirstPass {
  readonly length: number;
  readonly deduplicator: Deduplicator;
  readonly evolution: Evolution;
  /** Holds every picked row, unless the evolution is needed. */
  readonly writer: RowWriter;
}

/** Gives up if an object fails part-way, since the rows that it has given may be damaged too. */
async function firstPass(
  job: Job,
  target: Target,
  keys: readonly string[],
  unread: Map<string, Error>,
): Promise<FirstPass | undefined> {
  const deduplicator = new Deduplicator(job, new Set());
  const evolution = new Evolution(target.schema, job.flags, target.mayAddColumn);
  const writer = new RowWriter(target.schema, job.flags);
  const readable = keys.filter((key) => !unread.has(key));
  const take = (row: Members): void => {
    evolution.observe(row);
    if (!evolution.isNeeded) writer.add(row);
  };
  for await (const [key, chunks] of readAhead(job.store, readable)) {
    const before = deduplicator.bytes;
    try {
      for await (const lines of chunks) deduplicator.offer(key, lines, take);
    } catch (error) {
      unread.set(key, error as Error);
      if (deduplicator.bytes > before) return undefined;
    }
    const enough = evolution.isNeeded ? Math.min(job.batch.bytes, INFERENCE_BYTES) : job.batch.bytes;
    if (deduplicator.bytes >= enough || deduplicator.ids.size >= job.batch.rows || job.isOutOfTime()) {
      return { length: keys.indexOf(key) + 1, deduplicator, evolution, writer };
    }
  }
  return { length: keys.length, deduplicator, evolution, writer };
}
