// Tables with different column rules that are merged into one, whose plain rows do not say which they came from.
import { expect, test } from 'vitest';
import { ingest } from '../../shared/index.ts';
import { hashOf } from '../../shared/model/hash.ts';
import { commands } from './commands.ts';
import { change, lakeWith, only } from './warned.ts';

const BY_NAME = { t_eu: { name: 't' }, t_us: { name: 't' } };

async function merged(tables, sources = ['t_eu', 't_us']) {
  const warned = await lakeWith([], { tables });
  const { lakemark } = warned;
  const send = (defaultTable, id) =>
    ingest(JSON.stringify({ id, mail: 'm', pin: 'p' }), {
      lake: lakemark.lake,
      flags: { ...lakemark.flags, defaultTable },
    });
  for (const [id, source] of sources.entries()) await send(source, id);
  return { ...warned, send, redact: (table = 't') => commands(lakemark, table).redact() };
}

test("plain rows lose only what their table's own rules hide, and status asks about the rest", async () => {
  const { set, state, warnings, redact } = await merged(BY_NAME);
  set('tables.t_eu.excludeColumns=mail,pin', 'tables.t.hashColumns=pin');
  expect(await redact()).toMatchObject({ disputedColumns: ['mail', 'pin'] });
  expect(await state()).toEqual([0, 1].map((id) => ({ id, mail: 'm', pin: hashOf('p') })));
  expect(await warnings()).toEqual(only(/show mail, pin, hidden by the rule of a table.*dismiss/));
  set('tables.t.hashColumns=[]', 'tables.t.excludeColumns=mail,pin');
  expect(await redact()).toMatchObject({ disputedColumns: [] });
  expect([await state(), await warnings()]).toEqual([[{ id: 0 }, { id: 1 }], []]);
});

test.for([{ name: 't' }, { routeTo: "'t'" }])(
  "rows that came under the table's own name keep what another's rule hides: %j",
  async (rule) => {
    const { set, send, state, warnings, redact } = await merged({}, ['t']);
    set(`tables.legacy=${JSON.stringify({ ...rule, excludeColumns: ['pin'] })}`);
    await send('legacy', 1);
    expect(await warnings()).toContainEqual(expect.stringMatching(/show pin, hidden by the rule of a table/));
    expect(await redact()).toMatchObject({ rows: 0, disputedColumns: ['pin'] });
    expect((await state()).map(({ pin }) => pin)).toEqual(['p', undefined]);
  },
);

test("a rule for the table's own name reaches a column that a source's rule renames", async () => {
  const { set, state, redact } = await merged({ raw: { name: 't' } }, ['raw']);
  set('tables.raw.renameColumns.pin=code', 'tables.t.excludeColumns=code');
  expect(await redact()).toMatchObject({ rows: 1, disputedColumns: [] });
  expect(await state()).toEqual([{ id: 0, mail: 'm' }]);
});

test("a column that one source's includeColumns adds to the lake's list stays", async () => {
  const { set, state, redact } = await merged(BY_NAME);
  set('includeColumns=id', 'tables.t_eu.includeColumns=id,mail');
  expect(await redact()).toMatchObject({ removedColumns: ['pin'], disputedColumns: ['mail'] });
  expect(await state()).toEqual([0, 1].map((id) => ({ id, mail: 'm' })));
});

test('a match is refused while a renamed table has its key hashed in only some plain rows', async () => {
  const { set, send, lakemark } = await merged({ raw: { name: 't' } }, ['raw']);
  set('tables.raw.hashColumns=id');
  await send('raw', 0);
  const { erase } = commands(lakemark, 't');
  await expect(erase({ matches: [{ mail: 'm' }] })).rejects.toThrow('not yet hashed in all rows');
  expect(await erase({ keys: [{ id: 0 }] })).toMatchObject({ rows: 2 });
});

test('a pattern may stand for tables of which the lake has no note', async () => {
  const { set, state, send, redact } = await merged({ 't_*': { name: 't' } });
  set('tables.t_eu.excludeColumns=pin');
  await send('t_eu', 2);
  expect(await redact()).toMatchObject({ rows: 0, disputedColumns: ['pin'] });
  expect((await state()).map(({ pin }) => pin)).toEqual(['p', 'p', undefined]);
});

test("each table's includeColumns counts", async () => {
  const { set, warnings } = await merged(BY_NAME);
  set('tables.t_eu.includeColumns=id,mail', 'tables.t_us.includeColumns=id,mail,pin');
  expect(await warnings()).toEqual(only(/show pin, hidden by the rule of a table/));
});

test('a key that only one of the tables hashes does not hold up a match', async () => {
  const events = ['t_eu', 't_us'].map((table, id) => change('c', 1, { id, mail: table }, { table }));
  const { lakemark } = await lakeWith(events, { tables: { ...BY_NAME, t_eu: { name: 't', hashColumns: ['id'] } } });
  expect(await commands(lakemark, 't').erase({ matches: [{ mail: 't_us' }] })).toMatchObject({ rows: 1 });
});

test.for([BY_NAME, { '*_eu': { name: 't' }, '*_us': { name: 't' } }])(
  'rows are known by their table though sourceDatabase has added to its name: %j',
  async (tables) => {
    const event = (table, id) => change('c', id, { id, pin: 'p' }, { table });
    const { lakemark, set, state } = await lakeWith([event('t_eu', 1), event('t_us', 2)], {
      tables,
      sourceDatabase: 'prod',
    });
    set('tables.t_eu.excludeColumns=pin');
    await lakemark.send([event('t_eu', 3)]);
    expect(await commands(lakemark, 't').redact()).toMatchObject({ rows: 1, disputedColumns: [] });
    expect(await state()).toEqual([{ id: 1 }, { id: 2, pin: 'p' }, { id: 3 }]);
  },
);

test('one table under a pattern may be skipped without a warning', async () => {
  const events = ['t_eu', 't_test'].map((table, id) => change('c', 1, { id }, { table }));
  const { warnings } = await lakeWith(events, { tables: { 't_*': { name: 't' }, t_test: { skip: true } } });
  expect(await warnings()).toEqual([]);
});
