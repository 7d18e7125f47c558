import type { DuckDBResult } from '@duckdb/node-api';
import { JsonObject } from '../../shared/json/object.ts';
import { kindOf, textOf } from '../../shared/json/text.ts';
import { collect } from '../../shared/model/collections.ts';
import { messageOf, UsageError } from '../../shared/model/errors.ts';
import { counted, didYouMean } from '../../shared/model/wording.ts';
import { DIALECTS } from '../../shared/sql/dialects.ts';
import { placesOf, STATE_VIEW, SUFFIXES } from '../duckdb/places.ts';
import { type Session, withViews } from '../duckdb/session.ts';
import { grid, ROWS_PER_GRID } from '../grid.ts';
import { command, type LakeOptions, lakeOption } from '../options.ts';
import { asOfOption, openLake, printLines, warn } from '../reading.ts';
import { print, say } from '../terminal.ts';

export default command(
  'query',
  'Runs DuckDB SQL over the lake. <table>_current is a table as its source has it, <table>_with_deleted has deleted rows too, <table>_history every version and <table> every change; "changes" holds all tables.',
  'lakemark query "SELECT count(*) FROM public.records_current" --lake s3://lake --json',
  'lakemark query "SELECT * FROM public.records_current" --lake lake --as-of 2026-01-31',
  `lakemark query "SELECT * FROM public.records WHERE _meta.op = 'd'" --lake lake`,
)
  .argument('<sql>', 'one statement')
  .addOption(lakeOption())
  .addOption(asOfOption())
  .option('--json', 'prints JSON lines')
  .action(async (sql: string, options: LakeOptions & { json?: boolean; asOf?: number }) => {
    if (sql.trim() === '') throw new UsageError('The query is empty. Try "SHOW ALL TABLES"');
    const opened = await openLake(options);
    await withViews(opened, { sql, asOf: options.asOf }, async (session) => {
      for (const [table, { alias }] of placesOf(opened.tables)) {
        const isMentioned = alias && [table, alias].some((name) => sql.toLowerCase().includes(name.toLowerCase()));
        if (isMentioned) say(`The table ${table} is the view ${alias}.`);
      }
      for (const { warnings } of session.loaded) warn(await warnings(), options);
      const result = await run(session, sql).catch((error: unknown) => {
        throw explained(error, session, opened.tables);
      });
      await (options.json ? printObjects : printGrids)(result);
    });
  });

async function run({ connection }: Session, sql: string): Promise<DuckDBResult> {
  const { count } = await connection.extractStatements(sql);
  if (count > 1) throw new UsageError(`The query has ${count} statements. Run them one at a time`);
  // A streamed result would end quietly at an error in a later row.
  return connection.run(sql);
}

async function* rowsOf(result: DuckDBResult): AsyncIterable<string[][]> {
  const { jsonOf } = await import('../duckdb/values.ts');
  const types = result.columnTypes();
  for await (const rows of result.yieldRows()) {
    yield rows.map((row) => row.map((value, at) => jsonOf(value, types[at])));
  }
}

async function printObjects(result: DuckDBResult): Promise<void> {
  const names = result.deduplicatedColumnNames();
  for await (const rows of rowsOf(result)) {
    await printLines(rows.map((row) => JsonObject.from(names.map((name, at) => [name, row[at]])).text));
  }
}

async function printGrids(result: DuckDBResult): Promise<void> {
  const rows = (await collect(rowsOf(result))).flat();
  const headings = result.columnNames().map((title, at) => ({
    title,
    numeric: rows.some((row) => kindOf(row[at] as string) === 'number'),
  }));
  for (let start = 0; start === 0 || start < rows.length; start += ROWS_PER_GRID) {
    const cells = rows
      .slice(start, start + ROWS_PER_GRID)
      .map((row) => row.map((cell) => (cell === 'null' ? 'NULL' : textOf(cell))));
    await print(grid(headings, cells));
  }
  say(counted(rows.length, 'row'));
}

/** DuckDB's message on one line. Any but a failure of the machine is the query's fault. */
function explained(error: unknown, { loaded }: Session, tables: readonly string[]): Error {
  const cause = messageOf(error)
    .replace(/\s*LINE \d+:.*/s, '')
    .replace(/\s*\n\s*/g, ' ');
  if (/^(?:IO|Out of Memory|INTERNAL|FATAL) Error/.test(cause)) return new Error(cause);
  if (/^Binder Error: .*\(VARCHAR/.test(cause) && loaded.some(({ flags }) => !flags.sourceTypes)) {
    const fault = cause.replace(/\. (?:You might need|Candidate functions).*/, '');
    return new UsageError(
      `${fault}. Dates, and numbers mixed with strings, are text unless sourceTypes or columnTypes is set`,
    );
  }
  const missing = /^Catalog Error: Table with name "?(.+?)"? does not exist/.exec(cause)?.[1];
  if (missing === undefined) return new UsageError(cause);
  const stem = missing.replace(STATE_VIEW, '');
  const unkeyed = loaded.find(
    ({ definition, place }) =>
      definition && !definition.state && `.${stem}`.toLowerCase().endsWith(`.${place.view}`.toLowerCase()),
  );
  if (unkeyed && stem !== missing) {
    return new UsageError(
      `No key is known for ${unkeyed.table}, so it has no state. Name one, as in --set primaryKey=id`,
    );
  }
  const names = tables.flatMap((table) => Object.values(SUFFIXES).map((suffix) => table + suffix));
  if (names.includes(missing)) {
    const parts = missing.split('.').map(DIALECTS.duckdb.identifier);
    return new UsageError(`There is no view "${missing}". Quote each part of a name by itself: ${parts.join('.')}`);
  }
  return new UsageError(
    `There is no view "${missing}".${didYouMean(missing, names) || ' "SHOW ALL TABLES" lists them'}`,
  );
}
