import { DuckDBInstance } from '@duckdb/node-api';
import { expect, test } from 'vitest';
import { statementsOf } from '../../shared/sql/definitions.ts';
import { FolderStore } from '../../shared/store/folder.ts';
import { definitionOf } from '../state/read.ts';
import { scratch } from '../support/cli.ts';
import { selectCells } from './cells.ts';
import { CONVERSIONS_FLAGS, conversionCells, writeConversions, wrongConversions } from './conversions.ts';

test.each(['log', 'current'])('the %s view converts and rescues every value as a table does', async (view) => {
  const lake = new FolderStore(scratch());
  const schema = await writeConversions(lake);
  const definition = { ...(await definitionOf(lake, 'conversions', CONVERSIONS_FLAGS)), schema };
  const duckdb = await (await DuckDBInstance.create(':memory:', { autoinstall_known_extensions: 'false' })).connect();
  await duckdb.run(statementsOf('duckdb', definition).join(';'));

  const result = await duckdb.runAndReadAll(
    selectCells('duckdb', ...conversionCells('duckdb', `conversions___${view}`)),
  );
  expect(wrongConversions('duckdb', result.getRows().flat())).toEqual([]);
});
