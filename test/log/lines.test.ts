import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Lines } from '../../shared/log/lines.ts';

const line = fc
  .tuple(fc.constantFrom('a', 'é', '表', '😀'), fc.constantFrom(0, 1, 900, 21_845, 32_768, 65_535, 65_536))
  .map(([char, count]) => char.repeat(count));
const steps = fc.array(fc.tuple(fc.nat(1), fc.option(fc.nat()), line), { maxLength: 12 });

test('lines of any size come out in order and as last set, though chunks are used again', async () => {
  await fc.assert(
    fc.asyncProperty(steps, async (all) => {
      const pairs = [0, 1].map(() => [new Lines(0), []]);
      for (const [which, again, text] of all) {
        const [lines, model] = pairs[which];
        const number = again === null || model.length === 0 ? lines.add('id', 'first') : again % model.length;
        lines.set(number, text);
        model[number] = text;
      }
      for (const [lines, model] of pairs) {
        expect(model.every((text, number) => lines.get(number) === text)).toBe(true);
        const text = await lines.drain((runs) => Buffer.concat(runs).toString());
        expect(text === model.map((each) => `${each}\n`).join('')).toBe(true);
      }
    }),
  );
});
