import { expect, test } from 'vitest';
import { parseFlags } from '../../shared/flags/parse.ts';
import { idleRules } from '../../shared/operations/status/idle-rules.ts';
import { tableStatus } from '../../shared/operations/status/tables.ts';
import { openLog } from '../../shared/state/table-log.ts';
import { deployment } from '../support/lake.ts';

const TABLES = [
  { name: 'public.users', sourceNames: [], columns: ['id', 'Email', 'sku'] },
  { name: 'orders', sourceNames: ['shard_*.orders'], columns: ['id', 'total'] },
].map((table) => ({ ...table, flags: parseFlags({ renameColumns: { amount: 'total' } }) }));

test.for([
  [{ hashColumns: ['emial'] }, 'hashColumns names "emial", which no row has. Did you mean "Email"?'],
  [{ excludeColumns: ['e_mail'] }, 'excludeColumns names "e_mail", and a column like it is being written'],
  [{ tables: { orders: { primaryKey: ['email'] } } }, 'tables.orders.primaryKey names "email"'],
  [{ renameColumns: { emial: 'mail' } }, 'renameColumns names "emial", which no row has'],
  [{ tables: { orders: { renamedFrom: ['public.user'] } } }, 'renamedFrom names "public.user", which is no table'],
  [{ tables: { users: { epoch: 1 } } }, '"users" matches no table. Did you mean "public.users"?'],
  [{ tables: { 'shop.main.users': { epoch: 1 } } }, 'matches no table. Did you mean "public.users"?'],
  [{ tables: { '*.user': { epoch: 1 } } }, 'matches no table. Did you mean "public.users"?'],
  [{ tables: { clients: { hashColumns: ['email'] } } }, 'stored in the clear in public.users.'],
  [{ tables: { clients: { includeColumns: ['email'] } } }, 'stored in the clear in public.users.'],
])('the flags %j are reported', ([flags, sentence]) => {
  expect(idleRules(parseFlags(flags), TABLES).doubts.map(({ text }) => text)).toEqual([
    expect.stringContaining(sentence),
  ]);
});

test('rules that match, exclusions that work and rules for a renamed table are not reported', () => {
  const tables = {
    'public.*': { hashColumns: ['email', 'sku.vendor'] },
    'shard_*.orders': { name: 'orders', columnTypes: { amount: 'double' } },
    audit: { skip: true },
  };
  const flags = { primaryKey: ['id', '_meta.source.tag'], excludeColumns: ['ssn', 'password'], tables };
  expect(idleRules(parseFlags(flags), TABLES)).toEqual({ doubts: [], waiting: [] });
});

test('a rule for a table that is yet to come is listed, and not warned of', () => {
  const tables = { 'public.invoices': { primaryKey: ['number'], excludeColumns: ['iban'] } };
  expect(idleRules(parseFlags({ tables }), TABLES)).toEqual({ doubts: [], waiting: ['public.invoices'] });
});

test('a rule that may match a source of a renamed table is not said to match nothing', () => {
  const tables = { 'shard_*.orders': { name: 'orders' }, 'shard_7.*': { epoch: 1 }, 'crm.*': { epoch: 1 } };
  expect(idleRules(parseFlags({ tables }), TABLES).waiting).toEqual(['crm.*']);
});

test('the rows of a large table are estimated from its newest objects, and said to be', async () => {
  const lakemark = deployment({ flags: { defaultTable: 't', compression: 'none' } });
  for (let batch = 0; batch < 4; batch++) await lakemark.send([{ id: 1 }, { id: 2 }]);
  const log = await openLog(lakemark.lake, parseFlags(), 't');
  expect((await tableStatus(log, [], { bytes: 1, objects: 9 })).status).toMatchObject({
    rows: 8,
    objects: 4,
    sampled: true,
  });
  expect((await tableStatus(log, [])).status).toMatchObject({ rows: 8, sampled: false });
});
