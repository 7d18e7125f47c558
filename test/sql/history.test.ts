import { expect, test } from 'vitest';
import { objectOf } from '../../shared/json/object.ts';
import { timeOf } from '../../shared/state/stamp.ts';
import { change } from '../compaction/current/events.ts';
import { definitionOf, queryLines, queryRows, stateLines } from '../state/read.ts';
import { deployment, logLines, PUBLISHED } from '../support/lake.ts';
import { canonical, cellsOfLines, selectCells, userColumns } from './cells.ts';
import { ODD_FLAGS, writeOddLake } from './odd-lake.ts';

const TOAST = '__debezium_unavailable_value';

test('each version is whole, and lasts until the next change, delete or truncate', async () => {
  const lakemark = deployment({ flags: { primaryKey: ['id'] } });
  const events = [
    change('c', { id: 1, n: 1, doc: 'a', valid_to: 'own' }, 1),
    change('u', { id: 1, n: null, doc: TOAST }, 2),
    change('u', { id: 1, n: 3, doc: TOAST }, 3),
    change('d', { id: 1 }, 4),
    change('u', { id: 1, n: 5, doc: TOAST }, 5),
    change('t', null, 6),
    change('c', { id: 1, n: 7 }, 7),
    change('t', null, 8),
    change('c', { id: 1, n: 9 }, 9),
  ];
  await lakemark.send(events.toReversed());
  await lakemark.send(events.toReversed().slice(2), { first: 2 });
  const rows = await queryRows(
    lakemark.lake,
    'SELECT n, doc, valid_to_, second(valid_from) AS a, second(valid_to) AS b FROM changes_history ORDER BY a',
  );
  expect(rows.map(Object.values)).toEqual([
    [1, 'a', 'own', 1, 2],
    [null, 'a', 'own', 2, 3],
    [3, 'a', 'own', 3, 4],
    [5, null, null, 5, 6],
    [7, null, null, 7, 8],
    [9, null, null, 9, null],
  ]);
});

test('--as-of includes its instant, and goes by the publish time where the source gives none', async () => {
  const lakemark = deployment({ flags: { primaryKey: ['id'] } });
  await lakemark.send([change('c', { id: 1 }, 1, 1000), { id: 2 }]);
  const counts = [];
  for (const asOf of [999, 1000, PUBLISHED - 1, PUBLISHED]) {
    const viewed = await queryLines(
      lakemark.lake,
      ['changes', 'changes_current', 'changes_history'].map((view) => `SELECT id FROM ${view}`),
      {},
      asOf,
    );
    counts.push([
      (await stateLines(lakemark.lake, 'changes', {}, { asOf })).length,
      ...viewed.map(({ length }) => length),
    ]);
  }
  expect(counts).toEqual([0, 1, 1, 2].map((count) => Array(4).fill(count)));
});

const lake = await writeOddLake();

test.for(['sharded', 'late', 'hazards', 'null_key'])(
  'the versions of %s that are valid at a time are its state as of then',
  async (table) => {
    const columns = userColumns(await definitionOf(lake, table, ODD_FLAGS));
    const all = [...new Set((await logLines(lake, table)).map((line) => timeOf(objectOf(line))))].sort((a, b) => a - b);
    const times = all.filter((_, at) => (all.length - 1 - at) % Math.ceil(all.length / 6) === 0);
    const valid = (time) =>
      `versions WHERE epoch_ms(valid_from) <= ${time} AND coalesce(epoch_ms(valid_to) > ${time}, true)`;
    const queries = [
      `CREATE TABLE versions AS FROM ${table}_history`,
      ...times.map((time) => selectCells('duckdb', valid(time), columns)),
    ];
    const [, ...viewed] = await queryLines(lake, queries, ODD_FLAGS);
    const cellsIn = (lines) => canonical(lines.map((line) => JSON.stringify(JSON.parse(line).cells)));

    const states = [];
    for (const asOf of times) {
      const live = (await stateLines(lake, table, ODD_FLAGS, { asOf })).filter((line) => line.endsWith('false}'));
      states.push(canonical(cellsOfLines(live, columns)));
    }
    expect(viewed.map(cellsIn)).toEqual(states);
    const middle = times.length >> 1;
    const [current] = await queryLines(
      lake,
      [selectCells('duckdb', `${table}_current`, columns)],
      ODD_FLAGS,
      times[middle],
    );
    expect(cellsIn(current)).toEqual(states[middle]);
  },
);
