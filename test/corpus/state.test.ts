import { expect, test } from 'vitest';
import { DEFAULT_FLAGS } from '../../shared/flags/schema.ts';
import { scanOwn } from '../../shared/json/scan.ts';
import { LogFacts } from '../../shared/state/facts.ts';
import { Fold } from '../../shared/state/fold.ts';
import { DELIVER } from './deliver.ts';
import { finalTables, textOf } from './files.ts';

/** An absent column equals null. MySQL widened the `weight` that the upstream table shows as a float. */
function comparable(rows, key) {
  const cell = ([name, value]) => [name, name === 'weight' ? Math.fround(value) : value];
  return rows
    .map((row) =>
      Object.fromEntries(
        Object.entries(row)
          .filter(([, value]) => value !== null)
          .map(cell),
      ),
    )
    .sort((a, b) => a[key] - b[key]);
}

const cases = finalTables().flatMap((each) => Object.keys(DELIVER).map((handler) => ({ ...each, handler })));

test.each(cases)('$file through the $handler handler gives $table', async ({ file, key, table, handler }) => {
  const lakemark = await DELIVER[handler](file, { primaryKey: [key] });
  const fold = new Fold(new LogFacts(DEFAULT_FLAGS, []).rules([key]));
  for (const line of (await lakemark.lines()).reverse()) fold.add(scanOwn(line).object);
  const state = [...fold.rows()].filter(({ deleted }) => !deleted).map(({ columns }) => JSON.parse(columns().text));
  expect(comparable(state, key)).toEqual(comparable(JSON.parse(textOf(table)), key));
});
