// Each fixture is what Debezium 3.7.1 sent for an insert, and then for an update of the column `n` alone. A column
// is named for its type. PostgreSQL 15 had every value in TOAST storage; MySQL 9.6 had `binlog_row_image=NOBLOB`.
// `postgres-string-map-hex` has those handling modes for decimals, hstore and binary, and `include.unknown.datatypes`.
import { readdirSync, readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { foldOf } from '../../../state/read.ts';
import { deployment } from '../../../support/lake.ts';
import { change } from '../read.ts';

const FIXTURES = new URL('../../../fixtures/placeholders/', import.meta.url);

async function stateAfter(events, table) {
  const lakemark = deployment({ flags: { primaryKey: ['id'] } });
  await lakemark.send(events);
  const fold = await foldOf(lakemark.lake, table, lakemark.flags);
  return [...fold.rows].map(({ columns }) => Object.fromEntries(columns().members()));
}

describe.each(readdirSync(FIXTURES))('in %s', (name) => {
  const [insert, update] = readFileSync(new URL(name, FIXTURES), 'utf8').split('\n');
  const table = name.startsWith('mysql') ? 'shop.docs' : 'postgres.public.docs';

  test('an update that leaves the large values alone gives a partial row without them', () => {
    expect(change(update)).toMatchObject({ op: 'u', columns: '{"id":1,"n":1}', partial: true });
  });

  test('an insert of real values gives a whole row', () => {
    expect(change(insert).partial).toBeUndefined();
  });

  test('state keeps the inserted values, whichever event arrives first', async () => {
    const [inserted] = await stateAfter([insert], table);
    expect(inserted.text).toMatch(/^"(kept)+"$/);
    expect(await stateAfter([insert, update], table)).toEqual([{ ...inserted, n: '1' }]);
    expect(await stateAfter([update, insert], table)).toEqual([{ ...inserted, n: '1' }]);
  });
});
