import { withViews } from '../../cli/duckdb/session.ts';
import { jsonOf } from '../../cli/duckdb/values.ts';
import { parseFlags } from '../../shared/flags/parse.ts';
import { JsonObject } from '../../shared/json/object.ts';
import { listTables } from '../../shared/log/read.ts';
import { defineTable } from '../../shared/sql/definitions.ts';
import { doubtsAbout } from '../../shared/state/doubts.ts';
import { foldLog, openLog } from '../../shared/state/table-log.ts';

export async function foldOf(lake, table, flags = {}, options = {}) {
  return (await foldLog(await openLog(lake, parseFlags(flags), table), options)).fold;
}

export async function definitionOf(lake, table, flags = {}) {
  return defineTable(await openLog(lake, parseFlags(flags), table));
}

/** The warnings of `state`. */
export async function doubtsOf(lake, table, flags = {}) {
  const log = await openLog(lake, parseFlags(flags), table);
  return doubtsAbout(log, await foldLog(log));
}

/** The fold's rows as `state --include-deleted` prints them. */
export async function stateLines(lake, table, flags = {}) {
  const rows = [...(await foldOf(lake, table, flags)).rows()];
  return rows.map(({ columns, deleted }) => columns().with('__artie_delete', String(deleted)).text);
}

/** For each query its rows, as `query --json` prints them. */
export async function queryLines(lake, queries, flags = {}) {
  const opened = { lake, flags: parseFlags(flags), tables: await listTables(lake) };
  return withViews(opened, queries.join(';'), async ({ connection }) => {
    const results = [];
    for (const sql of queries) {
      const result = await connection.runAndReadAll(sql);
      const members = (row) => row.map((value, at) => [result.columnName(at), jsonOf(value, result.columnType(at))]);
      results.push(result.getRows().map((row) => JsonObject.from(members(row)).text));
    }
    return results;
  });
}

export async function queryRows(lake, sql, flags = {}) {
  return (await queryLines(lake, [sql], flags))[0].map((line) => JSON.parse(line));
}
