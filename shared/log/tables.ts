// A table in the lake with the flags that ingest gave it. Everything that starts from a table's name comes through here.
import { isDeepStrictEqual } from 'node:util';
import type { Flags, TableFlags } from '../flags/schema.ts';
import {
  flagsOfTable,
  matchesTable,
  type ResolvedTable,
  renamedTo,
  resolveTable,
  routedTable,
  undecidedRules,
} from '../flags/tables.ts';
import { JsonObject } from '../json/object.ts';
import { collect, mapConcurrently } from '../model/collections.ts';
import { COLUMN } from '../model/columns.ts';
import type { TableFormat } from '../model/paths.ts';
import { sourceTableName } from '../model/source.ts';
import type { ObjectStore } from '../store/store.ts';
import { readNotes } from './notes.ts';
import { DamagedObjectError, isLost, listLog, listTables, readRows } from './read.ts';

/** How much of the log's start is read for the names of sources that have no note. */
const OLDEST = { bytes: 1024 * 1024, objects: 32 };

/** Flags that describe a table as a whole, so that the tables which are merged into one must agree on them. */
const WHOLE_TABLE_FLAGS = [
  'primaryKey',
  'renameColumns',
  'partialUpdates',
  'nullMeansUnchanged',
  'currentTables',
  'keepDeletedRows',
  'sourceTypes',
  'columnTypes',
  'tableFormats',
  'notBefore',
  'notAfter',
  'variantTypeEnabled',
  'allowIcebergV3',
  'tableEvolveSchemaEnabled',
] as const;

export interface LakeTable extends ResolvedTable {
  /** What its events called it, or the patterns for that, if a rule renames it. */
  readonly sourceNames: readonly string[];
  /** The tables whose logs hold its rows: itself, and with `renamedFrom` its other names. */
  readonly logs: readonly string[];
  /** The table that has taken over its rows and its changes, if `renamedFrom` makes this an earlier name. */
  readonly presentName: string | undefined;
  /** The tables whose notes concern it: those, and any that `routeTo` has sent it rows from. */
  readonly related: readonly string[];
  /** A sentence for each way in which these flags may not be the ones that some of its rows were written under. */
  readonly doubts: readonly string[];
}

interface Sources {
  readonly names: readonly string[];
  /** Why the notes could not be read. Throwing it would let one table hold up the compaction of all. */
  readonly damage?: DamagedObjectError;
}

const NO_SOURCES: Sources = { names: [] };

/** It reads the lake only where the flags leave open which rules apply, and then only notes and a few objects. */
export async function resolveLakeTable(lake: ObjectStore, flags: Flags, name: string): Promise<LakeTable> {
  const undecided = undecidedRules(flags, name);
  const hasRoutes = [flags, ...Object.values(flags.tables)].some(({ routeTo }) => routeTo !== undefined);
  const known = undecided.length > 0 ? await loggedNames(lake, flags, name) : [];
  const { names: logged, damage } =
    undecided.length > 0 || hasRoutes ? await withNoted(lake, flags, name, known) : NO_SOURCES;
  const routedFrom = logged.map((each) => resolveTable(flags, each).name).filter((each) => each !== name);
  const sourceNames = [...new Set([...renamedTo(flags, name), ...logged, ...routedFrom])];
  const own = flagsOfTable(flags, name, sourceNames);

  const ingested = (logged.length > 0 ? logged : sourceNames).map((each) => routedTable(flags, name, each).flags);
  const doubts = WHOLE_TABLE_FLAGS.filter((flag) =>
    ingested.some((each) => !isDeepStrictEqual(each[flag], own[flag])),
  ).map((flag) => `The tables that are renamed to ${name} differ in ${flag}. Set it in a rule for "${name}".`);
  if (damage) doubts.push(`${damage.message}.`);
  // Only ingest has a use for `skip`, and to repeat it would stop every merged table.
  const unapplied = undecided.find((pattern) => Object.keys(flags.tables[pattern] ?? {}).join() !== 'skip');
  if (unapplied !== undefined && logged.length === 0) {
    doubts.push(
      `The rows of ${name} do not say what it was renamed from, so only ingest can apply the rule for "${unapplied}" to it. If that is meant for it, repeat it in a rule for "${name}".`,
    );
  }
  const logs = await logsOf(lake, flags, name);
  const related = [...new Set([...logs, ...routedFrom])];
  const presentName = await presentNameOf(lake, flags, name, logs);
  const tableFormats = formatsOf(own, ingested);
  return { name, flags: { ...own, tableFormats }, sourceNames, logs, presentName, related, doubts };
}

/** Two names that take in each other's logs are both whole, and a name without a log has taken over nothing yet. */
async function presentNameOf(
  lake: ObjectStore,
  flags: Flags,
  name: string,
  logs: readonly string[],
): Promise<string | undefined> {
  const today = resolveTable(flags, name).name;
  if (today === name || !(await logsOf(lake, flags, today)).includes(name)) return undefined;
  return (await listTables(lake)).find((table) => matchesTable(today, table) && !logs.includes(table));
}

/** Rules ignore case, and folders do not. */
async function logsOf(lake: ObjectStore, flags: Flags, name: string): Promise<string[]> {
  const { renamedFrom } = flagsOfTable(flags, name, renamedTo(flags, name));
  if (renamedFrom.length === 0) return [name];
  const otherNames = [...renamedTo(flags, name), ...renamedFrom];
  const others = (await listTables(lake)).filter((table) => otherNames.some((other) => matchesTable(other, table)));
  return [...new Set([name, ...others])];
}

/** Every format that any source asks for, since its markers wait for that one. */
function formatsOf(own: TableFlags, sources: readonly TableFlags[]): TableFormat[] {
  const formats = new Set([own, ...sources].flatMap(({ tableFormats }) => tableFormats));
  // One source may ask for variants and another for Iceberg, whose format 2 cannot hold them.
  if (own.variantTypeEnabled && !own.allowIcebergV3) formats.delete('iceberg');
  return [...formats];
}

/** The names that events gave this table. Newer objects and markers play no part, so that the answer holds still. */
async function withNoted(lake: ObjectStore, flags: Flags, table: string, logged: readonly string[]): Promise<Sources> {
  const feeds = ({ name, flags: own }: ResolvedTable): boolean => name === table || own.routeTo !== undefined;
  try {
    const noted = (await readNotes(lake, [table], ['source']))
      .flatMap((note) => (note.kind === 'source' ? note.name : []))
      .filter((name) => feeds(resolveTable(flags, name)));
    return { names: [...new Set([...noted, ...logged])].sort() };
  } catch (error) {
    if (error instanceof DamagedObjectError) return { names: [...new Set(logged)].sort(), damage: error };
    throw error;
  }
}

/** The names in the oldest rows, which have no note if release 1 wrote them, or if the rule came after them. */
async function loggedNames(lake: ObjectStore, flags: Flags, table: string): Promise<string[]> {
  const names = new Set<string | undefined>();
  async function read(key: string): Promise<void> {
    for await (const rows of readRows(lake, key)) {
      for (const row of rows) {
        const source = row.object(COLUMN.meta)?.object('source') ?? JsonObject.EMPTY;
        names.add(sourceTableName(source));
      }
    }
  }
  // An object that is gone or damaged is reported by whoever reads it for its rows.
  await collect(mapConcurrently(await oldestKeys(lake, table), (key) => read(key).catch(unlessOutage)));

  return [...names]
    .filter((name) => name !== undefined)
    .flatMap((name) => namesAsSent(flags, name).find((each) => resolveTable(flags, each).name === table) ?? []);
}

/** What an event may have called the table that its row names: `sourceDatabase` fills in a database that it lacks. */
export function namesAsSent(flags: Flags, stored: string): string[] {
  const databases = [flags, ...Object.values(flags.tables)].flatMap(({ sourceDatabase }) => sourceDatabase ?? []);
  const filled = databases.find((database) => stored.startsWith(`${database}.`));
  return filled === undefined ? [stored] : [stored, stored.slice(filled.length + 1)];
}

async function oldestKeys(lake: ObjectStore, table: string): Promise<string[]> {
  const keys: string[] = [];
  let bytes = 0;
  for await (const { key, size } of listLog(lake, table)) {
    keys.push(key);
    bytes += size;
    if (bytes >= OLDEST.bytes || keys.length >= OLDEST.objects) break;
  }
  return keys;
}

function unlessOutage(error: unknown): void {
  if (!isLost(error)) throw error;
}
