import { describe, expect, test } from 'vitest';
import { columnsOf, debezium, estuary } from '../../support/events.ts';
import { deployment, record, rowsFor } from '../../support/lake.ts';

const KEYED = { primaryKey: ['id'] };
const flagsOf = (row) => [row.__artie_delete, row.__artie_only_set_delete];
const create = (lsn, row) => debezium('c', lsn, null, row);
const remove = (lsn, row, source) => debezium('d', lsn, row, null, source);

describe('the soft-delete table', () => {
  test.each([
    ['a create', create(1, { id: 1, n: 0 }), { id: 1, n: 0 }, [false, false]],
    ['a delete with values', remove(1, { id: 1, n: 0, s: 'x' }), { id: 1, n: 0, s: 'x' }, [true, false]],
    ['a delete with its key alone', estuary('d', 1, { id: 1 }), { id: 1 }, [true, true]],
    ['a delete with nulls', estuary('d', 1, { id: 1, s: null }), { id: 1 }, [true, true]],
    ["a delete with PostgreSQL's filler", remove(1, { id: 1, n: 0, s: '', b: false }), { id: 1 }, [true, true]],
    [
      "a delete with MySQL's real zero",
      remove(1, { id: 1, n: 0 }, { connector: 'mysql' }),
      { id: 1, n: 0 },
      [true, false],
    ],
  ])('%s', async (_, event, columns, flags) => {
    const [row] = await rowsFor([event], KEYED);
    expect([columnsOf(row), flagsOf(row)]).toEqual([columns, flags]);
  });

  test('a delete of an unknown key keeps what it carries, and the table is warned about once', async () => {
    const lakemark = deployment();
    await lakemark.send([remove(1, { id: 1, s: 'x' }), remove(2, { id: 2 })]);
    await lakemark.send([remove(3, { id: 3 })]);
    const row = (await lakemark.rows()).find(({ id }) => id === 1);
    expect([columnsOf(row), flagsOf(row)]).toEqual([{ id: 1, s: 'x' }, [true, true]]);
    expect(lakemark.logs.filter(({ message }) => message.includes('primaryKey'))).toHaveLength(1);
  });

  test('filler is never taken for a key, when the message key shows that it is filler', async () => {
    const lakemark = deployment({ flags: { primaryKey: ['sku'] } });
    const summary = await lakemark.send([record(remove(1, { id: 2, sku: 0 }), { key: '{"id":2}' })]);
    expect([columnsOf((await lakemark.rows())[0]), summary.warnings[0].code]).toEqual([{ id: 2 }, 'key_missing']);
  });

  test('with softDelete off a delete is its key and _meta alone', async () => {
    const rows = await rowsFor([create(1, { id: 1, s: 'x' }), remove(2, { id: 1, s: 'x' })], {
      ...KEYED,
      softDelete: false,
    });
    expect(Object.keys(rows[1])).toEqual(['id', '_meta', 'flow_published_at']);
    expect(rows[1]._meta.op).toBe('d');
  });
});

describe('a delete with its key alone', () => {
  test('takes the values before it by position, not by arrival, and nothing is collapsed', async () => {
    const events = [
      remove(30, { id: 1 }),
      create(40, { id: 1, s: 'later' }),
      create(20, { id: 1, s: 'last' }),
      create(10, { id: 1, s: 'first' }),
    ];
    const rows = await rowsFor(events, KEYED);
    expect(rows.map((row) => row.s)).toEqual(['last', 'later', 'last', 'first']);
    expect([rows[0]._meta.inherited, flagsOf(rows[0])]).toEqual([true, [true, false]]);
  });

  test('takes nothing from another key, another table, a later change or an earlier batch', async () => {
    const lakemark = deployment({ flags: KEYED });
    await lakemark.send([create(1, { id: 1, s: 'x' })]);
    const elsewhere = debezium('c', 2, null, { id: 1, s: 'x' }, { table: 'other' });
    await lakemark.send([elsewhere, create(3, { id: 2, s: 'x' }), remove(4, { id: 1 }), create(5, { id: 1, s: 'x' })]);
    const row = (await lakemark.rows()).find(({ _meta }) => _meta.op === 'd');
    expect([columnsOf(row), flagsOf(row)]).toEqual([{ id: 1 }, [true, true]]);
  });

  test('takes partial updates merged, but not across an earlier delete', async () => {
    const history = [
      estuary('c', 1, { id: 1, doc: 'long', n: 1 }),
      estuary('u', 2, { id: 1, n: 2 }),
      estuary('d', 3, { id: 1 }),
    ];
    const rows = await rowsFor([...history, estuary('u', 4, { id: 1, n: 3 }), estuary('d', 5, { id: 1 })], KEYED);
    expect([columnsOf(rows[2]), rows[2]._meta.partial]).toEqual([{ id: 1, doc: 'long', n: 2 }, undefined]);
    expect([columnsOf(rows[4]), rows[4]._meta.partial]).toEqual([{ id: 1, n: 3 }, true]);
  });

  test('takes nothing when it repeats a delete, so that output cannot outgrow input', async () => {
    const rows = await rowsFor([create(1, { id: 1, s: 'x' }), remove(2, { id: 1 }), remove(3, { id: 1 })], KEYED);
    expect(rows.map((row) => row.s)).toEqual(['x', 'x', undefined]);
  });

  test('takes hashed values without hashing them again', async () => {
    const rows = await rowsFor([create(1, { id: 1, s: 'x' }), remove(2, { id: 1 })], {
      ...KEYED,
      hashColumns: ['id', 's'],
    });
    expect(columnsOf(rows[1])).toEqual(columnsOf(rows[0]));
  });
});

describe('an update that changes its key', () => {
  test('is a delete of the old key and then a create, each with a stable uuid of its own', async () => {
    const event = debezium('u', 5, { id: 1, s: 'x' }, { id: 2, s: 'x' });
    const [removal, creation] = await rowsFor([event], KEYED);
    expect([removal._meta, creation._meta]).toMatchObject([
      { op: 'd', key: { id: '1' } },
      { op: 'c', key: { id: '2' } },
    ]);
    expect(removal._meta.position < creation._meta.position).toBe(true);
    expect(removal._meta.uuid).not.toBe(creation._meta.uuid);
    expect((await rowsFor([event]))[0]._meta.uuid).toBe(creation._meta.uuid);
  });

  test('is seen when the earlier image holds only the changed part of the key', async () => {
    const rows = await rowsFor([estuary('u', 1, { a: 1, b: 3 }, { before: { b: 2 } })], { primaryKey: ['a', 'b'] });
    expect(rows.map((row) => row._meta.key)).toEqual([
      { a: '1', b: '2' },
      { a: '1', b: '3' },
    ]);
  });

  test('is not seen in a null, nor in another spelling of the same key', async () => {
    const events = [
      estuary('u', 1, { id: 1 }, { before: { id: null } }),
      estuary('u', 2, { id: 1 }, { before: { id: '1' } }),
    ];
    expect((await rowsFor(events, KEYED)).map((row) => row._meta.op)).toEqual(['u', 'u']);
  });

  test('takes unchanged TOAST values from a full earlier image, and is counted', async () => {
    const lakemark = deployment({ flags: KEYED });
    const summary = await lakemark.send([estuary('u', 1, { id: 2 }, { before: { id: 1, doc: 'long' } })]);
    expect(columnsOf((await lakemark.rows())[1])).toEqual({ id: 2, doc: 'long' });
    expect(summary.warnings).toMatchObject([{ code: 'partial_key_change', rows: 1 }]);
  });
});

test('a truncate is a keyless delete', async () => {
  const [row] = await rowsFor([debezium('t', 1)], KEYED);
  expect([columnsOf(row), row._meta.key, row._meta.truncate, row._meta.op]).toEqual([{}, undefined, true, 'd']);
});
