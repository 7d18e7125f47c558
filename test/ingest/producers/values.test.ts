// Values that other tools are known to change, from the event to the line in the log.
import { expect, test } from 'vitest';
import { deployment, record } from '../../support/lake.ts';

async function linesFor(events, flags = {}) {
  const lakemark = deployment({ flags });
  await lakemark.send(events);
  return lakemark.lines();
}

function item(id, attributes = {}) {
  const Keys = { id: { N: id } };
  return { eventName: 'INSERT', tableName: 'items', dynamodb: { Keys, NewImage: { ...Keys, ...attributes } } };
}

const IDS = ['9007199254740993', '9007199254740992'];
const source = { connector: 'postgresql', table: 'orders', lsn: 1 };

test.each([
  ['plain rows', (id) => `{"id":${id}}`, { primaryKey: ['id'] }],
  ['DynamoDB items', item, {}],
])('64-bit ids that a double would merge keep their digits and stay two keys, in %s', async (_, event, flags) => {
  const lines = await linesFor(
    IDS.map((id) => event(id)),
    flags,
  );
  expect(lines.map((line) => line.slice(0, line.indexOf(',')))).toEqual(IDS.map((id) => `{"id":${id}`));
  expect(lines.map((line) => JSON.parse(line)._meta.key)).toEqual(IDS.map((id) => ({ id })));
});

test('money keeps its last digit and its trailing zero', async () => {
  const [line] = await linesFor(['{"amt":12345678901234567890.123456789,"fee":1.10}']);
  expect(line).toContain('{"amt":12345678901234567890.123456789,"fee":1.10,');
});

test('a large DynamoDB float is written as sent, and one too wide for a Variant as text', async () => {
  const wide = '9'.repeat(39);
  const [line] = await linesFor([item('1', { large: { N: '4.5e+60' }, wide: { N: wide } })]);
  expect(line).toContain(`"large":4.5e+60,"wide":"${wide}",`);
  expect(JSON.parse(line)._meta.repairs).toEqual(['number_as_text']);
});

test("Debezium's decimals and dates are decoded with a schema, and untouched without one", async () => {
  const fields = [
    { field: 'price', type: 'bytes', name: 'org.apache.kafka.connect.data.Decimal', parameters: { scale: '2' } },
    { field: 'day', type: 'int32', name: 'io.debezium.time.Date' },
  ];
  const schema = { type: 'struct', fields: [{ field: 'after', type: 'struct', fields }] };
  const payload = { before: null, after: { price: 'AeJA', day: 20454 }, source, op: 'c' };
  const [decoded, untouched] = await linesFor([{ schema, payload }, payload]);
  expect(decoded).toContain('{"price":1234.56,"day":"2026-01-01",');
  expect(untouched).toContain('{"price":"AeJA","day":20454,');
});

test('keys that differ only in case are both kept', async () => {
  const [line] = await linesFor(['{"id":1,"tags":{"Env":"a","env":"b"}}']);
  expect(line).toContain('{"id":1,"tags":{"Env":"a","env":"b"},');
});

test('a delete and its two kinds of tombstone give one row and no warning', async () => {
  const lakemark = deployment();
  const values = [{ before: { id: 1 }, after: null, source, op: 'd' }, '', 'null'];
  const summary = await lakemark.send(values.map((value) => record(value, { key: '{"id":1}' })));
  expect(summary).toMatchObject({ read: 3, written: 1, quarantined: 0, skippedByReason: { tombstone: 2 } });
  expect(await lakemark.rows()).toMatchObject([{ id: 1, __artie_delete: true, _meta: { op: 'd', key: { id: '1' } } }]);
  expect(lakemark.logs.filter(({ level }) => level !== 'info')).toEqual([]);
});

test('with tombstonesAsDeletes, a tombstone follows a flattened row that has a position', async () => {
  const row = { id: 1, __op: 'c', __lsn: 20, __source_ts_ms: 5 };
  const lines = await linesFor(
    [row, ''].map((value) => record(value, { key: '{"id":1}' })),
    { tombstonesAsDeletes: true },
  );
  const [created, deleted] = lines.map((line) => JSON.parse(line)._meta);
  expect([deleted.op, deleted.position > created.position]).toEqual(['d', true]);
});
