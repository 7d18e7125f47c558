import { readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { isNumeric } from '../../shared/schema/conversion.ts';
import { FORMATS, lakeWith } from '../compaction/lake.ts';
import { definitionOf } from '../state/read.ts';
import { readAll } from './compare.ts';
import { drifting, NEWLY_CHOSEN } from './drift.ts';

const history = fc.record({
  sent: drifting(30, NEWLY_CHOSEN),
  // After each batch, any of the formats may be compacted, so each sees the rows in other batches.
  turns: fc.array(fc.subarray(FORMATS), { minLength: 12, maxLength: 12 }),
  isRebuilt: fc.boolean(),
});

test('with sourceTypes, the view, Iceberg and Delta have the same types and the same value in every cell', async () => {
  const property = fc.asyncProperty(
    fc.noShrink(history),
    async ({ sent: { batches, columnTypes }, turns, isRebuilt }) => {
      const flags = { sourceTypes: true, columnTypes, tableFormats: FORMATS, defaultTable: 't' };
      const lake = lakeWith('iceberg', flags);
      for (const [at, batch] of batches.entries()) {
        lake.flags = { ...flags, tableFormats: turns[at] };
        await lake.tick(batch);
      }
      lake.flags = flags;
      const { tables } = await lake.attempt({ rebuild: isRebuilt });

      const { view, iceberg, delta } = await readAll(lake.lake, 't', flags);
      expect(tables.flatMap(({ warnings, failures }) => [...warnings, ...failures])).toEqual([]);
      expect(view.rows).toHaveLength(batches.flat().length);
      expect(iceberg).toEqual(view);
      expect(delta).toEqual(view);
    },
  );
  await fc.assert(property, { numRuns: 8 });
});

/** Samples of `drifting`, with the types that release 1 gave them and the columns in which its table rescued a value. */
const RELEASE_1 = JSON.parse(gunzipSync(readFileSync(new URL('../fixtures/release-1-types.json.gz', import.meta.url))));

test.each(FORMATS)("without it, every type of the view and of %s is release 1's, but for widening", async (format) => {
  let widened = 0;
  for (const { batches, columnTypes, view, table, rescued } of RELEASE_1) {
    const lake = lakeWith(format, { columnTypes });
    for (const batch of batches) await lake.tick(batch);

    const { schema } = await definitionOf(lake.lake, 'changes', lake.flags);
    expect(Object.fromEntries(schema.columns.map(({ name, conversion }) => [name, conversion.type]))).toEqual(view);
    const types = await lake.types();
    const changed = Object.keys({ ...table, ...types }).filter((name) => types[name] !== table[name]);
    const isWidened = (name) =>
      isNumeric(table[name]) && isNumeric(types[name]) && rescued.includes(name) && !columnTypes[name];
    expect(changed.filter((name) => !isWidened(name)).map((name) => [name, table[name], types[name]])).toEqual([]);
    widened += changed.length;
  }
  expect(widened).toBeGreaterThan(20);
});
