// Reading one table's log into its state.

import { isDeepStrictEqual } from 'node:util';
import type { Flags } from '../flags/schema.ts';
import type { JsonObject } from '../json/object.ts';
import {
  type BlankNote,
  type DdlNote,
  type InputNote,
  isFollowed,
  type Note,
  oldestFirst,
  type Rename,
  type Resync,
  readNotes,
  renamedColumn,
} from '../log/notes.ts';
import { listLogs, readObjects } from '../log/read.ts';
import { rowRenamer } from '../log/renames.ts';
import { type LakeTable, resolveLakeTable } from '../log/tables.ts';
import { groupBy } from '../model/collections.ts';
import type { ObjectStore, StoredObject } from '../store/store.ts';
import { LogFacts } from './facts.ts';
import { Fold, type FoldOptions, isWithin } from './fold.ts';
import { type Gaps, readGaps } from './gaps.ts';
import { unsettled } from './input-doubts.ts';
import type { StateRules } from './rules.ts';
import { Runs } from './runs.ts';
import type { Settled } from './settle.ts';
import { isTruncate } from './steps.ts';

/** A table's log as it was listed once, so that several readings see the same rows. */
export interface TableLog extends Gaps {
  readonly table: LakeTable;
  /** Where the objects are read from. */
  readonly store: ObjectStore;
  /** The oldest first. */
  readonly objects: readonly StoredObject[];
  /** The latest first. */
  readonly resyncs: readonly Resync[];
  /** The last of each kind, since every row that is older than an earlier one is older than that too. */
  readonly ddl: readonly DdlNote[];
  /** By statement, the oldest first, whether the flags follow them or not. */
  readonly columnRenames: readonly (readonly Rename[])[];
  /** The last in which rows were filtered or routed while no key was known. */
  readonly unkeyedEpoch: number | undefined;
  /** Without those that the flags have settled. */
  readonly inputs: readonly InputNote[];
  readonly blanks: readonly BlankNote[];
  /** The flags say that a column which marks a delete is only data. */
  readonly marksAreData: boolean;
}

export async function openLog(store: ObjectStore, flags: Flags, name: string): Promise<TableLog> {
  const table = await resolveLakeTable(store, flags, name);
  const [objects, notes] = await Promise.all([listLogs(store, table.logs), readNotes(store, table.related)]);
  const inOrder = notes.filter((note) => note.kind === 'ddl').sort(oldestFirst);
  const open = inOrder.filter((note) => !isFollowed(note, table.flags));
  const ddl = [
    ...new Map(open.map((note) => [JSON.stringify([note.effect, note.sourceName, note.other]), note])).values(),
  ];
  const unkeyed = notes.flatMap((note) => (note.kind === 'unkeyed' ? note.epoch : []));
  const unkeyedEpoch = unkeyed.sort((a, b) => b - a)[0];
  const inputs = unsettled(
    notes.filter((note) => note.kind === 'input'),
    table.flags,
    flags,
  );
  const marksAreData = flags.inputFormat === 'plain' || table.flags.deleteWhen === 'false';
  const gaps = await readGaps(store, table, objects);
  const noted = { resyncs: resyncsIn(notes), ddl, columnRenames: columnRenamesIn(inOrder), unkeyedEpoch, inputs };
  const blanks = notes.filter((note) => note.kind === 'blank');
  return { table, store, objects, ...noted, blanks, marksAreData, ...gaps };
}

function columnRenamesIn(ddl: readonly DdlNote[]): Rename[][] {
  const statements = groupBy(ddl, ({ sourceName, position }) => `${sourceName} ${position}`);
  return [...statements.values()].map((notes) => notes.map(renamedColumn).filter((each) => each !== undefined));
}

/** The latest first. */
export function resyncsIn(notes: readonly Note[]): Resync[] {
  const order = ({ since, clock, backfillsSince = '' }: Resync): string => since + clock + backfillsSince;
  return notes.filter((note) => note.kind === 'resync').sort((a, b) => (order(a) < order(b) ? 1 : -1));
}

/** Its rows, with the names that their columns have today. */
export async function* rowsOf({ store, objects, table }: TableLog): AsyncIterable<JsonObject[]> {
  const rename = rowRenamer(table.flags);
  for await (const rows of readObjects(store, objects)) yield rename ? rows.map(rename) : rows;
}

export async function eachRow(log: TableLog, take: (row: JsonObject) => void): Promise<void> {
  for await (const rows of rowsOf(log)) for (const row of rows) take(row);
}

export function factsBeforeReading({ table, resyncs, blanks }: TableLog, key?: readonly string[]): LogFacts {
  return new LogFacts(table.flags, resyncs, key, blanks);
}

/** `also` is given every row, for whatever else the caller wants from the same reading. */
export async function readFacts(
  log: TableLog,
  also?: (row: JsonObject) => void,
  key?: readonly string[],
): Promise<LogFacts> {
  const facts = factsBeforeReading(log, key);
  await eachRow(log, (row) => {
    facts.add(row);
    also?.(row);
  });
  return facts;
}

/** Of rows in memory. Beyond it they go to the scratch store. */
const RUN_BYTES = 96 * 1024 * 1024;

/** Where a fold puts the rows that do not fit in memory. */
export interface Spilling {
  readonly scratch: ObjectStore;
  readonly runBytes?: number | undefined;
}

export interface FoldLogOptions extends FoldOptions, Spilling {
  /** In place of the flags' key and the log's. */
  readonly key?: readonly string[] | undefined;
  /** Is given every row, and twice if the log is read twice. */
  readonly onRow?: (row: JsonObject) => void;
}

export interface SettledKey extends Settled {
  readonly id: string;
}

interface Folded {
  /** Undefined if no key is known. */
  readonly fold: Fold | undefined;
  /** One for each key that was ever seen, in the order of the keys. It can be read once. */
  readonly settled: AsyncIterable<SettledKey>;
}

export interface FoldedLog extends Folded {
  readonly facts: LogFacts;
}

/**
 * The rules of the newest object are nearly always those of the whole log, so one reading serves both the facts and the
 * fold. Where they are not, the log is read again.
 */
export async function foldLog(log: TableLog, options: FoldLogOptions): Promise<FoldedLog> {
  async function read(rules: StateRules | undefined): Promise<FoldedLog> {
    const facts = factsBeforeReading(log, options.key);
    function takes(row: JsonObject): boolean {
      // The key comes from the whole log, but a reload outside the times that are asked for has not happened.
      if (!isTruncate(row) || isWithin(row, options)) facts.add(row);
      options.onRow?.(row);
      return true;
    }
    return { facts, ...(await foldUnder(log, rules, { ...options, takes })) };
  }

  const first = await read((await readFacts({ ...log, objects: log.objects.slice(-1) })).rules(options.key));
  const rules = first.facts.rules(options.key);
  return isDeepStrictEqual(rules, first.fold?.rules) ? first : read(rules);
}

/** For a caller that knows the rules. `takes` is shown every row, and says which of them count. */
export async function foldUnder(
  log: TableLog,
  rules: StateRules | undefined,
  options: FoldOptions & Spilling & { readonly takes?: (row: JsonObject) => boolean },
): Promise<Folded> {
  const fold = rules && new Fold(rules, options);
  const runs = new Runs(options.scratch);
  for await (const some of rowsOf(log)) {
    for (const row of some) if (options.takes?.(row) ?? true) fold?.add(row);
    if (fold && fold.bytes >= (options.runBytes ?? RUN_BYTES)) await runs.add(fold.drain());
  }
  async function* settled(): AsyncIterable<SettledKey> {
    if (fold) for await (const { id, lines } of runs.mergedWith(fold.drain())) yield { id, ...fold.settle(id, lines) };
  }
  return { fold, settled: settled() };
}
