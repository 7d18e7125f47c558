// Tables with different column rules that are merged into one, whose plain rows do not say which they came from.
import { expect, test } from 'vitest';
import { ingest } from '../../shared/index.ts';
import { hashOf } from '../../shared/model/hash.ts';
import { commands, holders } from './commands.ts';
import { ANN, backfill, change, lakeWith, only } from './warned.ts';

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

test('plain rows lose only what all of the tables hide, and status asks about the rest', async () => {
  const { set, state, warnings, redact } = await merged(BY_NAME);
  set('tables.t_eu.excludeColumns=mail,pin', 'tables.t_us.hashColumns=pin');
  expect(await redact()).toMatchObject({ disputedColumns: ['mail', 'pin'] });
  expect(await state()).toEqual([0, 1].map((id) => ({ id, mail: 'm', pin: hashOf('p') })));
  expect(await warnings()).toEqual(only(/show mail, pin\. Only some.*dismiss/));
  set('tables.t.excludeColumns=mail,pin');
  expect(await redact()).toMatchObject({ disputedColumns: [] });
  expect([await state(), await warnings()]).toEqual([[{ id: 0 }, { id: 1 }], []]);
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
  expect(await warnings()).toEqual(only(/show pin\. Only some/));
});

test('a table that is renamed and then routed is one table', async () => {
  const { set, redact } = await merged({ raw: { name: 'users', routeTo: "'of_' + row.mail" } }, ['raw']);
  set('tables.raw.excludeColumns=pin');
  expect(await redact('of_m')).toMatchObject({ rows: 1, removedColumns: ['pin'], disputedColumns: [] });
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

test('a merged table that has had rows is warned of once it is skipped, and only once', async () => {
  const event = (table, id) => change('c', id, { id }, { table });
  const { lakemark, set, dismiss, warnings } = await lakeWith([event('t_eu', 1), event('t_us', 2)], {
    tables: { 't_*': { name: 't' } },
  });
  set('tables.t_eu.skip=true');
  await dismiss(/t skips t_eu, so those rows stand still/);
  await lakemark.send([event('t_eu', 3), event('t_us', 4)]);
  expect(await warnings()).toEqual([]);
});

test.for([{ name: 't' }, { routeTo: "'t'" }])(
  "redact says what plain rows lose by another's rule, and spares them once the table is its own source: %j",
  async (rule) => {
    const { lakemark, set, send, state, redact } = await merged({}, ['t']);
    set(`tables.legacy=${JSON.stringify({ ...rule, excludeColumns: ['pin'] })}`, 'tables.t.excludeColumns=mail');
    await send('legacy', 1);
    const dryRun = await commands(lakemark, 't', { dryRun: true }).redact();
    expect(dryRun).toMatchObject({ removedColumns: ['mail', 'pin'], assumedColumns: ['pin'] });
    set('tables.t.name=t');
    await send('legacy', 2);
    expect(await redact()).toMatchObject({ assumedColumns: [], disputedColumns: ['pin'], unmatched: [] });
    expect(await state()).toEqual([{ id: 0, pin: 'p' }, { id: 1 }, { id: 2 }]);
  },
);

test("a backfill's key is hashed with the stream's, or not at all", async () => {
  const run = async (tables) => {
    const { lakemark, set, state } = await lakeWith([change('d', 1, ANN, { table: 't_eu' })], { tables });
    await backfill(lakemark, '1,7,Ann', { asSnapshot: true, defaultTable: 't_eu' });
    set('tables.t_eu.hashColumns=id');
    await commands(lakemark, 't').redact();
    return state();
  };
  expect(await run({ t_eu: { name: 't' } })).toEqual([]);
  await expect(run(BY_NAME)).rejects.toThrow('The key column id would stay plain');
});

test('a match is refused where plain rows may have their key both hashed and plain', async () => {
  const { set, send, lakemark } = await merged(BY_NAME, ['t_eu']);
  set('tables.t_eu.hashColumns=id');
  await send('t_eu', 0);
  const { erase } = commands(lakemark, 't');
  await expect(erase({ matches: [{ mail: 'm' }] })).rejects.toThrow('Erase by key');
  expect(await erase({ keys: [{ id: 0 }] })).toMatchObject({ rows: 2 });
});

test('the rule of a table that has left no note is asked about', async () => {
  const { set, send, warnings } = await merged({ 't_*': { name: 't' } }, ['t_eu']);
  set('tables.t_eu.excludeColumns=pin');
  await send('t_us', 1);
  expect(await warnings()).toContainEqual(expect.stringMatching(/show pin\. Only some/));
});

test.for(['t_eu', 'prod.t_eu'])('rows that sourceDatabase makes alike may be of %s or not', async (ruled) => {
  const events = [{}, { db: 'prod' }].map((source, id) =>
    change('c', id, { id, pin: 'p' }, { table: 't_eu', ...source }),
  );
  const tables = { t_eu: { name: 't', sourceDatabase: 'prod' }, 'prod.t_eu': { name: 't' } };
  const { lakemark, set } = await lakeWith(events, { tables });
  set(`tables.${ruled}.excludeColumns=pin`);
  expect(await commands(lakemark, 't').redact()).toMatchObject({ rows: 0, disputedColumns: ['pin'] });
});

test('a table of plain rows under a pattern is warned of once its events are skipped', async () => {
  const { set, send, warnings } = await merged({ 't_*': { name: 't' } });
  set('tables.t_eu.skip=true');
  await send('t_eu', 2);
  expect(await warnings()).toEqual(only(/t skips t_eu, so those rows stand still/));
});

test('a skip that was dismissed is warned of anew after a reload', async () => {
  const events = ['t_eu', 't_us'].map((table, id) => change('c', 1, { id }, { table }));
  const { lakemark, set, dismiss, reload, warnings } = await lakeWith(events, { tables: BY_NAME });
  set('tables.t_eu.skip=true');
  await dismiss(/t skips t_eu/);
  set('tables.t_eu.skip=false');
  await reload();
  await lakemark.send(events);
  set('tables.t_eu.skip=true');
  expect(await warnings()).toEqual(only(/t skips t_eu/));
});

test('a key that would be split is refused before any object is written, however long the log', async () => {
  const { lakemark, set } = await lakeWith([], { tables: BY_NAME });
  for (let id = 1; id <= 600; id++) await lakemark.send([change('c', id, { id }, { table: 't_eu' })]);
  await backfill(lakemark, '1,7,Ann', { asSnapshot: true, defaultTable: 't_eu' });
  set('tables.t_eu.hashColumns=id');
  await expect(commands(lakemark, 't').redact()).rejects.toThrow('The key column id would stay plain');
  expect(await holders(lakemark.lake, [hashOf('1')])).toEqual([]);
  expect(await lakemark.keys('rewrites/')).toEqual([]);
});
