import { setImmediate as pause } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { collect, mapConcurrently } from '../../shared/model/collections.ts';

function worker(fails = -1) {
  const counts = { underWay: 0, most: 0 };
  async function work(item) {
    counts.most = Math.max(counts.most, ++counts.underWay);
    for (let turn = 0; turn < (item === fails ? 1 : 20 - item); turn++) await pause();
    counts.underWay--;
    if (item === fails) throw new Error(`${item} failed`);
    return item;
  }
  return { counts, work };
}

const ITEMS = [...Array(12).keys()];

test('later items that finish first still come in order, and no more than asked are under way', async () => {
  const { counts, work } = worker();
  expect(await collect(mapConcurrently(ITEMS, work, 4))).toEqual(ITEMS);
  expect(counts.most).toBe(4);
});

test('a failure is thrown only once nothing is under way', async () => {
  const { counts, work } = worker(0);
  await expect(collect(mapConcurrently(ITEMS, work, 4))).rejects.toThrow('0 failed');
  expect(counts.underWay).toBe(0);
});
