// Failovers and second snapshots that nobody announced, and first snapshots, which must not pass for them.
import { expect, test } from 'vitest';
import { parseFlags } from '../../shared/flags/parse.ts';
import { ingest } from '../../shared/index.ts';
import { parsePublishedAt } from '../../shared/model/uuid.ts';
import { resyncSince, writeTruncate } from '../../shared/operations/resync.ts';
import { lakeStatus } from '../../shared/operations/status/lake.ts';
import { openLog } from '../../shared/state/table-log.ts';
import { deployment, PUBLISHED, record } from '../support/lake.ts';
import { agreedState } from './agreed.ts';

const TABLE = 'shop.t';

/** A change at `minute` by the source's clock, published a second later unless `published` gives another minute. */
function mysql(op, minute, [file, pos, server_id], row, published = minute) {
  const ts_ms = PUBLISHED + minute * 60_000;
  const source = {
    connector: 'mysql',
    db: 'shop',
    table: 't',
    ts_ms,
    file: `binlog.${file}`,
    pos,
    server_id,
    row: 0,
    snapshot: String(op === 'r'),
  };
  const event = { op, before: op === 'd' ? row : null, after: 'dt'.includes(op) ? null : row, source, ts_ms };
  return record(event, { key: `{"id":${row.id}}`, time: PUBLISHED + published * 60_000 + 1000 });
}

async function delivered(records, flags = {}) {
  const lakemark = deployment({ flags });
  for (const each of records) await lakemark.send([each]);
  return lakemark;
}

const alarms = ({ metrics }) => metrics.filter(({ stateWarnings }) => stateWarnings > 0).length;

async function cure({ lake }, doubt, reload = false) {
  const [, since, bySource] = /--since (\S+?)( --source-clock)?"/.exec(doubt);
  const resync = { kind: 'resync', since: parsePublishedAt(since), clock: bySource ? 'source' : 'publish' };
  await resyncSince(await openLog(lake, parseFlags(), TABLE), resync, reload);
  return resync.clock;
}

const BEFORE = [1, 2, 3].map((id) => mysql('c', id, [420, id], { id, v: 'old' }));

test('a failover raises the alarm once, and its cure changes no stored row and holds for later changes and old ones that come again', async () => {
  const lakemark = await delivered([
    ...BEFORE,
    mysql('c', 60, [3, 1], { id: 4, v: 'new' }),
    mysql('u', 61, [3, 2], { id: 1, v: 'new' }),
    mysql('d', 62, [3, 3], { id: 2, v: 'old' }),
  ]);
  expect(alarms(lakemark)).toBe(1);
  const { doubts } = await agreedState(lakemark.lake, TABLE);
  expect(doubts).toEqual([
    expect.stringMatching(/2 rows lost to a clearly older one.*--since 2026-03-01T12:03:00.251Z --source-clock"/),
  ]);

  const stored = await lakemark.lines();
  await cure(lakemark, doubts[0]);
  expect(await lakemark.lines()).toEqual(stored);
  expect(String(await lakemark.lake.get('lakemark.json'))).toBe('{"formatVersion":2}\n');
  const deliveredAgain = mysql('c', 2, [420, 2], { id: 2, v: 'old' }, 95);
  await lakemark.send([mysql('u', 90, [3, 4], { id: 3, v: 'new' }), deliveredAgain]);
  expect(await agreedState(lakemark.lake, TABLE)).toEqual({
    rows: [1, 3, 4].map((id) => ({ id, v: 'new' })),
    doubts: [],
  });
});

test('when a slow shard publishes the old server after the new one, the cure goes by the source clock', async () => {
  const lakemark = await delivered([
    ...BEFORE,
    mysql('u', 60, [3, 2], { id: 1, v: 'new' }),
    mysql('u', 4, [420, 9], { id: 1, v: 'late' }, 70),
  ]);
  const { doubts } = await agreedState(lakemark.lake, TABLE);
  expect(await cure(lakemark, doubts[0])).toBe('source');
  expect(await agreedState(lakemark.lake, TABLE)).toMatchObject({ rows: [{ id: 1, v: 'new' }, {}, {}], doubts: [] });
});

test("when the old server's clock was ahead, the cure goes by the publish time", async () => {
  const lakemark = await delivered([
    ...BEFORE,
    mysql('u', 65, [420, 9], { id: 2, v: 'ahead' }, 4),
    mysql('u', 60, [3, 2], { id: 1, v: 'new' }),
    mysql('u', 70, [3, 3], { id: 2, v: 'new' }),
  ]);
  expect(await cure(lakemark, (await agreedState(lakemark.lake, TABLE)).doubts[0])).toBe('publish');
  expect((await agreedState(lakemark.lake, TABLE)).rows.map(({ v }) => v)).toEqual(['new', 'new', 'old']);
});

test.for([
  ['in order', (old, fresh) => [...old, ...fresh]],
  ['with the old rows stored last', (old, fresh) => [old.at(-1), ...fresh, ...old.slice(0, -1)]],
])('a failover is named and cured before the new clock has caught up with the old: %s', async ([, order]) => {
  const old = [...BEFORE, mysql('u', 65, [420, 9], { id: 2, v: 'ahead' }, 4)];
  const fresh = [mysql('u', 60, [3, 2], { id: 1, v: 'new' }), mysql('u', 61, [3, 3], { id: 2, v: 'new' })];
  const lakemark = deployment();
  await lakemark.send(order(old, fresh));
  expect(await cure(lakemark, (await agreedState(lakemark.lake, TABLE)).doubts[0])).toBe('publish');
  expect((await agreedState(lakemark.lake, TABLE)).rows.map(({ v }) => v)).toEqual(['new', 'new', 'old']);
});

test('so is one that goes back only a little, after many changes', async () => {
  const old = Array.from({ length: 1000 }, (_, at) => mysql('u', at, [1, at + 1], { id: at % 50, v: 'old' }, at - 10));
  const lakemark = deployment();
  await lakemark.send([...old, mysql('u', 991, [1, 980], { id: 35, v: 'new' })]);
  expect((await agreedState(lakemark.lake, TABLE)).doubts).toEqual([expect.stringContaining('as after a failover')]);
});

const csv = ({ lake }, rows, minute, flags = {}) =>
  ingest(`id,v\n${rows}\n`, {
    name: 'export.csv',
    lake,
    publishTime: PUBLISHED + minute * 60_000,
    flags: { defaultTable: TABLE, primaryKey: ['id'], asSnapshot: true, ...flags },
  });

test('a backfill that lands between a failover and its cure still loses to the changes before both', async () => {
  const lakemark = await delivered([
    ...BEFORE,
    mysql('d', 4, [420, 9], { id: 2 }),
    mysql('u', 60, [3, 2], { id: 1, v: 'new' }),
  ]);
  await csv(lakemark, '2,exported\n5,exported', 70);
  await cure(lakemark, (await agreedState(lakemark.lake, TABLE)).doubts[0]);
  expect((await agreedState(lakemark.lake, TABLE)).rows.map(({ v }) => v)).toEqual(['new', 'old', 'exported']);
});

test("a producer's snapshot without a time counts as later, beside a backfill that does not", async () => {
  const source = { schema: 'shop', table: 't', snapshot: true };
  const backfilled = record(
    { _meta: { op: 'c', source }, id: 3, v: 'new' },
    { key: '{"id":3}', time: PUBLISHED + 65 * 60_000 },
  );
  const lakemark = await delivered([...BEFORE, mysql('u', 60, [3, 2], { id: 1, v: 'new' }), backfilled]);
  await csv(lakemark, '2,exported', 70);
  await cure(lakemark, (await agreedState(lakemark.lake, TABLE)).doubts[0]);
  expect((await agreedState(lakemark.lake, TABLE)).rows.map(({ v }) => v)).toEqual(['new', 'old', 'new']);
});

test('a reload that was typed after a failover, of files from before it, keeps its rows through the cure', async () => {
  const lakemark = await delivered([...BEFORE, mysql('u', 60, [3, 2], { id: 1, v: 'new' })], { epoch: 1 });
  const log = () => openLog(lakemark.lake, parseFlags({ epoch: 1 }), TABLE);
  await writeTruncate(lakemark.lake, (await log()).table, PUBLISHED + 90 * 60_000);
  const byPublishTime = { kind: 'resync', since: parsePublishedAt('2026-03-01T12:30:00Z'), clock: 'publish' };
  await expect(resyncSince(await log(), byPublishTime, false)).rejects.toThrow(
    /the reload would now remove their rows/,
  );
  await cure(lakemark, (await agreedState(lakemark.lake, TABLE)).doubts[0]);
  expect((await agreedState(lakemark.lake, TABLE)).rows.map(({ v }) => v)).toEqual(['new', 'old', 'old']);
});

test('two failovers take two cures, the earlier first', async () => {
  const lakemark = await delivered([
    ...BEFORE,
    mysql('u', 60, [30, 1], { id: 1, v: 'second' }),
    mysql('u', 120, [3, 1], { id: 1, v: 'third' }),
  ]);
  for (let round = 0; round < 2; round++) await cure(lakemark, (await agreedState(lakemark.lake, TABLE)).doubts[0]);
  expect(await agreedState(lakemark.lake, TABLE)).toMatchObject({ rows: [{ id: 1, v: 'third' }, {}, {}], doubts: [] });
});

test('a failover that has touched no old row yet, or within a minute, is named and cured', async () => {
  for (const id of [3, 9]) {
    const lakemark = await delivered([
      mysql('c', 3, [420, 3, 1], { id: 3, v: 'old' }),
      mysql('u', 3.5, [3, 1, 2], { id, v: 'new' }),
      mysql('c', 60, [3, 2, 2], { id: 10, v: 'new' }),
    ]);
    const { doubts } = await agreedState(lakemark.lake, TABLE);
    expect(doubts).toEqual([expect.stringContaining('as after a failover')]);
    await cure(lakemark, doubts[0]);
    const cured = await agreedState(lakemark.lake, TABLE);
    expect(cured.rows).toContainEqual({ id, v: 'new' });
    expect(cured.doubts).toEqual([]);
  }
});

test('a long statement, which has the time of its start, is no failover', async () => {
  const lakemark = await delivered([
    mysql('c', 0, [1, 1, 1], { id: 1, v: 'first' }),
    mysql('u', 5, [1, 2, 1], { id: 1, v: 'short' }),
    mysql('u', 1, [1, 3, 1], { id: 1, v: 'long' }, 6),
  ]);
  expect(await agreedState(lakemark.lake, TABLE)).toEqual({ rows: [{ id: 1, v: 'long' }], doubts: [] });
  expect(alarms(lakemark)).toBe(0);
});

test("a cure by the source's clock keeps all of the old server's changes on one side", async () => {
  const lakemark = await delivered([
    mysql('c', 0, [420, 1, 1], { id: 1, v: 'old' }, 90),
    mysql('c', 2.5, [420, 3, 1], { id: 2, v: 'x' }, 90),
    mysql('u', 2, [420, 4, 1], { id: 2, v: 'y' }, 90),
    mysql('u', 80, [3, 1, 2], { id: 1, v: 'new' }, 90),
  ]);
  expect(await cure(lakemark, (await agreedState(lakemark.lake, TABLE)).doubts[0])).toBe('source');
  expect(await agreedState(lakemark.lake, TABLE)).toEqual({
    rows: [
      { id: 1, v: 'new' },
      { id: 2, v: 'y' },
    ],
    doubts: [],
  });
});

test('a row that loses to a truncate from before a failover is named', async () => {
  const lakemark = await delivered([
    mysql('r', 0, [420, 1], { id: 1, v: 'old' }),
    mysql('t', 1, [420, 2], { id: 1 }),
    mysql('c', 60, [3, 1], { id: 2, v: 'new' }),
  ]);
  await cure(lakemark, (await agreedState(lakemark.lake, TABLE)).doubts[0]);
  expect(await agreedState(lakemark.lake, TABLE)).toEqual({ rows: [{ id: 2, v: 'new' }], doubts: [] });
});

test('a second snapshot is named even if it changes no row, since it may lack some', async () => {
  const lakemark = await delivered([...BEFORE, mysql('r', 65, [500, 1], { id: 1, v: 'old' })]);
  await cure(lakemark, (await agreedState(lakemark.lake, TABLE)).doubts[0], true);
  expect(await agreedState(lakemark.lake, TABLE)).toEqual({ rows: [{ id: 1, v: 'old' }], doubts: [] });
});

test('a second snapshot is cured with a reload, and still loses to the changes that were made while it ran', async () => {
  const lakemark = await delivered([
    ...BEFORE,
    mysql('r', 65, [500, 1], { id: 1, v: 'snapshot' }),
    mysql('r', 65, [500, 1], { id: 2, v: 'snapshot' }),
    mysql('u', 62, [500, 2], { id: 2, v: 'during' }, 66),
  ]);
  expect(alarms(lakemark)).toBe(1);
  const { doubts } = await agreedState(lakemark.lake, TABLE);
  expect(doubts).toEqual([expect.stringMatching(/1 row lost.*a second snapshot.*add --reload/)]);
  await cure(lakemark, doubts[0], true);
  expect(await agreedState(lakemark.lake, TABLE)).toEqual({
    rows: [
      { id: 1, v: 'snapshot' },
      { id: 2, v: 'during' },
    ],
    doubts: [],
  });
});

const dms = (operation, minute, data, published = minute) => {
  const timestamp = new Date(PUBLISHED + minute * 60_000).toISOString();
  const metadata = {
    'record-type': data ? 'data' : 'control',
    operation,
    'schema-name': 'shop',
    'table-name': 't',
    'commit-timestamp': timestamp,
  };
  return record({ data, metadata }, { time: PUBLISHED + published * 60_000 });
};
const maxwell = (type, minute, data) =>
  record(
    { database: 'shop', table: 't', type, ts: Math.floor(PUBLISHED / 1000) + 60 * minute, data },
    { time: PUBLISHED + minute * 60_000 },
  );
const [OLD, NEW] = ['old', 'new'].map((v) => ({ id: 1, v }));

test.for([
  [
    "Debezium's, whose rows have the time of their reading",
    [mysql('r', 60, [1, 1], OLD), mysql('u', 5, [1, 2], NEW, 61)],
  ],
  ["Debezium's, delivered after the stream", [mysql('u', 5, [1, 2], NEW, 61), mysql('r', 60, [1, 1], OLD, 61)]],
  ["DMS's, which first drops its target", [dms('drop-table', 0), dms('load', 60, OLD), dms('update', 5, NEW, 61)]],
  [
    "Maxwell's, of a table that has long been streamed",
    [maxwell('insert', 0, NEW), maxwell('bootstrap-insert', 600, NEW)],
  ],
])('a first snapshot raises no warning: %s', async ([, records]) => {
  const lakemark = await delivered(records, { primaryKey: ['id'] });
  expect(await agreedState(lakemark.lake, TABLE)).toEqual({ rows: [NEW], doubts: [] });
  expect(alarms(lakemark)).toBe(0);
});

test("DMS's second load is named, though it has no position", async () => {
  const lakemark = await delivered([dms('insert', 0, OLD), dms('drop-table', 59), dms('load', 60, NEW)], {
    primaryKey: ['id'],
  });
  const { doubts } = await agreedState(lakemark.lake, TABLE);
  expect(doubts).toEqual([
    expect.stringContaining('a second snapshot'),
    expect.stringContaining('emptied for a reload'),
  ]);
  await cure(lakemark, doubts[0], true);
  expect(await agreedState(lakemark.lake, TABLE)).toEqual({ rows: [NEW], doubts: [] });
});

test('status sees a failover that lies before the objects that it samples, and --exact gives the cure', async () => {
  const later = Array.from({ length: 210 }, (_, at) => mysql('u', 60 + at, [3, at], { id: 1, v: at }));
  const { lake } = await delivered([...BEFORE, ...later]);
  const warnings = async (exact) => (await lakeStatus(lake, parseFlags(), { exact, ofWriters: false })).warnings;
  expect(await warnings(false)).toEqual([expect.stringContaining('"lakemark status --exact" gives the command')]);
  expect(await warnings(true)).toEqual([expect.stringContaining('--since 2026-03-01T12:03:00.251Z --source-clock"')]);
});

test('a dropped database is warned of in each of its tables, and in no other', async () => {
  const ddl = { source: { ...JSON.parse(BEFORE[2].data).source, table: null, pos: 9 }, ddl: 'DROP DATABASE shop' };
  const other = { ...BEFORE[0], data: BEFORE[0].data.replace('"shop"', '"crm"') };
  const { lake } = await delivered([...BEFORE, other, ddl]);
  const { tables, warnings } = await lakeStatus(lake, parseFlags(), { exact: false, ofWriters: false });
  expect(tables.map(({ name }) => name)).toEqual(['crm.t', TABLE]);
  expect(warnings).toEqual([expect.stringMatching(/shop.t was dropped with the database shop.*3 rows/)]);
});
