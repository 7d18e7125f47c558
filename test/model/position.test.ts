import fc from 'fast-check';
import { expect, test } from 'vitest';
import { JsonObject } from '../../shared/json/object.ts';
import { epochOf, position, sortableName, sourcePosition } from '../../shared/model/position.ts';

const order = (a, b) => (a < b ? -1 : a > b ? 1 : 0);
const number = fc.nat(130).chain((digits) => fc.bigInt(0n, 10n ** BigInt(digits)));
const numbers = fc.array(fc.oneof(number, fc.bigInt(8n, 11n)), { maxLength: 3 });

test('positions sort as their numbers do, whatever their lengths and whatever follows them', () => {
  fc.assert(
    fc.property(numbers, numbers, (a, b) => {
      const expected = a.map((each, at) => (at < b.length ? order(each, b[at]) : 1)).find(Boolean) ?? -1;
      const text = (list, arrival) => position(0, 2, sourcePosition(...list.map(String)), arrival);
      expect(order(text(a, 'a1'), text(b, 'a2'))).toBe(expected);
    }),
    { numRuns: 2000 },
  );
});

test('leading zeros change nothing, and what is no whole number is no position', () => {
  expect(sourcePosition('000123', '00')).toBe('c123a0');
  for (const bad of ['', '-1', '1.5', 'REDACTED', undefined]) expect(sourcePosition('1', bad)).toBeUndefined();
});

test('a later epoch beats any position, and can be read back', () => {
  expect(position(10, 0, '', '') > position(9, 2, sourcePosition('9'.repeat(99)), '')).toBe(true);
  expect(epochOf(JsonObject.from([['position', `"${position(10, 0, '', '')}"`]]))).toBe(10);
});

test('names sort as their bytes do, in ASCII that needs no escape', () => {
  const name = fc.string({ unit: fc.constantFrom(...' !"#$[\\]a~é\u007f\n😀'), maxLength: 4 });
  fc.assert(
    fc.property(name, name, (a, b) => {
      expect(order(`${sortableName(a)}a1`, `${sortableName(b)}a2`)).toBe(
        Buffer.compare(Buffer.from(a), Buffer.from(b)) || -1,
      );
      expect(sortableName(a)).toMatch(/^[!#-[\]-~]+$/);
    }),
    { numRuns: 2000 },
  );
});
