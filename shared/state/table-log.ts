// Reading one table's log into its state.

import { isDeepStrictEqual } from 'node:util';
import type { Flags } from '../flags/schema.ts';
import type { JsonObject } from '../json/object.ts';
import { type DdlNote, oldestFirst, type Resync, readNotes } from '../log/notes.ts';
import { listLog, readObjects } from '../log/read.ts';
import { type LakeTable, resolveLakeTable } from '../log/tables.ts';
import { collect } from '../model/collections.ts';
import type { ObjectStore, StoredObject } from '../store/store.ts';
import { LogFacts } from './facts.ts';
import { Fold, type FoldOptions, isWithin } from './fold.ts';
import { metaOf } from './keys.ts';

/** A table's log as it was listed once, so that several readings see the same rows. */
export interface TableLog {
  readonly table: LakeTable;
  /** Where the objects are read from. */
  readonly store: ObjectStore;
  /** The oldest first. */
  readonly objects: readonly StoredObject[];
  /** The latest first. */
  readonly resyncs: readonly Resync[];
  /** The last of each kind, since every row that is older than an earlier one is older than that too. */
  readonly ddl: readonly DdlNote[];
}

export async function openLog(store: ObjectStore, flags: Flags, name: string): Promise<TableLog> {
  const [table, objects, notes] = await Promise.all([
    resolveLakeTable(store, flags, name),
    collect(listLog(store, name)),
    readNotes(store, name),
  ]);
  const resyncs = notes
    .filter((note) => note.kind === 'resync')
    .sort((a, b) => (a.since + a.clock < b.since + b.clock ? 1 : -1));
  const inOrder = notes.filter((note) => note.kind === 'ddl').sort(oldestFirst);
  const ddl = [
    ...new Map(inOrder.map((note) => [JSON.stringify([note.effect, note.sourceName, note.other]), note])).values(),
  ];
  return { table, store, objects, resyncs, ddl };
}

export async function eachRow({ store, objects }: TableLog, take: (row: JsonObject) => void): Promise<void> {
  for await (const rows of readObjects(store, objects)) for (const row of rows) take(row);
}

/** `also` is given every row, for whatever else the caller wants from the same reading. */
export async function readFacts(log: TableLog, also?: (row: JsonObject) => void): Promise<LogFacts> {
  const facts = new LogFacts(log.table.flags, log.resyncs);
  await eachRow(log, (row) => {
    facts.add(row);
    also?.(row);
  });
  return facts;
}

export interface FoldLogOptions extends FoldOptions {
  /** In place of the flags' key and the log's. */
  readonly key?: readonly string[] | undefined;
  readonly onRow?: () => void;
}

/**
 * The fold is undefined if no key is known. The rules of the newest object are nearly always those of the whole log, so
 * one reading serves both the facts and the fold. Where they are not, the log is read again.
 */
export async function foldLog(
  log: TableLog,
  options: FoldLogOptions = {},
): Promise<{ facts: LogFacts; fold: Fold | undefined }> {
  const expected = (await readFacts({ ...log, objects: log.objects.slice(-1) })).rules(options.key);
  let fold = expected && new Fold(expected, options);
  const take = (row: JsonObject): void => {
    fold?.add(row);
    options.onRow?.();
  };
  const facts = new LogFacts(log.table.flags, log.resyncs);
  await eachRow(log, (row) => {
    // The key comes from the whole log, but a reload outside the times that are asked for has not happened.
    if (!metaOf(row).has('truncate') || isWithin(row, options)) facts.add(row);
    take(row);
  });
  const rules = facts.rules(options.key);
  if (rules && !isDeepStrictEqual(rules, expected)) {
    fold = new Fold(rules, options);
    await eachRow(log, take);
  }
  return { facts, fold };
}
