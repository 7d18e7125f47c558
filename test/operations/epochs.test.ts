import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { parseFlags } from '../../shared/flags/parse.ts';
import { ingest } from '../../shared/ingest/pipeline/library.ts';
import { kinesisEvent, s3Event } from '../../shared/ingest/sources/samples.ts';
import { objectOf } from '../../shared/json/object.ts';
import { WriterTerms } from '../../shared/log/writers.ts';
import { epochOf } from '../../shared/model/position.ts';
import { replayDeadLetters, replayFailures } from '../../shared/operations/replay/failures.ts';
import { raiseEpoch, writeTruncate } from '../../shared/operations/resync.ts';
import { lakeStatus } from '../../shared/operations/status/lake.ts';
import { openLog } from '../../shared/state/table-log.ts';
import { FolderStore } from '../../shared/store/folder.ts';
import { MemoryStore } from '../../shared/store/memory.ts';
import { lakemark as cli, scratch } from '../support/cli.ts';
import { debezium } from '../support/events.ts';
import { deployment, logLines, PUBLISHED } from '../support/lake.ts';
import { upload } from '../support/notifications.ts';
import { replayed, replayOf } from '../support/replay.ts';

const MINUTE = 60_000;

/** A deployment whose clock moves a minute with each batch. */
function running(flags = {}, options = {}) {
  const clock = options.clock ?? { time: PUBLISHED };
  const now = () => clock.time;
  const lakemark = deployment({ flags, now, lake: new MemoryStore('memory://lake', now), ...options });
  return Object.assign(lakemark, {
    clock,
    write(...events) {
      clock.time += MINUTE;
      return lakemark.send(events, { time: clock.time });
    },
    async resync(table, reload = false) {
      clock.time += MINUTE;
      const source = { read: async () => lakemark.flags, write: async (flags) => Object.assign(lakemark, { flags }) };
      const log = await openLog(lakemark.lake, parseFlags(lakemark.flags), table);
      const epoch = await raiseEpoch(log, source, clock.time, reload);
      if (reload) await writeTruncate(log.store, { ...log.table, flags: { ...log.table.flags, epoch } }, clock.time);
      return epoch;
    },
    warnings: async () => (await lakeStatus(lakemark.lake, parseFlags(lakemark.flags), { ofWriters: true })).warnings,
  });
}

const of = (table, id) => ({ id, _meta: { op: 'c', source: { table } } });

/** By the rows' ids. */
async function epochs({ lake }) {
  const rows = (await logLines(lake)).map(objectOf);
  return Object.fromEntries(rows.map((row) => [row.integer('id'), epochOf(row.object('_meta'))]));
}

describe('a deploy that lowers an epoch', () => {
  test.each([
    ['the global one', { epoch: 2 }, {}],
    ["a table's", { tables: { changes: { epoch: 2 } } }, { epoch: 1 }],
    ["a pattern's", { tables: { 'chan*': { epoch: 2 } } }, {}],
    ["a renamed table's", { tables: { 'chan*': { name: 't', epoch: 2 } } }, { tables: { 'chan*': { name: 't' } } }],
    ["a routed table's", { routeTo: '"t"', tables: { changes: { epoch: 2 } } }, { routeTo: '"t"' }],
  ])('%s, changes nothing in a warm function or a cold one', async (_, before, after) => {
    const warm = running(before);
    await warm.write({ id: 1 });
    warm.flags = after;
    await warm.write({ id: 2 });
    await running(after, { lake: warm.lake, clock: warm.clock }).write({ id: 3 });
    expect(await epochs(warm)).toEqual({ 1: 2, 2: 2, 3: 2 });
    expect(await warm.warnings()).toEqual([]);
  });

  test.each([
    [0, 0],
    [1, 1],
  ])('keeps each merged table in its own: %i stays %i', async (epoch, kept) => {
    const lakemark = running({ tables: { a: { name: 't', epoch: 1 }, b: { name: 't', epoch } } });
    await lakemark.write(of('a', 1));
    await lakemark.write(of('b', 2));
    lakemark.flags = { tables: { a: { name: 't' }, b: { name: 't' } } };
    await lakemark.write(of('a', 3), of('b', 4));
    expect(await epochs(lakemark)).toEqual({ 1: 1, 2: kept, 3: 1, 4: kept });
  });

  test('does not undo a resync that no row has followed yet, and the next resync goes above it', async () => {
    const lakemark = running();
    await lakemark.write({ id: 1 });
    await lakemark.resync('changes');
    lakemark.flags = {};
    expect(await lakemark.resync('changes')).toBe(2);
    lakemark.flags = {};
    await lakemark.write({ id: 2 });
    expect(await epochs(lakemark)).toEqual({ 1: 0, 2: 2 });
  });

  test('leaves quarantined events in the epoch of their delivery', async () => {
    const lakemark = running({ epoch: 1 });
    await lakemark.write({ id: 1 });
    lakemark.flags = { inputFormat: 'canal' };
    await lakemark.write({ id: 2 });
    lakemark.flags = {};
    await lakemark.resync('changes');
    await replayed(lakemark);
    expect(await epochs(lakemark)).toEqual({ 1: 1, 2: 1 });
  });
});

test.each([{ epoch: 5 }, { tables: { changes: { epoch: 5 } } }])(
  'the higher epoch in %j is honoured',
  async (flags) => {
    const lakemark = running({ routeTo: '"t"', epoch: 2 });
    await lakemark.write({ id: 1 });
    lakemark.flags = { routeTo: '"t"', ...flags };
    await lakemark.write({ id: 2 });
    expect(await epochs(lakemark)).toEqual({ 1: 2, 2: 5 });
  },
);

test('commands and the library keep to the lake, unless that very call sets an epoch', async () => {
  const folder = scratch();
  const lake = new FolderStore(join(folder, 'lake'));
  const run = (id, ...more) => {
    writeFileSync(join(folder, 't.json'), JSON.stringify({ id }));
    return cli(['run', join(folder, 't.json'), '--lake', lake.uri, '--set', 'defaultTable=t', ...more]);
  };
  await run(1, '--set', 'epoch=3');
  await run(2, '--set', 'tables.other.epoch=0');
  await run(3, '--set', 'tables.t.epoch=1');
  await ingest('{"id":4}', { lake, name: 't' });
  await ingest('{"id":5}', { lake, name: 't', flags: { epoch: 0 } });
  expect(await epochs({ lake })).toEqual({ 1: 3, 2: 3, 3: 1, 4: 3, 5: 0 });
});

test('writers that race lose no term, and a lake without epochs or hashes has none', async () => {
  const lakemark = running();
  await lakemark.write({ id: 1 });
  expect(await lakemark.keys('writers/')).toEqual([]);
  const tables = [...'abcdefghijkl'];
  const add = (table) => new WriterTerms(lakemark.lake).add([{ table, epoch: 1, since: 0 }]);
  await Promise.all([...tables, ...tables].map(add));
  expect((await new WriterTerms(lakemark.lake).refresh()).all.map(({ table }) => table).sort()).toEqual(tables);
});

test('damaged terms stop a writer, which would else fall back to a lower epoch', async () => {
  const lakemark = running();
  await lakemark.lake.put('writers/0000000001.json', Buffer.from('[{"tab'));
  await expect(lakemark.write({ id: 1 })).rejects.toThrow('writers/0000000001.json is damaged');
  await lakemark.lake.put('lakemark.json', Buffer.from('{"formatVersion":1}'));
  expect(await lakemark.warnings()).toEqual([expect.stringContaining('writers/0000000001.json is damaged')]);
});

describe('what failed is replayed in the epoch of its time', () => {
  async function replayBatch(lakemark, times, table = 'changes', more = {}) {
    const records = times.map((time, at) => ({ data: JSON.stringify(of(table, 100 + at)), time }));
    const payload = JSON.stringify(kinesisEvent(records, { name: 'changes', time: 0, first: 100 }));
    const failures = new MemoryStore();
    await failures.put('batch', Buffer.from(JSON.stringify({ KinesisBatchInfo: {}, payload })));
    await replayFailures({ ...replayOf(lakemark), ...more }, failures);
  }

  test('each record of a failed batch, by the time of the resync', async () => {
    const lakemark = running();
    await lakemark.write({ id: 1 });
    await lakemark.resync('changes');
    const at = lakemark.clock.time;
    await lakemark.write({ id: 2 });
    await replayBatch(lakemark, [at - 1, at + 1]);
    expect(await epochs(lakemark)).toEqual({ 1: 0, 2: 1, 100: 0, 101: 1 });
  });

  test('in a lake of release 1, by what the log was written in', async () => {
    const lakemark = running();
    const times = [];
    for (const [id, epoch] of [1, 1, 1, 2, 2, 4, 4, 0].entries()) {
      // Each by a writer that knows of no earlier one, and the last as from the quarantine.
      await lakemark.lake.delete(await lakemark.keys('writers/'));
      const writer = running({ epoch }, { lake: lakemark.lake, clock: lakemark.clock });
      await writer.write({ id });
      times.push(lakemark.clock.time + 1);
    }
    lakemark.flags = { epoch: 4 };
    await replayBatch(lakemark, [0, times[2], times[3], times[6]]);
    expect(await epochs(lakemark)).toMatchObject({ 100: 0, 101: 1, 102: 2, 103: 4 });
  });

  test('for a table that was renamed since, and for one whose first batch it was', async () => {
    const lakemark = running();
    await lakemark.write(of('old', 1));
    const at = lakemark.clock.time;
    await lakemark.resync('old');
    lakemark.flags = { epoch: 1, tables: { ...lakemark.flags.tables, new: { renamedFrom: ['old'] } } };
    await lakemark.write(of('new', 2), of('other', 3));
    await replayBatch(lakemark, [at, at + MINUTE], 'old');
    expect(await epochs(lakemark)).toEqual({ 1: 0, 2: 1, 3: 1, 100: 0, 101: 1 });
    await replayBatch(lakemark, [at, at, at - 1], 'other');
    expect((await epochs(lakemark))[102]).toBe(0);
  });

  test('for each of the tables that are merged into one', async () => {
    const lakemark = running({ tables: { a: { name: 't', epoch: 1 }, b: { name: 't' } } });
    await lakemark.write(of('a', 1), of('b', 2));
    await replayBatch(lakemark, [lakemark.clock.time], 'b');
    expect(await epochs(lakemark)).toEqual({ 1: 1, 2: 0, 100: 0 });
  });

  test('for a table that is routed from one that was resynced', async () => {
    const lakemark = running({ tables: { a: { routeTo: 'row.id > 1 ? "t" : "a"' } } });
    await lakemark.write(of('a', 1), of('a', 2));
    await lakemark.resync('a');
    await replayBatch(lakemark, [lakemark.clock.time], 'a');
    expect(await epochs(lakemark)).toEqual({ 1: 0, 2: 0, 100: 1 });
  });

  test('even if another table is given its epoch', async () => {
    const lakemark = running();
    await lakemark.write({ id: 1 });
    const at = lakemark.clock.time;
    await lakemark.resync('changes');
    await replayBatch(lakemark, [at], 'changes', { withOwnEpoch: ['other'] });
    expect(await epochs(lakemark)).toEqual({ 1: 0, 100: 0 });
  });

  test('a dead letter', async () => {
    const lakemark = running({ defaultTable: 't' });
    const body = JSON.stringify(s3Event(await upload(lakemark, 'a.json', '{"id":9}')));
    await lakemark.write({ id: 1 });
    await lakemark.resync('t');
    await lakemark.write({ id: 2 });
    await replayDeadLetters(replayOf(lakemark), [{ id: '1', body, remove() {} }], () => lakemark.landing);
    expect(await epochs(lakemark)).toEqual({ 1: 0, 2: 1, 9: 0 });
  });
});

test.each(['other', undefined])('a hash secret that becomes %s is warned of until a reload', async (hashSecret) => {
  const flags = { primaryKey: ['id'], tables: { '*.users': { hashColumns: ['mail'] } } };
  const row = (table) => debezium('c', 1, null, { id: 1, mail: 'a@b' }, { table });
  const first = running(flags, { hashSecret: 'first' });
  expect((await first.write(row('users'), row('orders'))).warnings).toBeUndefined();

  const second = running(flags, { hashSecret, lake: first.lake, clock: first.clock });
  const { warnings } = await second.write(row('users'), row('orders'));
  expect(warnings).toMatchObject([{ table: expect.stringMatching(/users$/), code: 'hash_secret_changed' }]);
  expect(second.metrics.at(-1).stateWarnings).toBe(1);
  expect(await second.warnings()).toEqual([expect.stringMatching(/users has been hashed with more than one secret/)]);

  await second.resync(warnings[0].table, true);
  expect((await second.write(row('users'))).warnings).toBeUndefined();
  expect(await second.warnings()).toEqual([]);
  expect(String(await first.lake.get((await first.keys('writers/')).at(-1)))).not.toContain('first');
});

test('a replay of the quarantine with another hash secret is warned of', async () => {
  const flags = { hashColumns: ['mail'] };
  const lakemark = running(flags, { hashSecret: 'first' });
  await lakemark.write({ id: 1, mail: 'a@b' });
  lakemark.flags = { ...flags, inputFormat: 'canal' };
  await lakemark.write({ id: 2, mail: 'a@b' });
  lakemark.flags = flags;
  await replayed(lakemark);
  expect(await lakemark.warnings()).toEqual([expect.stringContaining('more than one secret')]);
});
