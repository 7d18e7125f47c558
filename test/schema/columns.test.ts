import { describe, expect, test } from 'vitest';
import { FORMATS, lakeWith, VARIANT } from '../compaction/lake.ts';
import { record } from '../support/lake.ts';

async function compacted(events, flags = {}, format = 'iceberg') {
  const lake = lakeWith(format, flags);
  await lake.send(events);
  return { lake, report: await lake.compact(), rows: await lake.tableRows(), types: await lake.types() };
}

const column = (values) => values.map((value) => `{"v":${value}}`);

test.each([
  [['"2026-01-01"'], 'string'],
  [['null', 'true'], 'boolean'],
  [['1', '-9223372036854775808'], 'long'],
  [['1', '9223372036854775808'], 'decimal(38,0)'],
  [['10', '19.99'], 'decimal(38,18)'],
  [['1.0'], 'decimal(38,18)'],
  [['12345678901234567890123.123456789'], 'decimal(38,15)'],
  [['0.12345678901234567890123'], 'decimal(38,23)'],
  [['1.5', '0.30000000000000004'], 'double'],
  [['1e300', '7'], 'double'],
  [['"text"', '[1]', '2'], 'json'],
  [['null'], undefined],
])('a column of %j is %s, and holds them all', async (values, type) => {
  const { types, report } = await compacted(column(values));
  expect([types.v, report.rescued]).toEqual([type, 0]);
});

test.each([
  ['1', '"7"', 7n],
  ['1', '7.0', 7n],
  ['1', '1e2', 100n],
  ['1', '""', null],
  ['"a"', '10115', '10115'],
  ['"a"', '{"b":[1.10]}', '{"b":[1.10]}'],
  ['true', '"false"', false],
  ['1.5', '"2.25"', 2.25],
])('after %s, the value %s is converted', async (first, later, v) => {
  const { lake, types } = await compacted(column([first]));
  await lake.tick(column([later]));
  expect((await lake.tableRows())[1]).toMatchObject({ v, _rescued: null });
  expect(await lake.types()).toEqual(types);
});

test.each([
  ['1', '"007"'],
  ['1', '"7 "'],
  ['1', '"SW1A"'],
  ['1', 'true'],
  ['1', '[1]'],
  ['true', '1'],
  ['true', '"TRUE"'],
  ['12345678901234567890123', '0.12345678901234567891'],
  ['1e300', '9007199254740993'],
])('after %s, the value %s is rescued as it was sent', async (first, later) => {
  const { lake } = await compacted(column([first]));
  await lake.send(column([later]));

  expect(await lake.compact()).toMatchObject({ rows: 1, rescued: 1 });
  expect((await lake.tableRows())[1]).toMatchObject({ v: null, _rescued: `{"v":${later}}` });
});

test.each([
  ['string', '{"a":1.10}', '{"a":1.10}', undefined],
  ['long', '"9007199254740993"', 9007199254740993n, '"1.5"'],
  ['boolean', '"false"', false, '2'],
  ['double', '0.1000000000000000000001', 0.1, '"0x10"'],
  ['decimal(5,2)', '"-123.4"', -123.4, '1000'],
  ['decimal(05,02)', '1e2', 100, '0.001'],
  ['decimal(20,2)', '-1.25', -1.25, '"1e999999999"'],
  ['date', '"2024-02-29"', new Date('2024-02-29'), '"2026-02-30"'],
  ['timestamp', '"2026-01-01 01:30:00.5+01:30"', new Date('2026-01-01T00:00:00.5Z'), '1767225600'],
  ['timestamp', '"1969-12-31T23:59:59.25"', new Date('1969-12-31T23:59:59.25Z'), '"infinity"'],
  ['long', '"007"', 7n, '"7x"'],
  ['boolean', '"T"', true, '"yes"'],
  ['date', '"2026-09-01T00:00:00"', new Date('2026-09-01'), '"2026-09-01 10:00:00"'],
  ['date:epoch_days', '20454', new Date('2026-01-01'), '1767225600'],
  ['timestamp:epoch_s', '1767225600.5', new Date('2026-01-01T00:00:00.5Z'), '1767225600000'],
  ['timestamp:epoch_ms', '"1767225600120"', new Date('2026-01-01T00:00:00.12Z'), '1767225600120000'],
  ['timestamp_ntz:epoch_us', '-1000', new Date('1969-12-31T23:59:59.999Z'), '1767225600120000000'],
  ['timestamp:epoch_ns', '1767225600120000000', new Date('2026-01-01T00:00:00.12Z'), '"soon"'],
  ['timestamp:epoch_ms', '"2026-01-01T00:00:00Z"', new Date('2026-01-01'), 'true'],
  ['decimal(12,2):base64', '"AeJA"', 1234.56, '"f/////////8="'],
  ['decimal(12,2):base64', '"/w=="', -0.01, '"AeJ"'],
  ['decimal(12,0):base64', '1234', 1234, '1.5'],
  ['binary', '"AP8="', Uint8Array.of(0, 255), '"not base64"'],
])('columnTypes %s converts %s, and rescues what it cannot', async (type, sent, stored, misfit) => {
  const { rows } = await compacted(column([sent, misfit ?? 'null']), { columnTypes: { V: type } });
  expect(rows[0].v instanceof Uint8Array ? Uint8Array.from(rows[0].v) : rows[0].v).toEqual(stored);
  expect(rows.map(({ _rescued }) => _rescued)).toEqual([null, misfit ? `{"v":${misfit}}` : null]);
});

test('a decimal stays one when a number that looks like a float needs more places', async () => {
  const { lake } = await compacted(column(['0.1']));
  await lake.tick(column(['0.0012345678901234567']));
  expect((await lake.types()).v).toBe('decimal(38,19)');
});

test('what only looks like epoch days or base64 is left as it is', async () => {
  const { types } = await compacted([{ born: 20454, total: 'AeJA' }], { sourceTypes: true });
  expect(types).toMatchObject({ born: 'long', total: 'string' });
});

test('an empty string is null in a column that columnTypes makes a number or a date, and stays in a string', async () => {
  const { rows } = await compacted([{ a: '', b: '', c: '' }], { columnTypes: { a: 'long', b: 'date', c: 'string' } });
  expect(rows).toMatchObject([{ a: null, b: null, c: '', _rescued: null }]);
});

test('names that engines cannot tell apart, or keep for themselves, are rescued', async () => {
  const strays = {
    Name: 2,
    ı: 4,
    '': 5,
    'a\nb': 6,
    '_meta.op': 7,
    _deleted: 8,
    _tmp_metadata_row_index: 0,
    _reſcued: 9,
    ['x'.repeat(256)]: 10,
  };
  const { rows, report } = await compacted([{ name: 1, i: 3, ...strays }, '{"__proto__":11,"a.b c":12}']);

  expect(rows[0]).toMatchObject({ name: 1n, i: 3n, _rescued: JSON.stringify(strays) });
  expect(rows[1]).toMatchObject({ 'a.b c': 12n, _rescued: null });
  expect(report.rescued).toBe(9);
});

test('a table stops at 1,000 columns of its events', async () => {
  const wide = Object.fromEntries(Array.from({ length: 1002 }, (_, at) => [`c${at}`, at]));
  const { rows } = await compacted([wide]);
  expect(rows[0]).toMatchObject({ c999: 999n, _rescued: '{"c1000":1000,"c1001":1001}' });
});

test('_meta has one shape, and odd fields of its source go to extra', async () => {
  const source = { table: 'changes', ts_ms: 'yesterday', lsn: 7 };
  const { rows } = await compacted([`{"id":1,"a":1,"a":2,"_meta":${JSON.stringify({ op: 'u', source })}}`], {
    primaryKey: ['id'],
  });

  expect(rows[0]._meta).toMatchObject({ op: 'u', key: '{"id":"1"}', repairs: ['duplicate_key'], truncate: null });
  expect(rows[0]._meta.source).toMatchObject({ table: 'changes', ts_ms: null, tag: null, snapshot: false });
  expect(JSON.parse(rows[0]._meta.source.extra)).toEqual({ ts_ms: 'yesterday', lsn: 7 });
});

test('a row that is longer than a block of the log, compressed or not, is whole', async () => {
  const long = Array.from({ length: 200_000 }, (_, at) => `é${at}`).join('\n');
  for (const compression of ['gzip', 'none']) {
    const { rows } = await compacted([{ v: 'a' }, { v: long }, { v: 'b' }], { compression });
    expect(rows.map(({ v }) => (v === long ? 'long' : v))).toEqual(['a', 'long', 'b']);
  }
});

describe.each(FORMATS)('%s', (format) => {
  test('a new column is added, and with evolution off it is rescued', async () => {
    const { lake } = await compacted([{ id: 1 }], { tableEvolveSchemaEnabled: false }, format);
    await lake.tick([{ id: 2, late: 'a' }]);
    lake.flags.tableEvolveSchemaEnabled = true;
    await lake.tick([{ id: 3, late: 'b' }]);

    expect((await lake.tableRows()).map(({ late, _rescued }) => [late, _rescued])).toEqual([
      [undefined, null],
      [undefined, '{"late":"a"}'],
      ['b', null],
    ]);
  });

  test('__meta and __key are added by the next compaction even without rows, and outlive their flags', async () => {
    const { lake } = await compacted([{ id: 1 }], {}, format);
    lake.flags = { ...lake.flags, ...VARIANT, persistExtraMetadata: true, persistKey: true };
    await lake.compact();
    expect(await lake.types()).toMatchObject({ __meta: 'variant', __key: 'binary', _rescued: 'json' });

    await lake.tick([record({ id: 2 }, { key: 'k', time: 5 })]);
    lake.flags = { tableFormats: [format] };
    await lake.tick([{ id: 3 }]);
    expect(
      (await lake.tableRows()).map(({ __meta, __key }) => [
        __meta?.__publishTime,
        __key && String.fromCharCode(...__key),
      ]),
    ).toEqual([
      [undefined, undefined],
      [5n, 'k'],
      [undefined, null],
    ]);
  });
});
