import { hash } from 'node:crypto';
import { expect, test } from 'vitest';
import { lakeWith } from '../compaction/lake.ts';
import { debezium } from '../schema/events.ts';
import { commands, holders } from './commands.ts';

const sha = (text) => hash('sha256', text);

test('a value that only looks like a hash is hashed with the others of its column', async () => {
  const lake = lakeWith('delta', { primaryKey: ['id'] });
  await lake.tick([
    { id: 1, token: sha('x') },
    { id: 2, token: 'plain' },
  ]);
  lake.flags.hashColumns = ['token'];
  expect(await commands(lake).redact()).toMatchObject({ rows: 2, alreadyHashed: [] });
  expect((await lake.tableRows()).map(({ token }) => token)).toEqual([sha(sha('x')), sha('plain')]);
  expect(await commands(lake).redact()).toMatchObject({ rows: 0, alreadyHashed: ['token'] });
});

test('a declared number becomes text, an excluded column leaves the schema, and the others keep their types', async () => {
  const lake = lakeWith('iceberg', { primaryKey: ['id'], currentTables: true });
  const born = [{ type: 'int32', name: 'time.Date' }, '9000'];
  await lake.tick([debezium({ id: [{ type: 'int64' }, '1'], pin: [{ type: 'int32' }, '4711'], born })]);
  await lake.tick([{ id: 2, count: 1 }]);
  await lake.tick([{ id: 3, count: 'many' }]);
  Object.assign(lake.flags, { hashColumns: ['pin'], excludeColumns: ['born'] });
  expect(await commands(lake).redact()).toMatchObject({ removedColumns: ['born'], changedColumns: ['pin'] });
  const types = await lake.types();
  expect(types).toMatchObject({ id: 'long', pin: 'string', count: 'long' });
  expect(types).not.toHaveProperty('born');
  expect((await lake.tableRows())[0]).toMatchObject({ pin: sha('4711'), _rescued: null });
  expect(await commands(lake).verify()).toEqual([]);
});

test('a value that stays in positions is counted, and a rule that matches nothing is named', async () => {
  const lake = lakeWith('delta', { primaryKey: ['id'], orderBy: ['name'] });
  await lake.tick([{ id: 1, name: 'annabel' }]);
  lake.flags.excludeColumns = ['name', 'nmae'];
  expect(await commands(lake).redact()).toMatchObject({ rowsWithValueInPosition: 1, unmatched: ['nmae'] });
});

test('no rule, another secret and an excluded key are refused', async () => {
  const lake = lakeWith('delta', { hashColumns: ['name'] });
  await lake.tick([{ _meta: { op: 'c', source: { table: 'changes' } }, id: 1, name: 'ann', city: 'Oslo' }]);
  await expect(commands(lake, 'changes', { hashSecret: 'other' }).redact()).rejects.toThrow('hash with no secret');
  lake.flags = { tableFormats: ['delta'], primaryKey: ['city'] };
  await expect(commands(lake).redact()).rejects.toThrow('no column rule');
  await lake.tick([{ id: 2, city: 'Rome' }]);
  lake.flags = { tableFormats: ['delta'], excludeColumns: ['city'] };
  await expect(commands(lake).redact()).rejects.toThrow('the key column "city" is left out');
  expect(await holders(lake.lake, ['Oslo'])).not.toEqual([]);
});

test.for([
  [['id'], [{ id: 1 }], true],
  [['name'], [{ id: 1 }], false],
  [['id'], undefined, false],
])('hashing %j after an erasure of %j outdates it: %s', async ([hashColumns, keys, outdatesErasures]) => {
  const lake = lakeWith('delta', { primaryKey: ['id'] });
  await lake.tick([1, 2].map((id) => ({ id, name: 'ann' })));
  if (keys) await commands(lake).erase({ keys });
  lake.flags.hashColumns = hashColumns;
  expect(await commands(lake).redact()).toMatchObject({ outdatesErasures });
});
