// Every way of asking for a table's state, held to the others.
import { join } from 'node:path';
import { DuckDBInstance } from '@duckdb/node-api';
import { expect } from 'vitest';
import { parseFlags } from '../../shared/flags/parse.ts';
import { collect } from '../../shared/model/collections.ts';
import { lakeStatus } from '../../shared/operations/status/lake.ts';
import { catalogNames, statementsOf } from '../../shared/sql/definitions.ts';
import { FolderStore } from '../../shared/store/folder.ts';
import { canonical, cellsOfLines, selectCells, userColumns } from '../sql/cells.ts';
import { scratch } from '../support/cli.ts';
import { definitionOf, doubtsOf, stateLines } from './read.ts';

/** The live rows and the warnings of `state`, once the printed views and `status` are seen to have the same. */
export async function agreedState(lake, table, flags = {}) {
  const lines = await stateLines(lake, table, flags);
  const doubts = await doubtsOf(lake, table, flags);

  const folder = new FolderStore(join(scratch(), 'lake'));
  for (const { key } of await collect(lake.list('log/'))) await folder.put(key, await lake.get(key));
  const definition = await definitionOf(folder, table, flags);
  const columns = [...userColumns(definition), '__artie_delete'];
  const duckdb = await DuckDBInstance.create(':memory:', { autoinstall_known_extensions: 'false', threads: '1' });
  const connection = await duckdb.connect();
  try {
    // Only the lines and the view of all rows: planning a view takes longer than all else here.
    for (const statement of statementsOf('duckdb', definition).filter((_, at) => at === 0 || at === 2))
      await connection.run(statement);
    const viewed = await connection.runAndReadAll(selectCells('duckdb', catalogNames(table).withDeleted, columns));
    expect(canonical(viewed.getRows().flat())).toEqual(canonical(cellsOfLines(lines, columns)));
  } finally {
    connection.closeSync();
    duckdb.closeSync();
  }
  expect(await definition.doubts()).toEqual(doubts);
  const { warnings } = await lakeStatus(lake, parseFlags(flags), { exact: false, ofWriters: false });
  expect(warnings).toEqual(expect.arrayContaining(doubts));

  const live = lines.map((line) => JSON.parse(line)).filter((row) => !row.__artie_delete);
  return { rows: live.map(({ __artie_delete, ...row }) => row), doubts };
}
