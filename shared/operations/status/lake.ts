import type { Flags } from '../../flags/schema.ts';
import { listKnownTables } from '../../log/inventory.ts';
import { listAllMarks, type Mark } from '../../log/markers.ts';
import { readLayouts, readNotes } from '../../log/notes.ts';
import type { LakeTable } from '../../log/tables.ts';
import { WriterTerms } from '../../log/writers.ts';
import { collect, mapConcurrently } from '../../model/collections.ts';
import { isMetadataColumn } from '../../model/columns.ts';
import { messageOf } from '../../model/errors.ts';
import { commandLine, flagCommand, listed } from '../../model/wording.ts';
import { givesCause } from '../../state/check.ts';
import { doubtsAbout } from '../../state/doubts.ts';
import { gapsIn } from '../../state/gaps.ts';
import { foldUnder, openLog, type Spilling, type TableLog } from '../../state/table-log.ts';
import { DoubtTally } from '../../state/tally.ts';
import type { ObjectStore } from '../../store/store.ts';
import { BackfillColumns } from './backfill-columns.ts';
import { Backfills } from './backfills.ts';
import { type ColumnsStatus, columnsStatus } from './columns.ts';
import { type CurrentStatus, currentStatus } from './current.ts';
import { filterWarnings } from './earlier-filters.ts';
import { ExposedColumns } from './exposed-columns.ts';
import { idleRules } from './idle-rules.ts';
import { KeyClashes } from './key-clashes.ts';
import { KeySpellings } from './key-spellings.ts';
import { NullCells } from './null-cells.ts';
import type { Reading } from './reading.ts';
import { unannouncedRenames } from './renamed-tables.ts';
import { SecondSnapshots } from './second-snapshots.ts';
import { StaleRows } from './stale-rows.ts';
import { strayTable } from './stray-tables.ts';
import { type RowObserver, type Sample, type TableStatus, tableStatus } from './tables.ts';
import { Truncations } from './truncations.ts';

/** Of each table, so that the answer comes in seconds however large the lake is. */
const SAMPLE = { bytes: 16 * 1024 * 1024, objects: 200 };

export interface Inspection extends Spilling {
  /** Reads the whole log. */
  readonly exact: boolean;
  /** The flags are those of the lake's writers, and not just the defaults. */
  readonly ofWriters: boolean;
}

export interface WholeStatus extends TableStatus, Pick<ColumnsStatus, 'rescued'> {
  readonly current: readonly CurrentStatus[];
}

export interface LakeStatus {
  readonly tables: readonly WholeStatus[];
  /** Whole sentences, each with its cure. */
  readonly warnings: readonly string[];
  /** Those of them that hold whatever the flags are. */
  readonly underAnyFlags: readonly string[];
}

/** Sees the rows that `status` reads of one table, and then says what is wrong with them. */
interface Check {
  readonly add: RowObserver;
  warnings(reading: Reading): string[] | Promise<string[]>;
}

interface Inspected extends Sample {
  readonly table: LakeTable;
  readonly columns: ColumnsStatus;
  readonly kept: Awaited<ReturnType<typeof currentStatus>>;
  /** The warnings of the checks that have ended, and those that have yet to read the log again. */
  readonly found: readonly string[];
  readonly checks: readonly Check[];
  readonly sourceColumns: readonly string[] | undefined;
}

export async function lakeStatus(lake: ObjectStore, flags: Flags, options: Inspection): Promise<LakeStatus> {
  const ofMarkers: string[] = [];
  // A reader's own policy may allow no more than to list them.
  const marks = await listAllMarks(lake).catch((error: unknown) => {
    ofMarkers.push(
      `What waits for compaction is not known (${messageOf(error)}). That needs access to pending/ in the lake.`,
    );
  });
  const hasTransform = (await readNotes(lake, [], ['transform'])).length > 0;
  const tables = await collect(
    mapConcurrently(await listKnownTables(lake), async (name) =>
      inspect(await openLog(lake, flags, name), marks?.get(name) ?? [], { ...options, hasTransform, flags }),
    ),
  );
  // One at a time, since each may take a fold's memory. An earlier name's rows are checked with its present table's.
  const ofState: string[] = [];
  for (const each of tables.filter(({ table }) => !table.presentName)) {
    ofState.push(...(await stateWarnings(each, tables, options)));
    if (options.ofWriters)
      ofState.push(...(await filterWarnings(flags, each.read, each.facts)), ...strayTable(flags, each, tables));
  }
  const terms = new WriterTerms(lake);
  const ofTerms = await terms.refresh().then(
    () => tables.flatMap(({ table: { name } }) => (terms.hasSeveralSecrets(name) ? rehashed(name) : [])),
    (error: unknown) => [`The lake's epochs cannot be read, and no writer works without them: ${messageOf(error)}.`],
  );
  const underAnyFlags = [...tables.flatMap(({ read }) => gapsIn(read)), ...ofTerms, ...ofMarkers];
  const behind = tables.filter(
    ({ table: { name, flags: own }, status: { epoch } }) =>
      options.ofWriters && own.epoch < epoch && !terms.all.some((each) => each.table === name && each.epoch >= epoch),
  );
  const warnings = [
    ...behind.map(
      ({ status: { name, epoch } }) =>
        `${name} has rows of epoch ${epoch}, which beat all that these flags write. Run ${commandLine('resync', name)}.`,
    ),
    ...underAnyFlags,
    ...ofState,
    ...tables.flatMap(({ columns, kept, status }) => [
      ...columns.warnings,
      ...(status.objects > 0 ? kept.warnings : []),
    ]),
    ...tables.flatMap(({ table }) => table.doubts),
    ...idleRules(
      flags,
      tables.map(({ table, status, sourceColumns }) => ({ ...table, ...status, sourceColumns })),
    ),
  ];
  // A producer may send the DDL of tables that it does not capture.
  return {
    tables: tables.flatMap(({ status, columns: { rescued }, kept: { current } }) =>
      status.objects > 0 ? { ...status, rescued, current } : [],
    ),
    warnings,
    underAnyFlags,
  };
}

async function inspect(
  log: TableLog,
  marks: readonly Mark[],
  { exact, ofWriters, hasTransform, flags }: Inspection & { readonly hasTransform: boolean; readonly flags: Flags },
): Promise<Inspected> {
  const { store, table } = log;
  const columns = await columnsStatus(store, table, exact);
  const noted = await readLayouts(store, table.related);
  // These answer at once, so the keys that they hold need not stay in memory while other tables are read.
  const quick = [new ExposedColumns(flags, table), new KeyClashes(log), new Truncations(log)];
  const checks: Check[] = [
    new SecondSnapshots(log),
    new Backfills(log),
    new KeySpellings(log),
    new BackfillColumns(log),
    new NullCells(log),
    new StaleRows(log, hasTransform, noted),
  ];
  const observers = [...quick, ...checks];
  const sample = await tableStatus(log, marks, exact ? undefined : SAMPLE, (...seen) => {
    for (const check of observers) check.add(...seen);
  });
  const found = quick.flatMap((check) => check.warnings());
  const kept = await currentStatus(store, table, sample.facts.rules() !== undefined, ofWriters);
  const sourceColumns = sample.facts.layouts.all().length > 0 ? noted.flat() : undefined;
  return { table, columns, kept, found, checks, sourceColumns, ...sample };
}

async function stateWarnings(own: Inspected, all: readonly Inspected[], options: Inspection): Promise<string[]> {
  const { table, status, facts, read, found, checks } = own;
  const warnings: string[] = [];
  const rules = facts.rules();
  if (!rules && (facts.hasUpdatesOrDeletes || (table.flags.currentTables && status.objects > 0)))
    warnings.push(keyless(status, table, options.ofWriters));
  const namesake = facts.scopes.size === 0 && all.find((other) => status.name.endsWith(`.${other.status.name}`));
  if (namesake && !status.sampled && status.objects + read.ddl.length > 0) {
    warnings.push(
      `${status.name} has DDL or truncates but no rows. If those of ${namesake.status.name} are its rows, rename one table to the other with a rule, and reload it.`,
    );
  }
  const reading = { ...own, spilling: options };
  warnings.push(...(await doubtsOf(reading)), ...found);
  for (const check of checks) warnings.push(...(await check.warnings(reading)));
  return status.sampled ? warnings : [...warnings, ...(await unannouncedRenames(own, all))];
}

/** Those of every reader. */
async function doubtsOf({ read, facts, status, spilling }: Reading): Promise<string[]> {
  const rules = facts.rules();
  const folded = rules && givesCause(read, facts, rules) ? await foldUnder(read, rules, spilling) : undefined;
  const tally = new DoubtTally(read, facts, rules);
  for await (const { state } of folded?.settled ?? []) tally.add(state);
  return doubtsAbout(read, { facts, fold: folded?.fold, tally, isSample: status.sampled });
}

function keyless({ name, columns }: TableStatus, { flags }: LakeTable, ofWriters: boolean): string {
  const fault = flags.currentTables
    ? `${name} has no known key, so it has no current table.`
    : `${name} has updates or deletes but no known key, so it has no current state.`;
  if (!ofWriters) return `${fault} Give --flags, if those have its primaryKey.`;
  const own = columns.filter((column) => !isMetadataColumn(column));
  return `${fault} Run ${flagCommand(name, 'primaryKey=COLUMNS')}, with its key among ${listed(own)}.`;
}

function rehashed(table: string): string {
  return `${table} has been hashed with more than one secret, so equal values have unlike hashes, and a hashed key has two rows. Settle on one secret, run "lakemark resync ${table} --reload" and have the table sent again.`;
}
