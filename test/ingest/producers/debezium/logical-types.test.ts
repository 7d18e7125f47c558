import fc from 'fast-check';
import { expect, test } from 'vitest';
import { change, json, raw } from '../read.ts';

const decimal = (scale) => ({ name: 'org.apache.kafka.connect.data.Decimal', parameters: { scale: String(scale) } });
const time = (name) => ({ name: `io.debezium.time.${name}` });
const connect = (name) => ({ name: `org.apache.kafka.connect.data.${name}` });
const SOURCE = { connector: 'mysql', table: 't' };

function typed(field, payload) {
  const image = (name) => ({ field: name, type: 'struct', fields: [{ field: 'v', ...field }] });
  return { schema: { type: 'struct', version: 2, fields: [image('before'), image('after')] }, payload };
}

const created = (field, v) => change(typed(field, { op: 'c', after: { v }, source: SOURCE }));

test.each([
  [decimal(2), 'AeJA', '1234.56'],
  [decimal(2), 'bg==', '1.10'],
  [decimal(3), '/w==', '-0.001'],
  [decimal(0), 'AP//////////', '18446744073709551615'],
  [decimal(-2), 'DA==', '1200'],
  [decimal(-2), 'AA==', '0'],
  [{ name: 'io.debezium.data.VariableScaleDecimal' }, { scale: 1, value: 'hQ==' }, '-12.3'],
  [time('Date'), 20454, '"2026-01-01"'],
  [connect('Date'), -719162, '"0001-01-01"'],
  [time('Time'), 45296007, '"12:34:56.007"'],
  [connect('Time'), 0, '"00:00:00.000"'],
  [time('MicroTime'), -3020399000000, '"-838:59:59.000000"'],
  [time('NanoTime'), 86399999999999, '"23:59:59.999999999"'],
  [time('Timestamp'), 1767225600120, '"2026-01-01T00:00:00.120"'],
  [connect('Timestamp'), -1, '"1969-12-31T23:59:59.999"'],
  [time('MicroTimestamp'), raw('253402300799999999'), '"9999-12-31T23:59:59.999999"'],
  [time('MicroTimestamp'), raw('9223372036825200000'), '"infinity"'],
  [time('MicroTimestamp'), raw('-9223372036832400000'), '"-infinity"'],
  [time('NanoTimestamp'), raw('1767225600000000001'), '"2026-01-01T00:00:00.000000001"'],
  [{ type: 'array', items: time('Date') }, [0, null], '["1970-01-01",null]'],
  [{ type: 'array', items: { fields: [{ field: 'on', ...time('Date') }] } }, [{ on: 1 }], '[{"on":"1970-01-02"}]'],
])('%j turns %j into %s', (field, sent, decoded) => {
  expect(created(field, sent).columns).toBe(`{"v":${decoded}}`);
});

test.each([
  [decimal(2), raw('1.10')],
  [decimal(2), null],
  [decimal(2), 'not base64'],
  [decimal(1e9), 'AQ=='],
  [connect('Decimal'), 'AQ=='],
  [time('Date'), 2147483647],
  [time('Date'), '2026-01-01'],
  [time('ZonedTimestamp'), '2026-01-01T00:00:00Z'],
  [{ name: 'io.debezium.data.Json' }, '{"a": 1}'],
  [{ name: 'com.example.Money' }, 'AQ=='],
])('%j leaves %j as it was sent', (field, v) => {
  expect(created(field, v).columns).toBe(json({ v }));
});

test('without a schema nothing is guessed', () => {
  const after = { price: 'AeJA', day: 20454 };
  expect(change({ op: 'c', after, source: SOURCE }).columns).toBe(json(after));
});

test('a decimal of any size and scale keeps its digits, as text once a Variant cannot hold it', () => {
  fc.assert(
    fc.property(fc.bigInt(-(10n ** 45n), 10n ** 45n), fc.nat(45), (unscaled, scale) => {
      const bytes = Buffer.from(BigInt.asUintN(160, unscaled).toString(16).padStart(40, '0'), 'hex');
      const { columns, repairs } = created(decimal(scale), bytes.toString('base64'));
      const [, quoted, whole, fraction = ''] = /^\{"v":("?)(-?\d+)(?:\.(\d+))?\1\}$/.exec(columns);
      expect([BigInt(whole + fraction), fraction.length]).toEqual([unscaled, scale]);
      const tooWide = Math.max(String(unscaled).replace('-', '').length, scale) > 38;
      expect([quoted, repairs]).toEqual(tooWide ? ['"', ['number_as_text']] : ['', undefined]);
    }),
  );
});

test("the before image, and a key sent without a schema, are decoded by the row's schema", () => {
  const event = typed(decimal(0), { op: 'u', before: { v: 'AQ==' }, after: { v: 'Ag==' }, source: SOURCE });
  expect(change(event, { key: { v: 'Ag==' } })).toMatchObject({
    before: '{"v":1}',
    messageKey: '{"v":2}',
    schemaVersion: 2,
  });
});

test('a flattened row with a schema and no added field is decoded', () => {
  const event = { schema: { type: 'struct', fields: [{ field: 'day', ...time('Date') }] }, payload: { day: 0 } };
  expect(change(event)).toMatchObject({ op: 'c', columns: '{"day":"1970-01-01"}' });
});

test('more schemas than are remembered each still decode their own rows', () => {
  const wide = (scale) => ({ ...decimal(scale), doc: 'x'.repeat(300_000) });
  for (const scale of [1, 2, 3, 4, 5, 6, 7, 8, 1, 8]) {
    expect(created(wide(scale), 'AQ==').columns).toBe(`{"v":0.${'1'.padStart(scale, '0')}}`);
  }
});
