import { describe, expect, test } from 'vitest';
import { COMMIT_LIMITS } from '../../shared/tables/policy.ts';
import { FORMATS, ids, intercepted, isCommit, isWrite, lakeWith } from './lake.ts';

describe.each(FORMATS)('%s', (format) => {
  async function wronglyGuessed() {
    const lake = lakeWith(format);
    await lake.tick([{ total: 10 }]);
    await lake.tick([{ total: '010.5' }]);
    lake.flags.columnTypes = { total: 'decimal(12,2)' };
    return lake;
  }
  const totals = async (lake) => (await lake.tableRows()).map(({ total }) => total);

  test('columnTypes alone warns, and a rebuild mends the wrong guess and leaves the old files to their readers', async () => {
    const lake = await wronglyGuessed();
    const old = await lake.keys(`${lake.prefix}data/`);
    expect((await lake.compact()).warnings).toEqual([expect.stringContaining('--rebuild')]);

    expect(await lake.compact({ rebuild: true })).toMatchObject({ rows: 2, repeats: 0, rescued: 0, warnings: [] });
    expect(await totals(lake)).toEqual([10, 10.5]);
    expect(await lake.keys(`${lake.prefix}data/`)).toEqual(expect.arrayContaining(old));
  });

  test('after any write of a rebuild a reader sees the old table or the new', async () => {
    const lake = await wronglyGuessed();
    const seen = new Set();
    const store = intercepted(lake.lake, async (method, _, call) => {
      const result = await call();
      if (isWrite(method)) seen.add(String(await totals(lake)));
      return result;
    });
    await lake.compact({ store, rebuild: true, batch: { ...COMMIT_LIMITS, objects: 1 } });
    expect([...seen]).toEqual(['10,', '10,10.5']);
  });

  test('rows that another compactor commits during a rebuild are in the rebuilt table', async () => {
    const lake = await wronglyGuessed();
    let races = 0;
    const store = intercepted(lake.lake, async (method, key, call) => {
      if (isCommit(method, key) && races++ < 2) await lake.tick([{ total: races, [`late${races}`]: true }]);
      return call();
    });

    expect(await lake.compact({ store, rebuild: true })).toMatchObject({ rows: 4, rescued: 0 });
    expect(await totals(lake)).toEqual([10, 10.5, 1, 2]);
  });

  test('a number that arrives during a rebuild and needs a wider column gets one', async () => {
    const lake = lakeWith(format);
    await lake.tick([{ total: 10 }]);
    let races = 0;
    const store = intercepted(lake.lake, async (method, key, call) => {
      if (isCommit(method, key) && races++ < 1) await lake.tick([{ total: 0.5 }]);
      return call();
    });

    expect(await lake.compact({ store, rebuild: true })).toMatchObject({ rows: 2, rescued: 0 });
    expect(await totals(lake)).toEqual([10, 0.5]);
  });

  test('a compactor that is overtaken by a rebuild does not add its rows again', async () => {
    const lake = await wronglyGuessed();
    await lake.send([{ total: 1 }], { time: lake.clock.time });
    const store = intercepted(lake.lake, async (method, key, call) => {
      if (isCommit(method, key)) await lake.compact({ rebuild: true });
      return call();
    });

    await lake.compact({ store });
    expect(await totals(lake)).toEqual([10, 10.5, 1]);
  });

  test('a rebuild is refused when the log has expired, until notBefore gives those rows up', async () => {
    const lake = lakeWith(format);
    await lake.tick(ids(1, 3));
    await lake.lake.delete(await lake.keys('log/'));
    const notBefore = new Date(lake.clock.time).toISOString();
    await lake.send(ids(4, 9), { time: lake.clock.time });

    await expect(lake.compact({ rebuild: true })).rejects.toThrow(/no longer holds.* set notBefore/);
    expect(await lake.tableUuids()).toHaveLength(3);
    lake.flags.notBefore = notBefore;
    await lake.compact({ rebuild: true });
    expect(await lake.tableUuids()).toHaveLength(6);
  });
});
