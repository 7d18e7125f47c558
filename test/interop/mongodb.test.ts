import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { FolderStore } from '../../shared/store/folder.ts';
import { deployment } from '../support/lake.ts';
import { asDouble, expectSameCells, parseExactly } from './debezium/cells.ts';
import { asStored, readCurrentTables } from './debezium/current.ts';
import { deliverShuffled } from './debezium/delivery.ts';
import { capture } from './debezium/engine.ts';
import { changesIn, countOps, groupsOf } from './debezium/events.ts';
import { queryOf, stateOf, statusOf } from './debezium/readers.ts';
import { startMongodb } from './mongodb/database.ts';

const COLLECTIONS = ['accounts', 'readings', 'carts', 'orders', 'ledger'];
const STATE = { key: ['_id'], forms: { score: asDouble } };

/** A view's column that holds values of several kinds is text. */
const fromText = (cell) => (typeof cell === 'string' && /^(?:\{.*\}|[\d.]+)$/.test(cell) ? parseExactly(cell) : cell);
const MIXED = { accounts: { _id: fromText }, readings: { value: fromText } };

const folder = mkdtempSync(join(tmpdir(), 'lakemark-debezium-'));
const lake = new FolderStore(join(folder, 'lake'));
const lakemark = deployment({ lake });
let mongodb = null;
let changes = [];

beforeAll(async () => {
  mongodb = await startMongodb();
  const records = await capture(mongodb, folder, async () => {
    await Promise.all([mongodb.transact(400, 1), mongodb.largeTransaction()]);
    await Promise.all([mongodb.transact(400, 2), mongodb.emptyCarts()]);
  });
  changes = changesIn(records);
  await deliverShuffled(lakemark, records);
});

afterAll(async () => {
  await mongodb?.stop();
  rmSync(folder, { recursive: true });
});

test('the workload gives a snapshot, 10,000 changes, and updates whose document was deleted before the lookup', () => {
  const ops = countOps(changes);
  console.log('Debezium sent', ops);
  expect(ops.c + ops.u + ops.d).toBeGreaterThanOrEqual(10_000);
  expect(Math.min(ops.r, ops.c, ops.u, ops.d)).toBeGreaterThan(500);

  const withoutDocument = changes.filter(({ op, after }) => op === 'u' && after === null);
  for (const field of ['"lines.count"', '"views"']) {
    const updates = withoutDocument.filter(({ updateDescription }) =>
      updateDescription?.updatedFields?.includes(field),
    );
    expect(updates.length, field).toBeGreaterThan(10);
  }
});

test('the workload gives a large transaction, and many that change one document several times', () => {
  const inTransactions = changes.filter(({ source }) => source.lsid);
  const transactionOf = ({ source }) => [source.lsid, source.txnNumber];
  expect(groupsOf(inTransactions, transactionOf).filter(({ length }) => length > 2000)).toHaveLength(1);
  const ofOneDocument = groupsOf(inTransactions, (change) => [transactionOf(change), change.key]);
  for (const ops of ['cu', 'cd', 'ud', 'dc', 'uu']) {
    const matching = ofOneDocument.filter((group) =>
      group
        .map(({ op }) => op)
        .join('')
        .includes(ops),
    );
    expect(matching.length, ops).toBeGreaterThan(50);
  }
});

test('the workload gives every common type, doubles that are no number, and keys of nine types', () => {
  const types = ['$numberLong', '$numberDecimal', '$date', '$oid', '$binary', '$timestamp', '$regex'];
  for (const text of [...types, ': NaN', ': Infinity', ': -Infinity']) {
    for (const op of 'rcu') {
      expect(
        changes.some((each) => each.op === op && each.after?.includes(text)),
        `${text} in ${op}`,
      ).toBe(true);
    }
  }
  const deleted = changes.filter(({ op, source }) => op === 'd' && source.collection === 'accounts');
  const keys = deleted.map(({ key }) => JSON.parse(key).id);
  for (const type of [/^\d{1,3}$/, /^\d{16}$/, /^\d+\.5$/, /^"/, /\$oid/, /\$date/, /"00"/, /"04"/, /"region"/]) {
    expect(
      keys.some((key) => type.test(key)),
      String(type),
    ).toBe(true);
  }
});

test.each(COLLECTIONS)('after shuffled delivery, state has every cell of %s', async (name) => {
  expectSameCells(await mongodb.rows(name), await stateOf(lake, `shop.${name}`), STATE);
});

test.each(COLLECTIONS)('after shuffled delivery, query has every cell of %s', async (name) => {
  const view = { ...STATE, forms: { ...STATE.forms, ...MIXED[name] }, nullIsAbsent: true };
  expectSameCells(await mongodb.rows(name), await queryOf(lake, `shop.${name}`), view);
});

test('shuffled over many commits, current tables have every cell, for two readers in each encoding', async () => {
  const stored = await Promise.all(COLLECTIONS.map((name) => mongodb.rows(name)));
  const table = { ...STATE, forms: { '*': asStored, score: (cell) => asDouble(asStored(cell)) }, nullIsAbsent: true };
  for (const [, tables] of await readCurrentTables(
    folder,
    lake,
    COLLECTIONS.map((name) => `shop.${name}`),
  )) {
    for (const [at, lines] of tables.entries()) expectSameCells(stored[at], lines, table);
  }
});

test('a healthy workload has nothing quarantined', async () => {
  expect((await lakemark.quarantine()).slice(0, 3)).toEqual([]);
});

test('a healthy workload raises no warning in status', async () => {
  const { tables, warnings } = await statusOf(lake);
  expect(tables.map(({ name }) => name)).toEqual(COLLECTIONS.map((name) => `shop.${name}`).sort());
  expect(warnings).toEqual([]);
});
