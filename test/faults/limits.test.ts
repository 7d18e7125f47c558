import { expect, test } from 'vitest';
import { JSON_LIMITS } from '../../shared/json/scanner.ts';
import { LIMITS } from '../../shared/model/limits.ts';
import { debezium } from '../support/events.ts';
import { deployment } from '../support/lake.ts';
import { replayed } from '../support/replay.ts';

const inTable = (table) =>
  JSON.stringify(debezium('c', 1, null, { id: 1 }, { db: undefined, schema: undefined, table }));

test.each([
  ['nesting', JSON_LIMITS.nesting, (depth) => `{"a":${'['.repeat(depth - 1)}${']'.repeat(depth - 1)}}`],
  ["a key's length", JSON_LIMITS.keyLength, (length) => `{"${'k'.repeat(length)}":1}`],
  ["a table's name", LIMITS.tableNameBytes, (length) => inTable('t'.repeat(length))],
])(
  'an event at the limit of %s is written, and one past it is kept whole and told the limit',
  async (_, limit, eventOf) => {
    const lakemark = deployment();
    expect(await lakemark.send([eventOf(limit), eventOf(limit + 1)])).toMatchObject({ written: 1, quarantined: 1 });
    const [{ code, reason, message }] = await lakemark.quarantine();
    expect([code, String(message.data)]).toEqual(['limit_exceeded', eventOf(limit + 1)]);
    expect(reason.replaceAll(',', '')).toContain(String(limit));
  },
);

test('the events of one table too many are quarantined, and a replay stores them', async () => {
  const lakemark = deployment({ flags: { compression: 'none' } });
  const events = Array.from({ length: LIMITS.tablesPerBatch + 1 }, (_, at) => inTable(`t${at}`));
  expect(await lakemark.send(events)).toMatchObject({ written: LIMITS.tablesPerBatch, quarantined: 1 });
  expect(await replayed(lakemark)).toMatchObject({ written: 1, quarantined: 0 });
});
