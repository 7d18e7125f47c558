// What changes mean, case by case. Most are faults that users of other tools have reported.
import { describe, expect, test } from 'vitest';
import { deployment, PUBLISHED, record } from '../support/lake.ts';
import { foldOf, queryRows, stateLines } from './read.ts';

const KEYED = { primaryKey: ['id'] };
const TABLE = 'public.t';
const PLACEHOLDER = '__debezium_unavailable_value';

function change(op, lsn, row = null, { before = null, ...source } = {}) {
  return {
    op,
    before: op === 'd' ? row : before,
    after: op === 'd' ? null : row,
    source: {
      connector: 'postgresql',
      schema: 'public',
      table: 't',
      ts_ms: 1000,
      lsn,
      snapshot: String(op === 'r'),
      ...source,
    },
  };
}

/** Each argument is a batch. */
async function deliver(flags, ...batches) {
  const lakemark = deployment({ flags });
  for (const batch of batches) await lakemark.send([batch].flat());
  return lakemark;
}

async function folded({ lake }, flags = {}, table = TABLE) {
  return (await stateLines(lake, table, flags)).map((line) => JSON.parse(line));
}

/** The rows of the fold, once DuckDB's view is seen to have the same. */
async function state(lakemark, flags = {}) {
  const rows = await folded(lakemark, flags);
  const viewed = await queryRows(
    lakemark.lake,
    `SELECT * EXCLUDE (_meta, flow_published_at) FROM ${TABLE}_with_deleted`,
    flags,
  );
  const known = (row) =>
    JSON.stringify(
      Object.entries(row)
        .filter(([, value]) => value !== null)
        .sort(),
    );
  expect(viewed.map(known).sort()).toEqual(rows.map(known).sort());
  return rows;
}

const live = (row) => ({ ...row, __artie_delete: false });
const deleted = (row) => ({ ...row, __artie_delete: true });
const orders = (items) =>
  items.length < 2
    ? [items]
    : items.flatMap((item, at) => orders(items.toSpliced(at, 1)).map((rest) => [item, ...rest]));

async function expectInEveryOrder(events, expected) {
  for (const order of orders(events)) expect(await folded(await deliver(KEYED, ...order))).toEqual(expected);
  expect(await state(await deliver(KEYED, events.toReversed()))).toEqual(expected);
}

describe('order', () => {
  test('an older write that arrives after a delete does not bring the row back', () =>
    expectInEveryOrder(
      [change('c', 10, { id: 1, v: 'a' }), change('d', 30, { id: 1 }), change('u', 20, { id: 1, v: 'b' })],
      [deleted({ id: 1, v: 'b' })],
    ));

  test('changes in one millisecond follow their positions, 9 before 10', () =>
    expectInEveryOrder(
      [change('c', 9, { id: 1, n: 1 }), change('u', 10, { id: 1, n: 2 }), change('u', 11, { id: 1, n: 3 })],
      [live({ id: 1, n: 3 })],
    ));

  test('a new binlog file follows the last offset of the old one', () => {
    const at = (file, pos, n) => change('u', undefined, { id: 1, n }, { connector: 'mysql', file, pos });
    return expectInEveryOrder([at('bin.999999', 5000, 1), at('bin.1000000', 4, 2)], [live({ id: 1, n: 2 })]);
  });

  test('rows without a position follow the lines of their file', async () => {
    const lines = Array.from({ length: 11 }, (_, n) => `{"id":1,"n":${n}}`).join('\n');
    expect(await state(await deliver({ ...KEYED, defaultTable: TABLE }, lines))).toEqual([live({ id: 1, n: 10 })]);
  });

  test('a snapshot row with a later clock loses to a streamed change, and says that it is one', async () => {
    const events = [change('u', 50, { id: 1, v: 'new' }), change('r', 40, { id: 1, v: 'old' }, { ts_ms: 9999 })];
    await expectInEveryOrder(events, [live({ id: 1, v: 'new' })]);
    expect((await (await deliver(KEYED, events)).rows()).map((row) => row._meta.source.snapshot)).toEqual([
      false,
      true,
    ]);
  });

  test('versions from two days are two rows of the log and one of the state', async () => {
    const tuesday = record(change('u', 2, { id: 1, v: 'b' }), { time: PUBLISHED + 86_400_000 });
    const lakemark = await deliver(KEYED, change('c', 1, { id: 1, v: 'a' }), tuesday);
    expect(new Set((await lakemark.keys('log/')).map((key) => key.split('/')[2])).size).toBe(2);
    expect(await lakemark.rows()).toHaveLength(2);
    expect(await state(lakemark)).toEqual([live({ id: 1, v: 'b' })]);
  });

  test('two versions in one batch are one row of the state', async () => {
    const lakemark = await deliver(KEYED, [change('c', 1, { id: 1, v: 'a' }), change('u', 2, { id: 1, v: 'b' })]);
    expect(await state(lakemark)).toEqual([live({ id: 1, v: 'b' })]);
  });

  test('a later epoch beats any position of an earlier one', async () => {
    const lakemark = await deliver({ ...KEYED, epoch: 9 }, change('u', 900, { id: 1, v: 'old' }));
    lakemark.flags = { ...KEYED, epoch: 10 };
    await lakemark.send([change('r', 1, { id: 1, v: 'new' })]);
    expect(await state(lakemark)).toEqual([live({ id: 1, v: 'new' })]);
  });

  test("DMS's control records are skipped, and its rows applied", async () => {
    const dms = (operation, data, type = 'data') => ({
      data,
      metadata: { 'record-type': type, operation, 'schema-name': 'public', 'table-name': 't' },
    });
    const control = dms('add-column', undefined, 'control');
    const lakemark = await deliver(KEYED, [
      dms('load', { id: 1 }),
      control,
      dms('update', { id: 1, v: 2 }),
      dms('delete', { id: 1 }),
    ]);
    expect(lakemark.summary()).toMatchObject({ written: 3, skipped: 1, quarantined: 0 });
    expect(await state(lakemark)).toEqual([deleted({ id: 1, v: 2 })]);
  });
});

describe('partial rows', () => {
  test.for([[PLACEHOLDER], [Buffer.from(PLACEHOLDER).toString('base64')], [[PLACEHOLDER]]])(
    'the placeholder %j keeps the earlier value, until a real null comes',
    async ([doc]) => {
      const lakemark = await deliver(
        KEYED,
        change('u', 2, { id: 1, n: 2, doc }),
        change('c', 1, { id: 1, n: 1, doc: 'long' }),
      );
      expect((await lakemark.rows()).filter((row) => row._meta.partial)).toHaveLength(1);
      expect(await folded(lakemark)).toEqual([live({ id: 1, n: 2, doc: 'long' })]);
      await lakemark.send([change('u', 3, { id: 1, n: PLACEHOLDER, doc: null })]);
      expect(await state(lakemark)).toEqual([live({ id: 1, n: 2, doc: null })]);
    },
  );

  test.for(['d', 't'])('a partial row merges with nothing from before a "%s"', (op) =>
    expectInEveryOrder(
      [
        change('c', 1, { id: 1, doc: 'long' }),
        change(op, 2, op === 'd' ? { id: 1 } : null),
        change('u', 3, { id: 1, n: 3, doc: PLACEHOLDER }),
      ],
      [live({ id: 1, n: 3 })],
    ),
  );

  test('a full row drops the columns that it lacks', () =>
    expectInEveryOrder([change('c', 1, { id: 1, a: 1 }), change('u', 2, { id: 1, b: 2 })], [live({ id: 1, b: 2 })]));
});

describe('deletes', () => {
  test('a delete with only its key removes the row, and differs from a row of nulls', async () => {
    const lakemark = await deliver(KEYED, change('c', 1, { id: 1, made: '2026-01-01' }), change('d', 2, { id: 1 }));
    await lakemark.send([change('c', 3, { id: 2, made: null })]);
    expect(await state(lakemark)).toEqual([deleted({ id: 1, made: '2026-01-01' }), live({ id: 2, made: null })]);
  });

  test('a deleted row shows its last values, not older ones that its delete inherited', async () => {
    const lakemark = await deliver(
      KEYED,
      [change('c', 1, { id: 1, v: 'a' }), change('d', 3, { id: 1 })],
      change('u', 2, { id: 1, v: 'b' }),
    );
    expect((await lakemark.rows()).find((row) => row._meta.inherited).v).toBe('a');
    expect(await state(lakemark)).toEqual([deleted({ id: 1, v: 'b' })]);
  });

  test('a delete of a row that was never seen shows the values that it carries', () =>
    expectInEveryOrder([change('d', 1, { id: 1, v: 'gone' })], [deleted({ id: 1, v: 'gone' })]));

  test('a delete without the key is reported, and removes nothing', async () => {
    const lakemark = await deliver({}, [change('c', 1, { id: 1, v: 'a' }), change('d', 2, { id: 1, v: null })]);
    const flags = { primaryKey: ['id', 'v'] };
    expect((await foldOf(lakemark.lake, TABLE, flags)).fold.keyless).toMatchObject({ deletes: 1, others: 0 });
    expect(await state(lakemark, flags)).toEqual([live({ id: 1, v: 'a' })]);
  });
});

describe('keys', () => {
  const moving = [change('c', 1, { id: 1, v: 'a' }), change('u', 2, { id: 2, v: 'a' }, { before: { id: 1 } })];
  const moved = [deleted({ id: 1, v: 'a' }), live({ id: 2, v: 'a' })];

  test('a change of key is a delete and a create with ids of their own, and leaves no ghost', async () => {
    const rows = await (await deliver(KEYED, moving[1])).rows();
    expect(rows.map(({ id, _meta }) => [_meta.op, id])).toEqual([
      ['d', 1],
      ['c', 2],
    ]);
    expect(rows[0]._meta.uuid).not.toBe(rows[1]._meta.uuid);
    await expectInEveryOrder(moving, moved);
  });

  test('a key that is given only later, in another case, still shows the change', async () => {
    expect(await state(await deliver({}, moving), { primaryKey: ['ID'] })).toEqual(moved);
  });

  test.for([KEYED, {}])(
    'a partial change of key keeps what its earlier image holds, written with %j',
    async (flags) => {
      const update = change('u', 2, { id: 2, doc: PLACEHOLDER }, { before: { id: 1, doc: 'long' } });
      expect(await state(await deliver(flags, change('c', 1, update.before), update), KEYED)).toEqual([
        deleted({ id: 1, doc: 'long' }),
        live({ id: 2, doc: 'long' }),
      ]);
    },
  );

  test('the filler in a delete that was written without a key replaces no value', async () => {
    const lakemark = await deliver({}, change('c', 1, { id: 1, n: 5, s: 'x' }), change('d', 2, { id: 1, n: 0, s: '' }));
    expect(await state(lakemark, KEYED)).toEqual([deleted({ id: 1, n: 5, s: 'x' })]);
  });

  test('the key of newer rows also keys those from before it was set', async () => {
    const lakemark = await deliver({}, change('c', 1, { id: 1, v: 'a' }));
    lakemark.flags = KEYED;
    await lakemark.send([change('d', 2, { id: 1 })]);
    expect(await state(lakemark)).toEqual([deleted({ id: 1, v: 'a' })]);
  });

  test('1 and "1" are one key; null, "null" and parts that split differently are not', async () => {
    const keys = [
      [1, 'x'],
      ['1', 'x'],
      ['a', null],
      ['a', 'null'],
      ['a b', 'c'],
      ['a', 'b c'],
    ];
    const lakemark = await deliver(
      { primaryKey: ['a', 'b'] },
      keys.map(([a, b], at) => change('c', at, { a, b, at })),
    );
    expect((await state(lakemark)).map(({ at }) => at).sort()).toEqual([1, 2, 3, 4, 5]);
  });
});

describe('truncates', () => {
  test('a truncate removes snapshot rows, whenever they arrive, and spares later changes', () =>
    expectInEveryOrder(
      [change('r', 99, { id: 1 }), change('t', 5), change('c', 6, { id: 2 })],
      [deleted({ id: 1 }), live({ id: 2 })],
    ));

  test('with the tag in the key, a truncate empties its own shard, and one without a tag empties all', async () => {
    const [a, b] = [{ tag: 'a' }, { tag: 'b' }];
    const events = [
      change('c', 1, { id: 1, v: 'a' }, a),
      change('c', 1, { id: 1, v: 'b' }, b),
      change('t', 5, null, a),
    ];
    const lakemark = await deliver({ primaryKey: ['id', '_meta.source.tag'] }, events);
    expect(await state(lakemark)).toEqual([deleted({ id: 1, v: 'a' }), live({ id: 1, v: 'b' })]);
    await lakemark.send([change('t', 6)]);
    expect(await state(lakemark)).toEqual([deleted({ id: 1, v: 'a' }), deleted({ id: 1, v: 'b' })]);
  });
});
