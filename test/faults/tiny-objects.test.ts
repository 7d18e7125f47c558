import { expect, test } from 'vitest';
import { DAY, lakeWith } from '../compaction/lake.ts';
import { CHANGED, debezium } from '../support/events.ts';
import { PUBLISHED, record } from '../support/lake.ts';

test('an event a second over three tables, for an hour in windows of a minute, makes 180 objects', async () => {
  const lake = lakeWith('iceberg');
  const tables = ['a', 'b', 'c'];
  for (let minute = 0; minute < 60; minute++) {
    const seconds = Array.from({ length: 60 }, (_, at) => 60 * minute + at);
    await lake.send(
      seconds.map((id) =>
        record(debezium('c', id, null, { id }, { table: tables[id % 3] }), { time: PUBLISHED + 1000 * id }),
      ),
    );
  }
  expect(await lake.keys('log/')).toHaveLength(180);

  await lake.compact();
  expect((await lake.keys('tables/')).filter((key) => key.endsWith('.parquet'))).toHaveLength(3);
  for (const name of tables.map((table) => `shop.public.${table}`)) {
    expect(await lake.logUuids(name)).toHaveLength(1200);
    expect(await lake.tableUuids(name)).toEqual(await lake.logUuids(name));
  }
});

test('a backfill whose events were changed and published on 400 dates makes one object', async () => {
  const lake = lakeWith('iceberg');
  const event = (_, id) =>
    record(debezium('r', id, null, { id }, { ts_ms: CHANGED - id * DAY }), { time: PUBLISHED - id * DAY });
  await lake.send(Array.from({ length: 400 }, event));
  expect(await lake.keys('log/')).toHaveLength(1);
  await lake.compact();
  expect(new Set(await lake.tableUuids('shop.public.orders')).size).toBe(400);
});
