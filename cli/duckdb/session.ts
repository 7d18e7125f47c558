import { rmSync } from 'node:fs';
import { mkdir, mkdtemp, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { DuckDBConnection } from '@duckdb/node-api';
import { MissingObjectError } from '../../shared/log/read.ts';
import { collect, mapConcurrently } from '../../shared/model/collections.ts';
import { Typing } from '../../shared/schema/typing.ts';
import { SchemaInference, type ViewColumn } from '../../shared/schema/view-schema.ts';
import { type Definition, defineTable } from '../../shared/sql/definitions.ts';
import { DIALECTS, duckdbLinesOf } from '../../shared/sql/dialects.ts';
import { createView, logView, type Names, viewsOf } from '../../shared/sql/views.ts';
import { openLog, type TableLog } from '../../shared/state/table-log.ts';
import { FolderStore } from '../../shared/store/folder.ts';
import type { ObjectStore } from '../../shared/store/store.ts';
import type { OpenLake } from '../reading.ts';
import { type Place, placesOf, qualified, STATE_VIEW, SUFFIXES } from './places.ts';

/** The view of all tables, and its column that tells them apart. */
const ALL_TABLES = 'changes';
const TABLE_COLUMN = 'lakemark_table';

/** Holds the views of raw lines. No table's catalog has a dot in its name. */
const LINES_CATALOG = 'lakemark.lines';

const LISTS_TABLES = /\b(?:show|describe|information_schema|duckdb_\w+)\b/i;

const { duckdb } = DIALECTS;

export interface Session {
  readonly connection: DuckDBConnection;
  readonly loaded: readonly (Definition & { readonly place: Place })[];
}

/** Runs `work` on a DuckDB in memory that has the views which `sql` may need. Nothing of it remains afterwards. */
export async function withViews<T>(opened: OpenLake, sql: string, work: (session: Session) => Promise<T>): Promise<T> {
  const { DuckDBInstance } = await import('@duckdb/node-api');
  const scratch = await mkdtemp(join(tmpdir(), 'lakemark-query-'));
  // A closed pipe ends the program without unwinding it.
  const clean = () => rmSync(scratch, { recursive: true, force: true });
  process.once('exit', clean);
  const instance = await DuckDBInstance.create(':memory:', {
    autoinstall_known_extensions: 'false',
    temp_directory: join(scratch, 'spill'),
  });
  const connection = await instance.connect();
  try {
    await connection.run(`SET TimeZone = 'UTC'; ATTACH ':memory:' AS "${LINES_CATALOG}"`);
    return await work({ connection, loaded: await defineViews(connection, opened, sql, new FolderStore(scratch)) });
  } finally {
    connection.closeSync();
    instance.closeSync();
    process.off('exit', clean);
    clean();
  }
}

async function defineViews(
  connection: DuckDBConnection,
  { lake, flags, tables }: OpenLake,
  sql: string,
  scratch: FolderStore,
): Promise<Session['loaded']> {
  // A view costs a reading of its table's log, so only tables whose name is somewhere in the text get one.
  const places = [...placesOf(tables)];
  const mentions = (name: string) => sql.toLowerCase().includes(name.toLowerCase().replaceAll('"', '""'));
  const named = places.filter(([table, { view }]) => mentions(view) || mentions(table));
  const isFree = !tables.some((table) => table.toLowerCase() === ALL_TABLES);
  const all = (isFree && mentions(ALL_TABLES)) || (named.length === 0 && LISTS_TABLES.test(sql));
  const wantsState = STATE_VIEW.test(sql) || LISTS_TABLES.test(sql);

  const loaded: Session['loaded'][number][] = [];
  const together = new SchemaInference(new Typing({ ...flags, sourceTypes: false }));
  const selects: string[] = [];
  for (const [table, place] of all ? places : named) {
    const log = await onDisk(await openLog(lake, flags, table), scratch);
    const files = log.objects.map(({ key }) => join(log.store.uri, key));
    const definition = await defineTable(log, { alsoInfer: all ? together : undefined, isFixed: true, lake });
    const names: Names = {
      lines: `"${LINES_CATALOG}".main.t${loaded.length}`,
      log: qualified(place),
      withDeleted: qualified(place, SUFFIXES.withDeleted),
      current: qualified(place, SUFFIXES.current),
      history: qualified(place, '_history'),
    };
    const [catalog, schema] = [place.catalog, place.schema].map(duckdb.identifier);
    await connection.run(
      `ATTACH IF NOT EXISTS ':memory:' AS ${catalog}; CREATE SCHEMA IF NOT EXISTS ${catalog}.${schema}`,
    );
    await connection.run(duckdbLinesOf(names.lines, files));
    for (const { role, select } of viewsOf(duckdb, names, definition)) {
      if (role === 'log' || (wantsState && role !== 'history'))
        await connection.run(createView(duckdb, names[role], select));
    }
    selects.push(`SELECT line, ${duckdb.literal(table.replaceAll('\0', ''))} AS ${TABLE_COLUMN} FROM ${names.lines}`);
    loaded.push({ ...definition, place });
  }

  if (all && isFree) {
    const lines = selects.join(' UNION ALL ') || `SELECT ''::VARCHAR AS line, '' AS ${TABLE_COLUMN} WHERE false`;
    const { columns, names } = together.schema();
    const schema = {
      columns: columns
        .filter(({ name }) => name.toLowerCase() !== TABLE_COLUMN)
        .map((column) => sourceTyped(column.name, loaded) ?? column),
      names,
    };
    await connection.run(
      createView(duckdb, ALL_TABLES, logView(duckdb, { lines: `(${lines})`, schema }, TABLE_COLUMN).select),
    );
  }
  return loaded;
}

/** With `sourceTypes`, a column of the view of all tables is as they have it, if they agree. */
function sourceTyped(name: string, tables: readonly Definition[]): ViewColumn | undefined {
  const having = tables.filter(({ schema }) => schema.names.includes(name));
  const [first, ...others] = having.map(({ schema }) => schema.columns.find((column) => column.name === name));
  const agree = others.every((other) => isDeepStrictEqual(other?.conversion, first?.conversion));
  return agree && having.some(({ typing }) => typing.flags.sourceTypes) ? first : undefined;
}

/**
 * A table's log as files, which a bucket's has to be copied to be: DuckDB would have to download an extension to read
 * S3 itself. The files are listed before types are inferred, so the types hold all that is in them.
 */
async function onDisk(log: TableLog, scratch: FolderStore): Promise<TableLog> {
  if (log.store instanceof FolderStore) return log;
  await collect(mapConcurrently(log.objects, ({ key }) => download(log.store, key, join(scratch.uri, key))));
  return { ...log, store: scratch };
}

async function download(lake: ObjectStore, key: string, path: string): Promise<void> {
  const object = await lake.open(key);
  if (typeof object === 'string') throw new MissingObjectError(`${lake.uri}/${key} is gone. Run the query again`);
  await mkdir(dirname(path), { recursive: true });
  await writeFile(path, object.body);
}
