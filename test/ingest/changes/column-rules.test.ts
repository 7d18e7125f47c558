import { createHash, createHmac } from 'node:crypto';
import { expect, test } from 'vitest';
import { columnsOf, debezium } from '../../support/events.ts';
import { deployment, record, rowsFor } from '../../support/lake.ts';

const sha256 = (text) => createHash('sha256').update(text).digest('hex');

test("a hash is of the value's text, and null stays null", async () => {
  const [row] = await rowsFor(['{"a":"x\\n","B":1.10,"c":null}'], { hashColumns: ['A', 'b', 'c'] });
  expect(columnsOf(row)).toEqual({ a: sha256('x\n'), B: sha256('1.10'), c: null });
});

test('with a secret it is an HMAC', async () => {
  const lakemark = deployment({ flags: { hashColumns: ['a'] }, hashSecret: 'pepper' });
  await lakemark.send([{ a: 'x' }]);
  expect((await lakemark.rows())[0].a).toBe(createHmac('sha256', 'pepper').update('x').digest('hex'));
});

test('rules reach the earlier image, the key, shadowed columns and source fields that quote data', async () => {
  const row = { id: 7, ssn: 'secret', __key: 'secret', n: 1 };
  const event = debezium('u', 1, row, row, { query: "UPDATE t SET ssn = 'secret'" });
  const [written] = await rowsFor([event], {
    primaryKey: ['id'],
    hashColumns: ['id'],
    excludeColumns: ['SSN', '__key'],
    includeSourceMetadata: true,
  });
  expect(JSON.stringify(written)).not.toContain('secret');
  expect(written._meta).toMatchObject({ key: { id: sha256('7') }, before: { id: sha256('7'), n: 1 } });
});

test('includeColumns keeps what it names, and metadata and static columns', async () => {
  const [row] = await rowsFor([{ a: 1, b: 2 }], { includeColumns: ['A'], staticColumns: { site: 'eu' } });
  expect([columnsOf(row), row.__artie_delete]).toEqual([{ a: 1, site: 'eu' }, false]);
});

test.each([
  ['is the value of a column that is written', '7', { excludeColumns: ['email'] }, '7'],
  ['is JSON of such values', '{"id":7}', { excludeColumns: ['email'] }, '{"id":7}'],
  [
    'has those under a schema',
    '{"schema":{"x":"y"},"payload":{"id":7}}',
    { hashColumns: ['email'] },
    '{"schema":{"x":"y"},"payload":{"id":7}}',
  ],
  [
    'is the value of a hashed column',
    'Ann@x.org',
    { hashColumns: ['email'], excludeColumns: ['z'] },
    sha256('Ann@x.org'),
  ],
  ['holds a hashed value', 'user:Ann@x.org', { hashColumns: ['email'] }, sha256('user:Ann@x.org')],
  ['holds an excluded value', 'user:Ann@x.org', { excludeColumns: ['email'] }, null],
  ['escapes it', '"\\u0041nn@x.org"', { excludeColumns: ['email'] }, null],
  ['encodes it', btoa('Ann@x.org'), { excludeColumns: ['email'] }, null],
  ['has it in another case', 'ann@x.org', { excludeColumns: ['email'] }, null],
  ['may hold an earlier one', 'old@x.org', { excludeColumns: ['email'] }, null],
  ['names a hidden column', '{"ssn":7}', { excludeColumns: ['ssn'] }, null],
])('__key, when the message key %s', async (_, key, rules, expected) => {
  const [row] = await rowsFor([record({ id: 7, email: 'Ann@x.org' }, { key })], { ...rules, persistKey: true });
  expect(row.__key && Buffer.from(row.__key, 'base64').toString()).toBe(expected);
});

const cloudEvent = (attributes) => ({ specversion: '1.0', id: '1', source: 's', type: 't', ...attributes });

test.each([
  [
    "DMS's earlier value of a column that is now null",
    { data: { id: 1, BI_ssn: 'secret' }, metadata: { 'record-type': 'data', operation: 'update' } },
  ],
  [
    "a CloudEvent's partition key",
    { specversion: '1.0', id: '1', source: 's', type: 't', partitionkey: 'secret', data: { ssn: 'secret' } },
  ],
  ['a list that was added to an envelope', { ...debezium('c', 1, null, { id: 1 }), history: [[{ ssn: 'secret' }]] }],
  [
    "a field from Maxwell's filter script",
    { database: 'd', table: 't', type: 'insert', ts: 1, xid: 1, data: { id: 1 }, ssn: 'secret' },
  ],
  ["a CloudEvent's subject", cloudEvent({ subject: 'users/secret', data: { id: 1 } })],
  ['an attribute that holds it in another case', cloudEvent({ who: 'A%20SECRET', data: { ssn: 'a secret' } })],
  ["Oracle's undo_sql", debezium('c', 1, null, { id: 1 }, { undo_sql: "delete from t where ssn = 'secret'" })],
  ['a source field that nobody knows', debezium('c', 1, null, { id: 1 }, { note: 'secret', more: ['secret'] })],
  ['JSON text in an envelope', { ...debezium('c', 1, null, { id: 1 }), raw: '{"ssn":"secret"}' }],
  ['JSON text in a column that is named like metadata', { id: 1, _meta: '{"before":{"ssn":"secret"}}' }],
  ["Estuary's flow_document", { id: 1, flow_document: { ssn: 'secret', _meta: { before: { ssn: 'secret' } } } }],
  ["Estuary's column for a part of it", { id: 1, 'ssn/last4': 'secret' }],
  ['flow_document as text', { id: 1, FLOW_DOCUMENT: '{"id":1,"ssn":"secret"}' }],
  ['flow_document as text which is cut short', { id: 1, flow_document: '{"id":1,"ssn":"secret"' }],
  ['the message key of a delete that does not show it', record(debezium('d', 1, { id: 1 }, null), { key: 'secret' })],
])('an excluded value does not leak through %s', async (_, event) => {
  const flags = { excludeColumns: ['ssn'], persistKey: true, persistExtraMetadata: true, variantTypeEnabled: true };
  const [row] = await rowsFor([event], flags);
  expect(JSON.stringify(row) + atob(row.__key ?? '')).not.toMatch(/secret/i);
});

test('what is known to be safe stays beside a hidden column', async () => {
  const event = cloudEvent({
    subject: '7',
    tenant: 'acme',
    data: {
      ...debezium('c', 1, null, { id: 7, ssn: 'secret', flow_document: { id: 7, ssn: 'x' } }, { n: 5 }),
      app: 'web',
    },
  });
  const [row] = await rowsFor([event], {
    excludeColumns: ['ssn'],
    persistExtraMetadata: true,
    variantTypeEnabled: true,
  });
  expect(row).toMatchObject({
    _meta: { source: { connector: 'postgresql', lsn: 1, n: 5 }, shadowed: { app: 'web' } },
    __meta: { __properties: { subject: '7', tenant: 'acme', type: 't' } },
  });
  expect(row.flow_document).toEqual({ id: 7 });
});

test.each([
  ['an object', '{"Phone":"1","fee":1.10}', '{"fee":1.10}'],
  ['each element of an array', '[{"phone":"1"},[{"phone":2,"a":3}],4]', '[{},[{"a":3}],4]'],
  ['JSON text', String.raw`"{\"phone\": \"1\", \"a\": 1.10}"`, String.raw`"{\"a\":1.10}"`],
  ['JSON text without it, which keeps its bytes', String.raw`"{ \"a\": 1 }"`, String.raw`"{ \"a\": 1 }"`],
  ['text that is no JSON', '"none"', '"none"'],
  ['a deeper path, to hash', '{"home":{"city":"Oslo"}}', `{"home":{"city":"${sha256('Oslo')}"}}`],
  ['a name with a dot', '{"home.city":"Oslo"}', `{"home.city":"${sha256('Oslo')}"}`],
])('a path reaches into %s', async (_, sent, written) => {
  const lakemark = deployment({ flags: { excludeColumns: ['prefs.phone'], hashColumns: ['Prefs.home.city'] } });
  await lakemark.send([`{"_meta":{"op":"u","source":{},"before":{"prefs":${sent}}},"prefs":${sent},"phone":1}`]);
  const [line] = await lakemark.lines();
  expect(line).toContain(`{"prefs":${written},"phone":1,`);
  expect(line).toContain(`"before":{"prefs":${written}}`);
});

test('a rename uncovers nothing, whichever name the rule has', async () => {
  const renameColumns = { ssn: 'tax_id', card: 'pan', prefs: 'options' };
  const row = { ssn: 'secret', card: 'secret', prefs: { phone: 'secret' } };
  const rows = await rowsFor(
    [
      { ...row, flow_document: row },
      { ...row, tax_id: 'secret' },
    ],
    {
      renameColumns,
      excludeColumns: ['ssn', 'pan', 'prefs.phone'],
    },
  );
  expect(rows.map(columnsOf)).toEqual([{ options: {}, flow_document: { prefs: {} } }, { options: {} }]);
});

test('an event whose own key is excluded is quarantined, since its row could never be deleted', async () => {
  const lakemark = deployment({ flags: { excludeColumns: ['id'] } });
  await lakemark.send([record(debezium('c', 1, null, { id: 1 }), { key: '{"id":1}' })]);
  expect(await lakemark.quarantine()).toMatchObject([
    { code: 'excluded_key', reason: expect.stringContaining('hashColumns') },
  ]);
});

test('a rule that names only the end of its table is warned about, and one that names it whole is not', async () => {
  const warnings = async (pattern) => {
    const lakemark = deployment({ flags: { tables: { [pattern]: { excludeColumns: ['ssn'] } } } });
    return (await lakemark.send([debezium('c', 1, null, { ssn: 1 })])).warnings;
  };
  expect(await warnings('public.orders')).toMatchObject([{ table: 'shop.public.orders', code: 'rule_not_applied' }]);
  expect([await warnings('*.public.orders'), await warnings('users')]).toEqual([undefined, undefined]);
});

test('a rule that matches nothing is warned about once', async () => {
  const lakemark = deployment({ flags: { excludeColumns: ['emial', 'ssn'] } });
  for (const _ of [1, 2]) await lakemark.send([{ email: 'a', ssn: 'b' }]);
  expect(lakemark.logs.filter(({ level }) => level === 'warn')).toMatchObject([{ column: 'emial' }]);
});
