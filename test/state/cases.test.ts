import { expect, test } from 'vitest';
import { parseFlags } from '../../shared/flags/parse.ts';
import { resolveTable } from '../../shared/flags/tables.ts';
import { writeTruncate } from '../../shared/operations/resync.ts';
import { lakeWith } from '../compaction/lake.ts';
import { lakemark as cli, scratch } from '../support/cli.ts';
import { deployment } from '../support/lake.ts';
import { agreedState } from './agreed.ts';
import { deliverCase, eventsOf } from './cases.ts';
import { queryRows } from './read.ts';

const BY_ID = { primaryKey: ['id'] };
const PG = 'shop.public.t';
const HEX = '65a00000000000000000000';
const DOC = '{"big":"..."}';

// biome-ignore format: one line for each case
const RIGHT = [
  ['compressed-binlog', 'shop.t', BY_ID, [{ id: 1, v: 'placed' }, { id: 2, v: 'paid' }], ['order_unknown']],
  ['pg-null-last-commit', PG, BY_ID, [{ id: 1, v: 'new' }]],
  ['arrival-clock-steps-back', 'changes', BY_ID, [{ id: 1, v: 'second' }]],
  ['incremental-flattened', 't', BY_ID, [{ id: 1, v: 'new', added: 'x' }], ['unreadable_position']],
  ['partition-truncate', 'msg', { ...BY_ID, tables: { 'shop.public.msg_*': { name: 'msg' } } }, [{ id: 2 }]],
  ['mysql-truncate-ddl', 'shop.t', BY_ID, [{ id: 2 }]],
  ['null-key-part', PG, { primaryKey: ['id', 'k'] }, [{ id: 1, k: 'x', v: 'untouched' }, { id: 2, k: 'x', v: 'moves' }]],
  ['shifted-keys', PG, BY_ID, [{ id: 2, v: 'a' }, { id: 3, v: 'b' }]],
  ['key-column-filtered', PG, {}, [{ plan: 1, site: 2, v: 'b' }]],
  ['mongo-mixed-id', 'shop.c', {}, [{ _id: 42, v: 'number' }, { _id: '42', v: 'string' }, { _id: `${HEX}1`, v: 'copy' }]],
  ['mongo-flattened-delete', 'c', { primaryKey: ['_id'] }, [{ _id: `${HEX}2`, v: 2 }]],
  ['mongo-null-lookup', 'shop.c', {}, []],
  ['dms-toast', 'public.t', { ...BY_ID, nullMeansUnchanged: ['DOC'] }, [{ id: 1, status: 'paid', doc: DOC }]],
  ['maxwell-minimal', 'shop.t', BY_ID, [{ id: 1, name: 'Ann', state: 1 }]],
];

const codesOf = ({ warnings = [] }) => warnings.map(({ code }) => code);

test.for(RIGHT)(
  '%s gives the right state, to a reader without flags',
  async ([name, table, flags, rows, codes = []]) => {
    const lakemark = deployment({ flags });
    const summary = await deliverCase(lakemark, name);
    expect([summary.quarantined, codesOf(summary)]).toEqual([0, codes]);
    expect(await agreedState(lakemark.lake, table)).toEqual({ rows, doubts: [] });
  },
);

test.for(RIGHT.filter(([name]) => /null-key|shifted|dms-toast|partition/.test(name)))(
  '%s is also right when its flags are set only after the fact, and without soft deletes',
  async ([name, table, flags, rows]) => {
    const lakemark = deployment({ flags: { tables: flags.tables, softDelete: false } });
    await deliverCase(lakemark, name);
    expect(await agreedState(lakemark.lake, table, flags)).toEqual({ rows, doubts: [] });
  },
);

test("a flattened document's delete finds it without primaryKey too", async () => {
  const lakemark = deployment();
  expect(codesOf(await deliverCase(lakemark, 'mongo-flattened-delete'))).toEqual([]);
  expect(await agreedState(lakemark.lake, 'c')).toEqual({ rows: [{ _id: `${HEX}2`, v: 2 }], doubts: [] });
});

test.for([true, false])('a wrong primaryKey is put right later, with softDelete %s', async (softDelete) => {
  const lakemark = deployment({ flags: { primaryKey: ['order_id'], softDelete } });
  await deliverCase(lakemark, 'wrong-key');
  expect(await agreedState(lakemark.lake, 'shop.public.items', { primaryKey: ['order_id', 'line'] })).toEqual({
    rows: [{ order_id: 1, line: 1, sku: 'B' }],
    doubts: [],
  });
});

test('a key that deletes do not carry is named, and not taken from their filler', async () => {
  const lakemark = deployment({ flags: { primaryKey: ['order_id'] } });
  await deliverCase(lakemark, 'wrong-key');
  const { doubts } = await agreedState(lakemark.lake, 'shop.public.items', { primaryKey: ['sku'] });
  expect(doubts).toEqual([expect.stringContaining('replica identity')]);
});

test('a renamed key column keeps its rows, and those under the old name are counted', async () => {
  const lakemark = deployment();
  expect(codesOf(await deliverCase(lakemark, 'key-column-rename'))).toEqual(['key_changed']);
  expect(await agreedState(lakemark.lake, PG)).toEqual({
    rows: [
      { id: 1, v: 'a' },
      { order_id: 2, v: 'B' },
      { id: 3, v: 'c' },
    ],
    doubts: [expect.stringMatching(/order_id took the place of id, which 2 rows still have.*sent again/)],
  });
});

test.for([
  ['mysql-failover', 'shop.t', [{ id: 1, v: 'new' }]],
  [
    'debezium-resnapshot',
    PG,
    [
      { id: 1, v: 'new' },
      { id: 2, v: 'back' },
    ],
  ],
])(
  '%s in one file is warned of by every command, and the command that they name cures it',
  async ([name, table, rows]) => {
    const cwd = scratch();
    const run = (args, input) => cli([...args, '--lake', 'lake', '--set', 'primaryKey=id'], { cwd, input });
    expect((await run(['run', '-'], eventsOf(name).join('\n'))).stderr).toContain('sort before clearly older ones');
    const cureIn = ({ stdout, stderr }) =>
      /Run "lakemark (resync [^"]+) --lake lake --set primaryKey=id"/.exec(stdout + stderr)?.[1];
    const readers = [
      ['status'],
      ['state', table],
      ['query', `FROM ${table}_current`],
      ['sql', table, '--engine', 'spark'],
    ];
    const [cure, ...others] = await Promise.all(readers.map(async (args) => cureIn(await run(args))));
    expect(others).toEqual([cure, cure, cure]);

    const byPublishTime = await run(cure.split(' ').slice(0, -1));
    expect([byPublishTime.code, byPublishTime.stderr]).toEqual([2, expect.stringContaining('add --source-clock')]);
    expect((await run(cure.split(' '))).code).toBe(0);
    const state = await run(['state', table]);
    expect([state.stdout, state.stderr]).toEqual([rows.map((row) => `${JSON.stringify(row)}\n`).join(''), '']);
  },
);

test.for(['iceberg', 'delta'])(
  'events that bring their own uuids are new rows after a reload, in state and in %s',
  async (format) => {
    const lakemark = lakeWith(format, { ...BY_ID, defaultTable: 'p.t' });
    const events = eventsOf('reload-own-uuids');
    await lakemark.tick(events);
    lakemark.flags.epoch = 1;
    await writeTruncate(lakemark.lake, resolveTable(parseFlags(lakemark.flags), 'p.t'), lakemark.clock.time);
    for (const cut of [events, events.slice(0, 2), events.slice(1)]) await lakemark.tick(cut);

    expect((await agreedState(lakemark.lake, 'p.t')).rows).toEqual([{ id: 1 }, { id: 2 }, { id: 3 }]);
    const ids = (rows) => rows.map(({ id, _meta }) => `${_meta.position.slice(0, 2)} ${id ?? 'truncate'}`).sort();
    const expected = ['a0 1', 'a0 2', 'a0 3', 'a1 1', 'a1 2', 'a1 3', 'a1 truncate'];
    expect(ids(await lakemark.tableRows('p.t'))).toEqual(expected);
    expect(ids(await queryRows(lakemark.lake, 'FROM p.t'))).toEqual(expected);
    expect(new Set(await lakemark.tableUuids('p.t')).size).toBe(4);
  },
);
