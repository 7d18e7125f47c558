import { describe, expect, test } from 'vitest';
import { FORMATS, ids, lakeWith } from '../compaction/lake.ts';

describe.each(FORMATS)('%s', (format) => {
  const deliver = (lake, from, to) => lake.send(ids(from, to), { first: from });

  async function idsInTable(lake) {
    await lake.compact();
    return (await lake.tableRows()).map(({ id }) => Number(id)).sort();
  }

  test('records 1-4 fail after their write and come back as 1-2 and 3-6: the table holds the six', async () => {
    const lake = lakeWith(format);
    const put = lake.lake.putIfAbsent.bind(lake.lake);
    lake.lake.putIfAbsent = (key, body) =>
      key.startsWith('pending/') ? Promise.reject(new Error('down')) : put(key, body);
    await expect(deliver(lake, 1, 4)).rejects.toThrow('down');
    lake.lake.putIfAbsent = put;
    await deliver(lake, 1, 2);
    await deliver(lake, 3, 6);
    expect(await lake.rows()).toHaveLength(10);
    expect(await idsInTable(lake)).toEqual([1, 2, 3, 4, 5, 6]);
  });

  test('records 1-2 and then 1-4, which start alike, lose nothing', async () => {
    const lake = lakeWith(format);
    await deliver(lake, 1, 2);
    await deliver(lake, 1, 4);
    expect(await idsInTable(lake)).toEqual([1, 2, 3, 4]);
  });
});
