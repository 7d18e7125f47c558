// One table's part of `status`: a reading that every check sees, and then what each of them finds.
import type { Flags } from '../../flags/schema.ts';
import type { Mark } from '../../log/markers.ts';
import { readLayouts, readNotes } from '../../log/notes.ts';
import type { WriterTerms } from '../../log/writers.ts';
import { isMetadataColumn } from '../../model/columns.ts';
import { flagCommand, listed } from '../../model/wording.ts';
import { givesCause } from '../../state/check.ts';
import { allDoubts } from '../../state/doubts.ts';
import { type Doubt, question } from '../../state/questions.ts';
import { foldUnder, type Spilling, type TableLog } from '../../state/table-log.ts';
import { DoubtTally } from '../../state/tally.ts';
import { BackfillColumns } from './backfill-columns.ts';
import { Backfills } from './backfills.ts';
import { ChangedColumns } from './changed-columns.ts';
import { type ColumnsStatus, columnsStatus } from './columns.ts';
import { currentStatus } from './current.ts';
import { earlierRules } from './earlier-rules.ts';
import { ExposedColumns } from './exposed-columns.ts';
import { KeyClashes } from './key-clashes.ts';
import { KeySpellings } from './key-spellings.ts';
import { NullCells } from './null-cells.ts';
import { outlivedRenames } from './outlived-renames.ts';
import type { Reading } from './reading.ts';
import { SecondSnapshots } from './second-snapshots.ts';
import { skippedEvents } from './skipped-events.ts';
import { StaleRows } from './stale-rows.ts';
import { strayTable } from './stray-tables.ts';
import { type RowObserver, type Sample, tableStatus } from './tables.ts';
import { Truncations } from './truncations.ts';
import { unseenRows } from './unseen-rows.ts';

/** Of each table, so that the answer comes in seconds however large the lake is. */
const SAMPLE = { bytes: 16 * 1024 * 1024, objects: 200 };

export interface Inspection extends Spilling {
  /** Reads the whole log. */
  readonly exact: boolean;
  /** The flags are those of the lake's writers, and not just the defaults. */
  readonly ofWriters: boolean;
}

interface Circumstances extends Inspection {
  readonly flags: Flags;
  readonly hasTransform: boolean;
  readonly marks: readonly Mark[];
  readonly terms: WriterTerms;
}

/** Sees the rows that `status` reads of one table, and then says what is wrong with them. */
interface Check {
  readonly add: RowObserver;
  warnings(reading: Reading): Doubt[] | Promise<Doubt[]>;
}

export interface Inspected extends Sample {
  readonly columns: ColumnsStatus;
  readonly kept: Awaited<ReturnType<typeof currentStatus>>;
  readonly sourceColumns: readonly string[] | undefined;
  /** It may read the log again, with a fold's memory. `all` are the lake's tables. */
  doubts(all: readonly Sample[]): Promise<Doubt[]>;
}

export async function inspect(log: TableLog, circumstances: Circumstances): Promise<Inspected> {
  const { exact, ofWriters, flags, hasTransform, marks, terms } = circumstances;
  const { store, table } = log;
  const columns = await columnsStatus(store, table, exact);
  const layouts = await readLayouts(store, table.related);
  const rules = (await readNotes(store, table.logs, ['rules'])).filter((note) => note.kind === 'rules');
  const staleRows = new StaleRows(log, hasTransform);
  const checks: Check[] = [
    new SecondSnapshots(log),
    new Backfills(log),
    new KeySpellings(log),
    new BackfillColumns(log),
    new NullCells(log, terms.all),
    new ChangedColumns({ layouts, rules, hasTransform }),
  ];
  const { found, ...sample } = await sampled(log, [...checks, staleRows], layouts.flat(), { exact, flags, marks });
  const reading = { ...sample, spilling: circumstances, reloadEpoch: terms.reloadEpochOf(table.name) };

  async function doubts(all: readonly Sample[]): Promise<Doubt[]> {
    const own = [
      ...keyless(sample, ofWriters),
      ...rowless(sample, all),
      ...(await ofEveryReader(reading, exact)),
      ...found,
    ];
    for (const check of checks) own.push(...(await check.warnings(reading)));
    const { doubts: stale, covers } = await staleRows.findings(reading);
    own.push(...stale, ...(await unseenRows(sample, all, hasTransform)));
    if (!ofWriters) return own;
    const ofRules = await earlierRules(reading, { flags, noted: rules, covers });
    const ofSkips = await skippedEvents(sample, flags, terms.reloadTimeOf(table.name));
    return [...own, ...ofRules, ...outlivedRenames(sample), ...strayTable(flags, sample, all), ...ofSkips];
  }
  const kept = await currentStatus(store, table, sample.facts.rules() !== undefined, ofWriters);
  const sourceColumns = sample.layouts.length > 0 ? layouts.flat() : undefined;
  return { ...sample, columns, kept, sourceColumns, doubts };
}

/** Some checks answer at once, so the keys that they hold need not stay in memory while other tables are read. */
async function sampled(
  log: TableLog,
  checks: readonly Pick<Check, 'add'>[],
  notedColumns: readonly string[],
  { exact, flags, marks }: Pick<Circumstances, 'exact' | 'flags' | 'marks'>,
): Promise<Sample & { readonly found: readonly Doubt[] }> {
  const quick = [new ExposedColumns(flags, log.table, notedColumns), new KeyClashes(log), new Truncations(log)];
  const observers = [...quick, ...checks];
  const sample = await tableStatus(log, marks, exact ? undefined : SAMPLE, (...seen) => {
    for (const check of observers) check.add(...seen);
  });
  return { ...sample, found: quick.flatMap((check) => check.warnings()) };
}

async function ofEveryReader({ read, facts, status, spilling }: Reading, exact: boolean): Promise<Doubt[]> {
  const rules = facts.rules();
  const folded =
    rules && (exact || givesCause(read, facts, rules)) ? await foldUnder(read, rules, spilling) : undefined;
  const tally = new DoubtTally(read, facts, rules);
  for await (const { state } of folded?.settled ?? []) tally.add(state);
  return allDoubts(read, { facts, fold: folded?.fold, tally, isSample: status.sampled });
}

function keyless({ read, facts, status: { name, columns, objects } }: Sample, ofWriters: boolean): Doubt[] {
  const { currentTables } = read.table.flags;
  if (facts.rules() || !(facts.hasUpdatesOrDeletes || (currentTables && objects > 0))) return [];
  const fault = currentTables
    ? `${name} has no known key, so it has no current table.`
    : `${name} has updates or deletes but no known key, so it has no current state.`;
  if (!ofWriters) return [`${fault} Give --flags, if those have its primaryKey.`];
  const own = columns.filter((column) => !isMetadataColumn(column));
  return [`${fault} Run ${flagCommand(name, 'primaryKey=COLUMNS')}, with its key among ${listed(own)}.`];
}

function rowless({ read, facts, status }: Sample, all: readonly Sample[]): Doubt[] {
  const { name } = status;
  if (facts.scopes.size > 0 || status.sampled || status.objects + read.ddl.length === 0) return [];
  const namesake = all.find((other) => name.endsWith(`.${other.status.name}`))?.status.name;
  if (namesake === undefined) return [];
  const text = `${name} has DDL or truncates but no rows. If those of ${namesake} are its rows, rename one table to the other with a rule, and reload it.`;
  return [question(['namesake', name, namesake], text, 'not')];
}
