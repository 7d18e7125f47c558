import { withViews } from '../../cli/duckdb/session.ts';
import { jsonOf } from '../../cli/duckdb/values.ts';
import { parseFlags } from '../../shared/flags/parse.ts';
import { JsonObject } from '../../shared/json/object.ts';
import { listTables, readLog } from '../../shared/log/read.ts';
import { resolveLakeTable } from '../../shared/log/tables.ts';
import { Fold } from '../../shared/state/fold.ts';
import { keyColumnsOf } from '../../shared/state/key-columns.ts';

export async function foldOf(lake, table, flags = {}, window = {}) {
  const resolved = await resolveLakeTable(lake, parseFlags(flags), table);
  const fold = new Fold({ keyColumns: await keyColumnsOf(lake, resolved.flags, table), ...window });
  for await (const rows of readLog(lake, table)) for (const row of rows) fold.add(row);
  return fold;
}

/** The fold's rows as `state --include-deleted` prints them. */
export async function stateLines(lake, table, flags = {}) {
  const rows = [...(await foldOf(lake, table, flags)).rows()];
  return rows.map(({ columns, deleted }) => columns.with('__artie_delete', String(deleted)).text);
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
