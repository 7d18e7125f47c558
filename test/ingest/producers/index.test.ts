import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { readTombstone } from '../../../shared/ingest/producers/index.ts';
import { JsonObject } from '../../../shared/json/object.ts';
import { scan } from '../../../shared/json/scan.ts';
import { PRODUCERS, sample } from './producers.ts';
import { change, json, messageWith, read, shown } from './read.ts';

const FORMATS = [...new Set(PRODUCERS.map(({ format }) => format))];

function expectPlain(row, options) {
  const [only, ...rest] = read(row, options);
  expect([only.op, only.columns.text, rest]).toEqual(['c', json(row), []]);
  expect(only.source).toBe(JsonObject.EMPTY);
}

describe('an ordinary row', () => {
  test.each([
    {},
    { id: 1, op: 'd' },
    { op: 'c' },
    { op: 'd', ts_ms: 5 },
    { id: 1, ts_ms: 5 },
    { ts_ms: 'soon' },
    { op: 'u', before: 1, after: 2 },
    { id: 1, op: 'u', before: { n: 1 }, after: { n: 2 } },
    { op: 'u', before: { n: 1 }, after: { n: 2 }, source: 'web' },
    { id: 1, op: 'u', before: { n: 1 }, after: { n: 2 }, source: { app: 'web' } },
    { id: 1, op: 'sync', source: { connector: 'crm' } },
    { id: 1, after: 'lunch', source: { connector: 'crm' } },
    { payload: { id: 1 } },
    { payload: null },
    { id: 1, payload: { op: 'c', after: { id: 2 } } },
    { schema: 'v2', payload: { id: 1 } },
    { schema: { name: 'order' }, payload: { id: 1 } },
    { id: 1, status: 'END', ts_ms: 5 },
    { id: 1, ddl: 'DROP TABLE t', source: { app: 'web' } },
    { id: 1, __op: 'merge' },
    { id: 1, __deleted: '2026-01-01' },
    { type: 'insert', data: { id: 1 } },
    { id: 1, database: 'shop', table: 't', type: 'insert', ts: 5, data: { id: 1 } },
    { database: 'shop', table: 't', type: 'vacuum', ts: 5 },
    { database: 'shop', table: 't', type: 'insert', ts: 5 },
    { database: 'shop', type: 'INSERT', data: [{ id: 1 }] },
    { data: { id: 1 }, metadata: { operation: 'insert' } },
    { data: { id: 1 }, metadata: { operation: 'insert', 'record-type': 'invoice' } },
    { eventName: 'INSERT', dynamodb: { region: 'eu' } },
    { id: 1, _meta: 'note' },
    { id: 1, _meta: { op: 'import', uuid: 'mine' } },
  ])('%j stays an ordinary row', (row) => expectPlain(row));

  test('is keyed by a message key that names its columns, and by no other', () => {
    const row = { id: 1, region: 'eu' };
    expect(change(row, { key: { region: 'eu', id: 1 } }).keyColumns).toEqual(['region', 'id']);
    expect(change(row, { key: Buffer.from('{"id":1}') }).keyColumns).toEqual(['id']);
    for (const key of ['1', '{}', '[1]', '{"id":', { id: 1, shard: 2 }, Buffer.alloc(0)]) {
      expect(change(row, { key }).keyColumns).toBeUndefined();
    }
  });

  test('from CSV is never taken for an envelope', () => expectPlain({ id: '1', __op: 'd' }, { csv: {} }));
});

describe.each(PRODUCERS.filter(({ format }) => format !== 'plain'))('an event from $name', (producer) => {
  test.each(['c', 'u', 'd'])('gives its row for op %s, with inputFormat unset or its own', (op) => {
    const { event, key } = sample(producer, op);
    const columns = json({ [producer.idColumn ?? 'id']: '7', name: 'new' });
    expect(change(event, { key })).toMatchObject({ op, columns });
    expect(change(event, { key, inputFormat: producer.format })).toEqual(change(event, { key }));
  });

  test('is a row as it stands under inputFormat plain', () => {
    expectPlain(sample(producer).event, { inputFormat: 'plain' });
  });

  test('is refused under any other inputFormat, by a message that says what it looks like', () => {
    for (const inputFormat of FORMATS.filter((name) => name !== 'plain' && name !== producer.format)) {
      expect(read(sample(producer).event, { inputFormat })).toMatchObject({
        code: 'wrong_format',
        message: expect.stringMatching(new RegExp(`is ${inputFormat}, but this looks like .*${producer.format}`, 'i')),
      });
    }
  });
});

test('a plain row is refused when a producer is named', () => {
  expect(read({ id: 1 }, { inputFormat: 'dms' }).message).toContain('looks like a plain row');
});

describe('a tombstone', () => {
  const decimal = { field: 'id', name: 'org.apache.kafka.connect.data.Decimal', parameters: { scale: '0' } };

  test.each([{ id: 1 }, { schema: { type: 'struct', fields: [decimal] }, payload: { id: 'AQ==' } }])(
    'with the key %j deletes row 1',
    (key) => {
      const deleted = shown(readTombstone(messageWith({ key })));
      expect(deleted).toMatchObject({ op: 'd', columns: '{"id":1}', keyColumns: ['id'] });
    },
  );

  test.each([undefined, '1', '{}', '[1]', { schema: null, payload: null }, { schema: { type: 'int32' }, payload: 1 }])(
    'with the key %j names no columns',
    (key) => expect(readTombstone(messageWith({ key }))).toBeUndefined(),
  );
});

describe('a damaged event', () => {
  const SECRET = 'private-value';
  const odd = fc.oneof(
    fc.constantFrom(
      null,
      true,
      -1,
      1.5,
      1e300,
      '',
      SECRET,
      '{',
      '{"$date":{}}',
      [],
      [null],
      [[]],
      {},
      { [SECRET]: {} },
    ),
    fc.jsonValue({ maxDepth: 2 }),
  );

  /** Every member of an event at any depth, as its holder and its name. */
  function membersOf(value) {
    if (value === null || typeof value !== 'object') return [];
    return Object.keys(value).flatMap((name) => [[value, name], ...membersOf(value[name])]);
  }

  test.each(PRODUCERS)(
    'from $name never throws, gives only valid JSON and is refused without being quoted',
    (producer) => {
      const damage = fc.array(fc.tuple(fc.nat(), fc.option(odd, { nil: undefined })), { minLength: 1, maxLength: 3 });
      fc.assert(
        fc.property(fc.constantFrom('c', 'u', 'd'), damage, (op, edits) => {
          const { event, key } = structuredClone(sample(producer, op));
          for (const [at, value] of edits) {
            const members = [...membersOf(event), ...membersOf(key)];
            const [holder, name] = members[at % members.length];
            holder[name] = structuredClone(value);
          }
          const reading = read(event, { key });
          if (!Array.isArray(reading)) return void expect(JSON.stringify(reading)).not.toContain(SECRET);
          expect(reading.length).toBeGreaterThan(0);
          for (const object of reading.flatMap(Object.values).filter((value) => value instanceof JsonObject)) {
            expect(scan(object.text)).toMatchObject({ ok: true, text: object.text, repairs: [] });
          }
          for (const { position = '' } of reading) expect(position).toMatch(/^[a-z0-9]*$/);
        }),
        { numRuns: 200 },
      );
    },
  );
});
