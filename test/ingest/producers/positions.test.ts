import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { position } from '../../../shared/model/position.ts';
import { PRODUCERS, sample } from './producers.ts';
import { change } from './read.ts';

/** Whole numbers that crowd where a spelling gains a digit or a byte, and where doubles stop being exact. */
function wholeNumber(bits) {
  const max = 2n ** BigInt(bits) - 1n;
  const edge = fc.oneof(
    fc.integer({ min: 0, max: 40 }).map((power) => 10n ** BigInt(power)),
    fc.integer({ min: 0, max: bits }).map((power) => 2n ** BigInt(power)),
    fc.constantFrom(2n ** 53n, 10n ** 6n),
  );
  const nearEdge = fc.tuple(edge, fc.bigInt(-1n, 1n)).map(([at, step]) => (at + step > max ? max : at + step));
  return fc.oneof(nearEdge, fc.bigInt(0n, max));
}

/** Two places that first differ in any one field, often by one, while the later fields say whatever they like. */
function earlierAndLater(bits) {
  const place = fc.tuple(...bits.map(wholeNumber));
  return fc
    .tuple(place, place, fc.nat(bits.length - 1), fc.boolean())
    .map(([later, other, field, adjacent]) => [
      [...later.slice(0, field), adjacent ? later[field] - 1n : other[field], ...other.slice(field + 1)],
      later,
      field,
    ])
    .filter(([earlier, later, field]) => earlier[field] >= 0n && earlier[field] < later[field]);
}

describe.each(PRODUCERS.filter(({ bits }) => bits.length > 0))('$name', (producer) => {
  test('positions sort in the order of the source, though the events arrive the other way round', () => {
    const positionAt = (place, arrival) => {
      const { event, key } = sample(producer, 'u', place);
      const { position: shared, row = '' } = change(event, { key });
      return position(0, 2, shared + row, arrival);
    };
    fc.assert(
      fc.property(earlierAndLater(producer.bits), ([earlier, later]) => {
        expect(positionAt(earlier, 'z') < positionAt(later, 'a')).toBe(true);
      }),
      { numRuns: 200 },
    );
  });
});
