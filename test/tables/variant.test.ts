import fc from 'fast-check';
import { decodeVariantColumn } from 'hyparquet/src/variant.js';
import { expect, test } from 'vitest';
import { VariantEncoder } from '../../shared/tables/parquet/variant.ts';
import { variantOf } from './values.ts';

const hex = (json, encoder = undefined) => variantOf(json, encoder).value.toString('hex');

test.each([
  ['127', '0c7f'],
  ['-128', '0c80'],
  ['128', '108000'],
  ['-32769', '14ff7fffff'],
  ['2147483648', '180000008000000000'],
  ['-999999999999999', '180180395b8172fcff'],
  ['9223372036854775807', '18ffffffffffffff7f'],
  ['-9223372036854775808', '180000000000000080'],
  ['9223372036854775808', '280000000000000000800000000000000000'],
  ['1.10', '20026e000000'],
  ['-0.5', '2001fbffffff'],
  ['0.0000000001', '240a0100000000000000'],
  [`-${'9'.repeat(38)}`, '280001000000c0dd75f6853b79a557b3c4b4'],
  ['1e0', '1c000000000000f03f'],
  ['1.0000000000000000001e1', '28120100e8890423c78a0000000000000000'],
])('the number %s keeps every digit in the narrowest type', (json, bytes) => {
  expect(hex(json)).toBe(bytes);
});

test('a number that neither a double nor a decimal holds becomes its own text', () => {
  expect(decodeVariantColumn(variantOf('[1.00000000000000000001e60]'))).toEqual(['1.00000000000000000001e60']);
});

test('with longs, a small integer is a long too', () => {
  expect(hex('0', new VariantEncoder({ longs: true }))).toBe('180000000000000000');
});

test('a string is short up to 63 bytes, not characters', () => {
  expect(hex(`"${'é'.repeat(31)}a"`).slice(0, 2)).toBe('fd');
  expect(hex(`"${'é'.repeat(32)}"`).slice(0, 10)).toBe('4040000000');
});

test('members are sorted by their UTF-8 bytes, which puts an emoji after U+FF5E', () => {
  const decoded = decodeVariantColumn(variantOf('{"😀":1,"～":2,"b":3,"ab":4,"a":5,"B":6}'));
  expect(Object.keys(decoded)).toEqual(['B', 'a', 'ab', 'b', '～', '😀']);
});

test('containers of more than 255 members and 65,535 bytes take wider counts, ids and offsets', () => {
  const wide = Object.fromEntries(Array.from({ length: 300 }, (_, at) => [`k${at}`, 'x'.repeat(at * 2)]));
  const value = { wide, list: Object.values(wide) };
  expect(decodeVariantColumn(variantOf(JSON.stringify(value)))).toEqual(value);
});

test('any values, one after another through one encoder, are what hyparquet reads back', () => {
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 4 },
      fc.oneof(fc.constant(null), fc.boolean(), fc.integer(), fc.string({ unit: 'binary' }), fc.string()),
      fc.array(tie('value'), { maxLength: 4 }),
      fc.dictionary(fc.constantFrom('a', 'A', 'b', '', '"\\', 'é'), tie('value'), { noNullPrototype: true }),
    ),
  }));
  const encoder = new VariantEncoder();
  fc.assert(
    fc.property(value, (each) => {
      const json = JSON.stringify([each]);
      const variant = variantOf(json, encoder);
      expect(decodeVariantColumn(variant)).toEqual([each]);
      expect(variant).toEqual(variantOf(json));
    }),
    { numRuns: 500 },
  );
});
