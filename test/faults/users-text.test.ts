import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { kinesisEvent } from '../../shared/ingest/sources/samples.ts';
import { listTables } from '../../shared/log/read.ts';
import { FolderStore } from '../../shared/store/folder.ts';
import { lakeWith } from '../compaction/lake.ts';
import { lakemark as cli, scratch } from '../support/cli.ts';
import { deployment, PUBLISHED } from '../support/lake.ts';
import { notified } from '../support/notifications.ts';

const PATHS = ['..', '.', '../../up', '/root', 'a/b', 'a\\..\\b', '.drafts', '_hidden', 'nul\0', '~2e', '%2e%2e'];
const PROTOTYPES = ['__proto__', 'constructor', 'toString'];
const SQL = `x"; SELECT 'injected'; --'\``;
const ESCAPES = '\x1b[2J\x9b\r\n{"level":"FORGED"}\n';

/** A Debezium event, as text so that `__proto__` stays a member. A delete without a key makes a warning name its table. */
const eventOf = (table, row = '{"id":1}', op = 'c') =>
  `{"op":"${op}","${op === 'd' ? 'before' : 'after'}":${row},"source":{"connector":"x","table":${JSON.stringify(table)}}}`;

test("no table's name leaves its folder, hides, or shares one with another", async () => {
  const folder = scratch();
  const names = [...PATHS, ...PROTOTYPES, SQL, ESCAPES];
  const lake = lakeWith('delta', { tableFormats: ['delta', 'iceberg'] }, new FolderStore(join(folder, 'a/b/lake')));
  const { tables } = await lake.send(names.map((name) => eventOf(name)));
  await lake.compact();

  expect(Object.entries(tables)).toEqual(expect.arrayContaining(names.map((name) => [name, 1])));
  expect((await listTables(lake.lake)).sort()).toEqual(names.toSorted());
  for (const name of names) expect(await lake.tableUuids(name)).toEqual(await lake.logUuids(name));
  const outside = readdirSync(folder, { recursive: true }).filter((path) => !path.startsWith('a/b/lake'));
  expect(outside.sort()).toEqual(['a', 'a/b']);
  for (const place of ['log', 'tables/delta/changes', 'tables/iceberg/changes']) {
    const folders = readdirSync(join(lake.lake.uri, place));
    expect(folders.filter((name) => /^[a-zA-Z0-9~][\w~.-]*$/.test(name))).toHaveLength(names.length);
  }
});

test("an object's key names neither a place outside the log nor a file outside a bucket's folder", async () => {
  const lakemark = deployment();
  await notified(lakemark, '../../.x/../y.json', '{"id":1}');
  expect(await lakemark.keys('log/')).toEqual([expect.stringMatching(/^log\/~2ex\/lakemark_date=/)]);
  await expect(new FolderStore(scratch()).open('../y.json')).rejects.toThrow('leads out of the folder');
});

test('a column forges no metadata and no line, whatever its name or value', async () => {
  const lakemark = deployment({ flags: { historyMode: true } });
  const forged = { _META: { op: 'd' }, flow_published_at: 'never', __artie_delete: true, lakemark_date: 'x' };
  const tricks = { 'a":1,"_meta":{"op":"d"},"b': 1, text: '"}\n{"id":2}' };
  await lakemark.send([eventOf('t', JSON.stringify({ ...forged, ...tricks }, null, 2))]);
  const [row, ...others] = await lakemark.rows();
  expect(others).toEqual([]);
  expect(row).toMatchObject({ ...tricks, _meta: { op: 'c', shadowed: forged }, __artie_delete: false });
  expect(row.flow_published_at).toBe('2026-03-01T12:00:00.2500000Z');
});

test.each(['iceberg', 'delta'])(
  "columns named like a prototype's members are data in the log and in %s",
  async (format) => {
    const lake = lakeWith(format, { primaryKey: ['__proto__'], hashColumns: ['toString'] });
    const columns = '"__proto__":{"polluted":1},"constructor":{"prototype":{"polluted":1}}';
    await lake.send([`{${columns},"toString":null}`]);
    await lake.compact();
    expect((await lake.lines())[0]).toContain(columns);
    expect((await lake.table()).schema.fields.map(({ name }) => name)).toEqual(
      expect.arrayContaining(PROTOTYPES.slice(0, 2)),
    );
    expect({}.polluted).toBeUndefined();
  },
);

test('a table and a column that are named in SQL are only names in a query', async () => {
  const lake = scratch();
  await deployment({ lake: new FolderStore(lake), flags: { primaryKey: [SQL] } }).send([
    eventOf(SQL, JSON.stringify({ [SQL]: 7 })),
  ]);
  const quoted = (name) => `"${name.replaceAll('"', '""')}"`;
  const query = `SELECT ${quoted(SQL)} AS n FROM ${quoted(`${SQL}_current`)}`;
  expect(await cli(['query', query, '--lake', lake, '--json'])).toMatchObject({ code: 0, stdout: '{"n":7}\n' });
});

test("control characters reach neither a terminal nor a line of their own in a function's log", async () => {
  const folder = scratch();
  const lake = ['--lake', join(folder, 'lake')];
  const events = [eventOf(ESCAPES, '{"id":1}', 'd'), ESCAPES.slice(0, 5)];
  const file = join(folder, `${ESCAPES}.jsonl`);
  writeFileSync(file, events.join('\n'));
  for (const command of [['run', file], ['status'], ['status', '--quarantine'], ['replay']]) {
    const { stdout, stderr } = await cli([...command, ...lake]);
    expect(stdout + stderr).toMatch(/Quarantined|invalid_json/);
    expect(stdout + stderr).not.toMatch(/[^\P{Cc}\n]|^\{"level"/mu);
  }

  const input = JSON.stringify(
    kinesisEvent(
      events.map((data) => ({ data })),
      { name: 'changes', time: PUBLISHED },
    ),
  );
  const { stderr } = await cli(['invoke', 'kinesis', '--event', '-', ...lake], { input });
  const logs = stderr
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  expect(logs.map(({ table }) => table)).toContain(ESCAPES);
  expect(logs.map(({ level }) => level)).not.toContain('FORGED');
});
