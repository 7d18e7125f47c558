import { expect, test } from 'vitest';
import { commands } from './commands.ts';
import { ANN, BO, CY, change, lakeWith } from './warned.ts';

test('a dry run of erase names the live rows that no longer match', async () => {
  const moved = { ...change('u', 4, { ...BO, shop: 8 }), before: BO };
  const { lakemark } = await lakeWith([
    change('c', 1, ANN),
    change('c', 2, BO),
    change('c', 3, CY),
    moved,
    change('d', 5, CY),
  ]);
  const { keys, formerMatches } = await commands(lakemark, 't', { dryRun: true }).erase({ matches: [{ shop: 7 }] });
  expect([keys.length, formerMatches]).toEqual([3, [['2']]]);
});
