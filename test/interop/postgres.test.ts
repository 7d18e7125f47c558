import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { DEFAULT_FLAGS } from '../../shared/flags/schema.ts';
import { catalogNames, defineTable } from '../../shared/sql/definitions.ts';
import { FolderStore } from '../../shared/store/folder.ts';
import { selectCells, userColumns } from '../sql/cells.ts';
import { deployment, PUBLISHED, record } from '../support/lake.ts';
import { capture, startPostgres } from './postgres/database.ts';
import { linesOf, printed, withTrino } from './state/engines.ts';
import { askSpark } from './state/spark.ts';

const KEYS = { accounts: 'id', items: 'sku, account', carts: 'id' };
const SHARDS = 4;
const BATCH = 500;

const folder = mkdtempSync(join(tmpdir(), 'lakemark-debezium-'));
const lake = new FolderStore(join(folder, 'lake'));
const lakemark = deployment({ lake });
let postgres = null;
let records = [];
let definitions = [];

beforeAll(async () => {
  postgres = await startPostgres();
  records = await capture(postgres, folder, async () => {
    await postgres.transact(1000, 1);
    const busy = postgres.transact(1000, 2);
    postgres.sql(`SELECT pg_sleep(0.2);
      BEGIN; TRUNCATE carts; INSERT INTO carts VALUES (-1, 1.10); COMMIT;
      BEGIN; SET LOCAL deadlock_timeout = '1min'; ALTER TABLE accounts ADD COLUMN tier int; COMMIT;`);
    await busy;
    postgres.sql('UPDATE accounts SET tier = id % 7 WHERE id % 3 = 0');
    await postgres.transact(200, 3);
  });

  const [order] = fc.sample(fc.array(fc.noBias(fc.nat()), { minLength: records.length, maxLength: records.length }), 1);
  const shuffled = [...records.keys()].sort((a, b) => order[a] - order[b]);
  const arrivals = shuffled.map((each, at) =>
    record(records[each].data, { key: records[each].key, number: at, time: PUBLISHED + at }),
  );
  for (let shard = 0; shard < SHARDS; shard++) {
    const own = arrivals.filter((_, at) => at % SHARDS === shard);
    for (let at = 0; at < own.length; at += BATCH) await lakemark.send(own.slice(at, at + BATCH), { shard });
    await lakemark.send(own.slice(BATCH / 2, 2 * BATCH), { shard });
  }
  definitions = await Promise.all(
    Object.keys(KEYS).map((name) => defineTable(lake, DEFAULT_FLAGS, `postgres.public.${name}`)),
  );
});

afterAll(() => {
  postgres?.stop();
  rmSync(folder, { recursive: true });
});

/** Holds each table's rows, as JSON lines, to the database. Returns how many cells the one known limit spoils. */
function compare(tables) {
  const leftBehind = Number(postgres.sql('SELECT count(*) FROM accounts WHERE doc_left_behind'));
  for (const [at, [name, key]] of Object.entries(KEYS).entries()) {
    expect(tables[at]).toHaveLength(Number(postgres.sql(`SELECT count(*) FROM ${name}`)));
    const differences = postgres.differences(name, key, tables[at]);
    const isLimit = ({ name, stored, claimed }) => name === 'doc' && stored?.doc_left_behind && claimed?.doc === null;
    expect(differences.filter((each) => !isLimit(each)).slice(0, 3)).toEqual([]);
    expect(differences).toHaveLength(name === 'accounts' ? leftBehind : 0);
  }
  return leftBehind;
}

const selectCurrent = (engine, each) => selectCells(engine, catalogNames(each.table).current, userColumns(each));

function asLines(cells, at) {
  const names = userColumns(definitions[at]);
  return cells.map((row) => JSON.stringify(Object.fromEntries(JSON.parse(row).map((cell, n) => [names[n], cell]))));
}

test('the workload gives at least 20,000 changes of every kind, and none is quarantined', async () => {
  const count = (text) => records.filter(({ data }) => data.includes(text)).length;
  const ops = Object.fromEntries([...'rcudt'].map((op) => [op, count(`"op":"${op}"`)]));
  console.log('Debezium sent', ops);
  expect(ops.c + ops.u + ops.d).toBeGreaterThanOrEqual(20_000);
  expect(Math.min(ops.r, ops.d, count('__debezium_unavailable_value'), count('"tier":'))).toBeGreaterThan(100);
  expect(ops.t).toBe(1);
  expect(await lakemark.quarantine()).toEqual([]);
});

test('state differs from the database in no cell but the TOAST values that a change of key left behind', async () => {
  const states = await Promise.all(definitions.map(({ table }) => printed('state', table, '--lake', lake.uri)));
  const spoiled = compare(states.map(linesOf));
  console.log(
    `${linesOf(states.join('')).length} rows compared; ${spoiled} TOAST values did not follow a change of key`,
  );
  expect(spoiled).toBeGreaterThan(0);

  const warnings = lakemark.logs.flatMap((entry) => entry.warnings ?? []);
  expect(new Set(warnings.map(({ code }) => code))).toEqual(new Set(['partial_key_change']));
  expect(warnings.reduce((sum, { rows }) => sum + rows, 0)).toBeGreaterThanOrEqual(spoiled);
});

test('query gives the same state', async () => {
  const select = ({ table }) => `SELECT * EXCLUDE (_meta) FROM ${table}_current`;
  const results = [];
  for (const each of definitions)
    results.push(linesOf(await printed('query', select(each), '--json', '--lake', lake.uri)));
  compare(results);
});

test('Spark gives the same state from the printed views', async () => {
  const scripts = await Promise.all(
    definitions.map(({ table }) => printed('sql', table, '--engine', 'spark', '--lake', lake.uri)),
  );
  compare(
    (
      await askSpark(
        folder,
        scripts.join(''),
        definitions.map((each) => selectCurrent('spark', each)),
      )
    ).map(asLines),
  );
});

test("Trino gives the same state from Athena's views", async () => {
  const results = await withTrino(join(folder, 'trino'), definitions, (query) =>
    Promise.all(definitions.map(async (each) => (await query(selectCurrent('athena', each))).flat())),
  );
  compare(results.map(asLines));
});
