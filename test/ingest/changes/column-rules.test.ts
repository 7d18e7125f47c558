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
  ['holds an excluded value', { excludeColumns: ['email'] }, null],
  ['holds a hashed value', { hashColumns: ['email'] }, sha256('user:a@example.com')],
  ['has nothing to do with the rule', { excludeColumns: ['ssn'] }, 'user:a@example.com'],
])('__key, when the message key %s', async (_, rules, expected) => {
  const event = record({ email: 'a@example.com', ssn: 'secret' }, { key: 'user:a@example.com' });
  const [row] = await rowsFor([event], { ...rules, persistKey: true });
  expect(row.__key && Buffer.from(row.__key, 'base64').toString()).toBe(expected);
});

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
  ['the message key of a delete that does not show it', record(debezium('d', 1, { id: 1 }, null), { key: 'secret' })],
])('an excluded value does not leak through %s', async (_, event) => {
  const flags = { excludeColumns: ['ssn'], persistKey: true, persistExtraMetadata: true, variantTypeEnabled: true };
  const [row] = await rowsFor([event], flags);
  expect(JSON.stringify(row) + atob(row.__key ?? '')).not.toContain('secret');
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
