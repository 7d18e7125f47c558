import { beforeAll, describe, expect, test } from 'vitest';
import { record } from '../support/lake.ts';
import { DAY, FORMATS, ids, intercepted, isCommit, isWrite, lakeWith, VARIANT } from './lake.ts';

describe.each(FORMATS)('%s', (format) => {
  // Seven files, so that the next compaction also merges; Delta's log is long enough for it to checkpoint too.
  const beforeUpkeep = lakeWith(format);
  beforeAll(async () => {
    for (let id = 1; id <= 7; id++) await beforeUpkeep.tick([{ id }]);
    for (const more of [{ persistKey: true }, { persistExtraMetadata: true, ...VARIANT }]) {
      Object.assign(beforeUpkeep.flags, more);
      await beforeUpkeep.compact();
    }
    await beforeUpkeep.send(ids(8, 10), { first: 100 });
    await beforeUpkeep.send([...ids(9, 11), { id: 12, extra: 'new' }], { first: 101 });
  });

  async function expectExactlyOnce(lake, rows) {
    const uuids = await lake.tableUuids();
    expect(uuids).toEqual(await lake.logUuids());
    expect(uuids).toHaveLength(rows);
    expect(await lake.keys('pending/')).toEqual([]);
  }

  test('a batch that is delivered again in other cuts adds only its new rows', async () => {
    const lake = lakeWith(format);
    await lake.send(ids(1, 4), { first: 0 });
    await lake.compact();
    await lake.send(ids(1, 2), { first: 0 });
    await lake.send(ids(3, 6), { first: 2 });

    expect(await lake.compact()).toMatchObject({ rows: 2, repeats: 4 });
    await expectExactlyOnce(lake, 6);
  });

  test('repeats within one compaction are written once', async () => {
    const lake = lakeWith(format);
    await lake.send(ids(1, 2), { first: 0 });
    await lake.send(ids(1, 4), { first: 0 });

    expect(await lake.compact()).toMatchObject({ rows: 4, repeats: 2 });
    await expectExactlyOnce(lake, 4);
  });

  test.each([
    ['the last 100 ns of a millisecond', '7c6ae70f-1566-11f1-8000-000000000001'],
    ['a time before 1970', '0000270f-0001-1000-8000-000000000001'],
    ['the last time that a uuid can hold', 'ffffffff-ffff-1fff-8000-000000000001'],
  ])('a repeat published in %s is found', async (_, uuid) => {
    const lake = lakeWith(format);
    const event = { id: 1, _meta: { op: 'c', uuid, source: { table: 'changes' } } };
    await lake.send([event]);
    await lake.compact();
    await lake.send([event, { id: 2 }]);

    expect(await lake.compact()).toMatchObject({ rows: 1, repeats: 1 });
    expect(await lake.tableUuids()).toContain(uuid);
  });

  test('a repeat is still found after its file has been merged', async () => {
    const lake = lakeWith(format);
    const start = lake.clock.time;
    for (let id = 0; id < 9; id++) await lake.tick([{ id }]);
    await lake.send([record({ id: 0 }, { time: start }), { id: 99 }], { first: 0 });

    expect(await lake.compact()).toMatchObject({ rows: 1, repeats: 1 });
  });

  test('new rows cause no data file of an earlier time to be read', async () => {
    const lake = lakeWith(format);
    for (let id = 0; id < 3; id++) await lake.tick([{ id }]);
    await lake.send([{ id: 3 }], { time: lake.clock.time });
    const read = [];
    const store = intercepted(lake.lake, (method, key, call) => {
      if (method === 'get') read.push(key);
      return call();
    });
    await lake.compact({ store });

    expect(read.filter((key) => key.includes('/data/'))).toEqual([]);
    await expectExactlyOnce(lake, 4);
  });

  test.each(['before', 'after'])('a crash %s each single write leaves every uuid exactly once', async (when) => {
    let crashes = 0;
    for (let crashed = true; crashed; crashes++) {
      const lake = await beforeUpkeep.copy();
      let writes = 0;
      crashed = false;
      const store = intercepted(lake.lake, async (method, _, call) => {
        if (!crashed && isWrite(method) && writes++ === crashes) {
          crashed = true;
          if (when === 'after') await call();
        }
        if (crashed) throw new Error('crash');
        return call();
      });
      await lake.attempt({ store });
      const meanwhile = await lake.tableUuids();
      expect(new Set(meanwhile).size).toBe(meanwhile.length);

      await lake.compact({ search: 'sample' });
      await expectExactlyOnce(lake, 12);
    }
    expect(crashes).toBeGreaterThan(6);
  });

  test('a whole compaction between any two requests of another leaves every uuid exactly once', async () => {
    let races = 0;
    for (let raced = true; raced; races++) {
      const lake = await beforeUpkeep.copy();
      let requests = 0;
      raced = false;
      const store = intercepted(lake.lake, async (method, _, call) => {
        if (method !== 'open' && requests++ === races) {
          raced = true;
          await lake.compact();
        }
        return call();
      });
      await lake.compact({ store });
      await expectExactlyOnce(lake, 12);
    }
    expect(races).toBeGreaterThan(15);
  });

  test('compactors that start together create one table', async () => {
    const lake = lakeWith(format);
    await lake.send(ids(1, 5));
    const reports = await Promise.all([lake.compact(), lake.compact(), lake.compact()]);

    expect(reports.map(({ rows }) => rows).sort()).toEqual([0, 0, 5]);
    await expectExactlyOnce(lake, 5);
  });

  test('a commit whose response was lost is known for its own', async () => {
    const lake = lakeWith(format);
    await lake.send(ids(1, 3));
    const store = intercepted(lake.lake, async (method, key, call) => {
      if (isCommit(method, key)) await call();
      return call();
    });

    expect(await lake.compact({ store })).toMatchObject({ rows: 3, repeats: 0 });
    await expectExactlyOnce(lake, 3);
  });

  test('a compactor that sleeps until its version has been swept does not trust its commit', async () => {
    const lake = lakeWith(format);
    await lake.tick([{ id: 0 }]);
    await lake.send([{ id: 1 }]);
    let taken = null;
    const store = intercepted(lake.lake, async (method, key, call) => {
      if (!isCommit(method, key) || taken !== null) return call();
      for (let id = 2; id < 24; id++) await lake.tick([{ id }], DAY);
      taken = await call();
      return taken;
    });

    expect(await lake.compact({ store })).toMatchObject({ rows: 0, repeats: 1 });
    expect(taken).toBe(true);
    await lake.tick([{ id: 24 }]);
    await expectExactlyOnce(lake, 25);
  });
});
