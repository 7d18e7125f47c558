import { createHash } from 'node:crypto';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { deployment, record } from '../../support/lake.ts';
import { PRODUCERS } from './producers.ts';
import { json } from './read.ts';

const MARKER = 'MARKER';
const EVERY_COLUMN = {
  historyMode: true,
  includeSourceMetadata: true,
  includeFullSourceTableName: true,
  persistExtraMetadata: true,
  variantTypeEnabled: true,
  persistKey: true,
};

/** What follows the marker makes a value look different in each place that quotes or escapes it. */
const marked = fc
  .string({ unit: fc.constantFrom('a', '1', ' ', '"', '\\', '.', 'é'), maxLength: 3 })
  .map((tail) => MARKER + tail);

const history = fc.array(
  fc.record({ op: fc.constantFrom('c', 'u', 'd'), id: marked, formerId: marked, email: marked, card: marked }),
  { minLength: 1, maxLength: 4 },
);

/** The key and `Email` are to be hashed. `card` and the column that is moved to `_meta.shadowed` are to be excluded. */
function recordsOf(producer, idColumn, changes) {
  return changes.map(({ op, id, formerId, email, card }, at) => {
    const row = { [idColumn]: id, Email: email, card, __artie_delete: card, city: 'Oslo' };
    const before = op === 'u' ? { ...row, [idColumn]: formerId, Email: `${email}!`, card: `${card}!` } : undefined;
    const place = producer.bits.map(() => BigInt(at));
    const { event, key } = producer.write({ op, row, before, key: { [idColumn]: id }, place });
    return record(json(event), { key: json(key) });
  });
}

/** The log and all that the function said, with `__key` out of its base64. */
async function everythingShown(lakemark) {
  const keys = (await lakemark.rows()).map(({ __key }) => Buffer.from(__key ?? '', 'base64'));
  return [
    ...(await lakemark.lines()),
    ...keys,
    ...(await lakemark.keys()),
    json(lakemark.logs),
    json(lakemark.metrics),
  ].join('\n');
}

describe.each(PRODUCERS)('$name', (producer) => {
  const idColumn = producer.idColumn ?? 'id';

  test('a marker in hashed and excluded columns shows nowhere in the log or the logs', async () => {
    const exclusion = fc.constantFrom(
      { excludeColumns: ['CARD', '__artie_delete'] },
      { includeColumns: [idColumn, 'email', 'city'] },
    );
    const options = fc.record({ softDelete: fc.boolean(), primaryKey: fc.constant([idColumn]) }, { requiredKeys: [] });
    await fc.assert(
      fc.asyncProperty(history, exclusion, options, async (changes, excluded, others) => {
        const flags = { ...EVERY_COLUMN, ...excluded, ...others, hashColumns: [idColumn, 'email'] };
        const lakemark = deployment({ flags });
        const records = recordsOf(producer, idColumn, changes);
        const cutShort = record(records[0].data.slice(0, -1));
        expect(await lakemark.send([...records, cutShort])).toMatchObject({ read: changes.length + 1, quarantined: 1 });

        const shown = await everythingShown(lakemark);
        expect(shown).not.toContain(MARKER);
        for (const { id } of changes) expect(shown).toContain(createHash('sha256').update(id).digest('hex'));
      }),
      { numRuns: 12 },
    );
  });

  test('without rules the same marker shows', async () => {
    const lakemark = deployment({ flags: EVERY_COLUMN });
    await lakemark.send(recordsOf(producer, idColumn, [{ op: 'c', id: 'a', email: 'b', card: MARKER }]));
    expect(await everythingShown(lakemark)).toContain(MARKER);
  });
});

test('a marker shows nowhere when an envelope repeats the row in members of its own', async () => {
  const row = { id: 1, email: MARKER, card: MARKER };
  const lakemark = deployment({ flags: { ...EVERY_COLUMN, hashColumns: ['email'], excludeColumns: ['card'] } });
  const summary = await lakemark.send([
    { ...row, _meta: { op: 'c', original: row } },
    { op: 'c', after: row, source: { connector: 'mysql' }, key: row },
    { data: row, metadata: { 'record-type': 'data', operation: 'update' }, 'before-image': row, copy: row },
  ]);
  expect(summary.written).toBe(3);
  expect(await everythingShown(lakemark)).not.toContain(MARKER);
});
