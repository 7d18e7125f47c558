// Flags that have changed since rows were written, where the rows themselves cannot show it.
import { expect, test } from 'vitest';
import { parseFlags } from '../../shared/flags/parse.ts';
import { WriterTerms } from '../../shared/log/writers.ts';
import { writeTruncate } from '../../shared/operations/resync.ts';
import { openLog } from '../../shared/state/table-log.ts';
import { NOW, PUBLISHED, record } from '../support/lake.ts';
import { commands } from './commands.ts';
import { AGAIN, ANN, BO, change, inU, lakeWith, only } from './warned.ts';

const EVENTS = [change('c', 1, ANN), change('c', 2, BO)];
const CURRENT = { tableFormats: ['delta'], currentTables: true };

/** Nothing is compacted here. */
const ofRules = async ({ warnings }, options) =>
  (await warnings(options)).filter((warning) => !warning.includes('does not exist yet'));

test('a column that is no longer computed is warned of, until it is redacted, and not again once the flags are tidied', async () => {
  const lake = await lakeWith(EVENTS, { computedColumns: { initial: 'row.name.substring(0, 1)' } });
  lake.set('computedColumns={}');
  expect(await lake.warnings()).toEqual(only(/initial is no longer computed.*add it to excludeColumns/));
  lake.set('excludeColumns=initial');
  expect(await lake.warnings()).toEqual(only(/still show what the column rules hide, in initial/));
  await commands(lake.lakemark, 't').redact();
  expect(await lake.warnings()).toEqual([]);
  lake.set('excludeColumns=[]');
  expect(await lake.warnings()).toEqual([]);
});

test.for([
  [
    { hashColumns: ['name'], computedColumns: { n: 'size(row.name)' } },
    'computedColumns.n=2 * size(row.name)',
    /under an earlier expression for n/,
  ],
  [{ hashColumns: ['name'] }, 'computedColumns.shop=size(row.name)', /before the flags had this expression for shop/],
  [{ hashColumns: ['name'] }, "where=row.name != 'Bo'", /before the flags had this where/],
  [CURRENT, "where=meta.op != 'c'", /before the flags had this where/],
  [{ excludeColumns: ['name'] }, 'excludeColumns=[]', /name was left out under earlier flags/],
  [{ includeColumns: ['id', 'shop'] }, 'includeColumns=id,shop,name', /name was left out under earlier flags/],
  [{ hashColumns: ['name'] }, 'hashColumns=[]', /name was hashed under earlier flags.*incremental snapshot/],
  [
    { hashColumns: ['id'] },
    'hashColumns=[]',
    /id was hashed under earlier flags, and their rows stay so. Run "lakemark resync t --reload"/,
  ],
])('under %j, the setting %s is warned of until a reload', async ([flags, setting, warning]) => {
  const lake = await lakeWith(EVENTS, flags);
  expect(await ofRules(lake)).toEqual([]);
  lake.set(setting);
  await lake.lakemark.send([change('u', 3, AGAIN)]);
  expect(await ofRules(lake)).toEqual(only(warning));
  await lake.reload();
  await lake.lakemark.send([...EVENTS, change('u', 3, AGAIN)]);
  expect(await ofRules(lake)).toEqual([]);
});

test.for([
  [{ includeColumns: ['id', 'shop', 'gone'] }, 'includeColumns=id,shop'],
  [{ excludeColumns: ['ssn'] }, 'excludeColumns=[]'],
  [{ excludeColumns: ['name'] }, 'renameColumns.name=nick'],
  [{ where: 'row.shop == 7' }, 'where='],
  [{ where: 'row.shop == 7' }, 'where=row.shop > 6'],
  [CURRENT, 'deleteWhen=has(row.gone)'],
  [CURRENT, 'orderBy=shop'],
])('under %j, the setting %s changes no stored row and is not warned of', async ([flags, setting]) => {
  const lake = await lakeWith(EVENTS, flags);
  lake.set(setting);
  await lake.lakemark.send([change('u', 3, AGAIN)]);
  expect((await ofRules(lake)).filter((warning) => !warning.includes('"gone"'))).toEqual([]);
});

test('a path that is no longer excluded is warned of, unless its whole column is', async () => {
  const row = { id: 1, prefs: { phone: '555' } };
  const { warnings, set } = await lakeWith([change('c', 1, row)], { excludeColumns: ['prefs.phone'] });
  set('excludeColumns=[]');
  expect(await warnings()).toEqual(only(/prefs.phone was left out/));
  set('excludeColumns=prefs');
  expect(await warnings()).toEqual(only(/still show what the column rules hide/));
});

test('an expression that changes is warned of, though older rows lack its column', async () => {
  const lake = await lakeWith([change('c', 1, ANN)], { hashColumns: ['name'] });
  lake.set('computedColumns.n=size(row.name)');
  await lake.lakemark.send([change('u', 2, ANN)]);
  expect(await lake.warnings()).toEqual([]);
  lake.set('computedColumns.n=2 * size(row.name)');
  expect(await lake.warnings()).toEqual(only(/under an earlier expression for n/));
});

test.for(['deleteWhen=row.shop == 7', 'orderBy=shop'])('plain rows from before %s are warned of', async (setting) => {
  const lake = await lakeWith([ANN], { ...CURRENT, defaultTable: 't' });
  lake.set(setting);
  expect(await ofRules(lake)).toEqual(
    only(/^In t, some rows were written before the flags had this (deleteWhen|orderBy)/),
  );
});

test('the rows that a first route leaves behind are warned of, until their table is emptied', async () => {
  const { lakemark, warnings, set, reload } = await lakeWith(EVENTS);
  set("tables.t.routeTo=row.id == 1 ? 'a' : 'b'");
  await lakemark.send([change('u', 3, AGAIN)]);
  expect(await warnings()).toEqual(only(/^In t, routeTo would send elsewhere 2 rows/));
  await reload();
  await lakemark.send(EVENTS);
  expect(await warnings()).toEqual([]);
});

test.for([
  ["'of_' + meta.source.connector", /^In t, some rows were written before the flags had this routeTo/],
  ["row.id == 1 ? 't' : 'b'", /^In t, routeTo would send elsewhere 1 row/],
])('so are those that the first route %s leaves, while events come', async ([route, warning]) => {
  const { lakemark, warnings, set } = await lakeWith(EVENTS);
  set(`tables.t.routeTo=${route}`);
  await lakemark.send([change('u', 3, AGAIN)]);
  expect(await warnings()).toEqual(only(warning));
});

test("a routed table that has been reloaded still lacks the rows that its source's filter keeps out", async () => {
  const flags = { tables: { t: { routeTo: "'a'", where: 'row.id == 1' } } };
  const { lakemark, warnings, set } = await lakeWith(EVENTS, flags);
  set('tables.a.epoch=1');
  await writeTruncate(lakemark.lake, (await openLog(lakemark.lake, parseFlags(lakemark.flags), 'a')).table, NOW);
  await lakemark.send(EVENTS);
  expect(await warnings()).toEqual([]);
  set('tables.t.where=');
  expect(await warnings()).toEqual(only(/^a may lack rows that an earlier where kept out/));
});

test.for([
  ["computedColumns.n=row.?plan.orValue('basic')", /n has the result of an earlier expression in 2 rows/],
  ['where=has(row.plan)', /where would keep out 2 rows/],
  ["computedColumns.n=row.plan + '!'", /under an earlier expression for n/],
])('rows that lack the column which %s reads are warned of', async ([setting, warning]) => {
  const { warnings, set } = await lakeWith(EVENTS, { computedColumns: { n: "row.?plan.orValue('free')" } });
  expect(await warnings()).toEqual([]);
  set(setting);
  expect(await warnings()).toEqual(only(warning));
});

test('a column that was redacted is missed when its rule is taken off, though no row was written under that', async () => {
  const { lakemark, warnings, set } = await lakeWith(EVENTS);
  set('excludeColumns=name');
  await commands(lakemark, 't').redact();
  set('excludeColumns=[]');
  await lakemark.send([change('u', 3, AGAIN)]);
  expect(await warnings()).toEqual(only(/name was left out under earlier flags/));
});

test.for(["row.id == 1 ? 'b' : 'a'", ''])('the tables of a route that becomes "%s" are warned of', async (route) => {
  const { warnings, set } = await lakeWith(EVENTS, { routeTo: "row.id == 1 ? 'a' : 'b'" });
  expect(await warnings()).toEqual([]);
  set(`routeTo=${route}`);
  expect(await warnings()).toEqual(
    ['a', 'b'].map((name) => expect.stringContaining(`In ${name}, some rows were written under an earlier routeTo`)),
  );
});

test("a reload of one tag's rows leaves those of another as they were", async () => {
  const { lakemark, warnings, set, reload } = await lakeWith(EVENTS, { sourceTag: 'us', hashColumns: ['name'] });
  set('sourceTag=eu', 'hashColumns=[]');
  await reload();
  await lakemark.send(EVENTS);
  expect(await warnings()).toEqual(only(/name was hashed under earlier flags/));
});

test('a new epoch without a reload leaves the rows of an earlier filter missing', async () => {
  const { lakemark, warnings, set } = await lakeWith(EVENTS, { where: 'row.id == 1' });
  set('where=', 'epoch=1');
  await lakemark.send([change('u', 3, AGAIN)]);
  expect(await warnings()).toEqual(only(/may lack rows that an earlier where kept out/));
});

test('a change is warned of where only rows older than the sample show it, and --exact counts them', async () => {
  const { lakemark, warnings, set } = await lakeWith([change('c', 1, ANN)], { computedColumns: { n: 'row.shop' } });
  await lakemark.send([record(change('c', 2, BO), { time: PUBLISHED - 1000 })]);
  set('computedColumns.n=row.shop + 1');
  for (let lsn = 3; lsn < 210; lsn++) await lakemark.send([change('u', lsn, AGAIN)]);
  expect(await warnings()).toEqual(only(/under an earlier expression for n/));
  expect(await warnings({ exact: true })).toEqual(only(/n has the result of an earlier expression in 1 row\./));
});

test('a table that has rows and is skipped is said to stand still', async () => {
  const { warnings, set } = await lakeWith(EVENTS);
  set('tables.t.skip=true');
  expect(await warnings()).toEqual(only(/^t is skipped/));
});

const noteReload = ({ lake }, table) => new WriterTerms(lake).add([{ table, epoch: 1, since: NOW + 25, reload: true }]);

test('a table whose events were skipped is said to lack them, each time, until a reload', async () => {
  const { lakemark, warnings, set, dismiss, reload } = await lakeWith(EVENTS);
  async function skipOnce(lsn) {
    set('tables.t.skip=true');
    lakemark.world.now = () => NOW + lsn;
    await lakemark.send([change('d', lsn, ANN)]);
    set('tables.t.skip=');
    await lakemark.send([change('u', lsn + 1, BO)]);
  }
  await skipOnce(10);
  await dismiss(/^t has had events skipped/);
  await skipOnce(20);
  expect(await warnings()).toEqual(only(/^t has had events skipped.*resync t --reload/));
  await noteReload(lakemark, 't');
  await reload();
  await lakemark.send([change('r', 30, BO, { snapshot: 'last' })]);
  expect(await warnings()).toEqual([]);
});

test('the tables that a skipped one routes to lack its changes too', async () => {
  const { lakemark, warnings, set } = await lakeWith(EVENTS, {
    tables: { t: { routeTo: "'of_' + meta.source.connector" } },
  });
  set('tables.t.skip=true');
  await lakemark.send([change('d', 3, ANN)]);
  expect(await warnings()).toEqual(only(/^of_postgresql is skipped/));
  set('tables.t.skip=');
  expect(await warnings()).toEqual(only(/^of_postgresql has had events skipped/));
  await noteReload(lakemark, 'of_postgresql');
  expect(await warnings()).toEqual([]);
});

test('a table that is skipped while it is renamed is warned of under the name that has its log', async () => {
  const { lakemark, warnings, set } = await lakeWith(EVENTS);
  set('tables.u.renamedFrom=t', 'tables.u.skip=true');
  await lakemark.send([inU('d', 3, ANN)]);
  expect(await warnings()).toEqual(only(/^t is skipped/));
  set('tables.u.skip=');
  expect(await warnings()).toEqual(only(/^t has had events skipped/));
  await lakemark.send([inU('u', 4, BO)]);
  expect(await warnings()).toEqual(only(/^u has had events skipped/));
});

test('a table that has only ever been skipped leaves nothing in the lake', async () => {
  const { lakemark } = await lakeWith(EVENTS, { skip: true });
  expect(await lakemark.keys('log/')).toEqual([]);
});

test('a table without rules or a current table gets no note of them', async () => {
  const { lakemark } = await lakeWith(EVENTS);
  expect(await lakemark.keys('log/t/_notes/')).toEqual([]);
});

test('redact says nothing of the expressions under which rows were written', async () => {
  const { lakemark, warnings, set } = await lakeWith(EVENTS);
  set("tables.t.routeTo='of_' + meta.source.connector", 'excludeColumns=name');
  await commands(lakemark, 't').redact();
  expect(await warnings()).toEqual(only(/before the flags had this routeTo/));
  set('tables.t.routeTo=');
  expect(await warnings()).toEqual([]);
});

test('the removal of a computed column ends its warning in a sample too', async () => {
  const { lakemark, warnings, set } = await lakeWith(EVENTS, { computedColumns: { n: 'row.id' } });
  set('computedColumns={}');
  for (let lsn = 3; lsn < 210; lsn++) await lakemark.send([change('u', lsn, AGAIN)]);
  expect(await warnings()).toEqual(only(/n is no longer computed/));
  set('excludeColumns=n');
  await commands(lakemark, 't').redact();
  set('excludeColumns=[]');
  expect(await warnings()).toEqual([]);
});
