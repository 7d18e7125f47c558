import { expect, test } from 'vitest';
import { asDouble, differences } from './cells.ts';

const TABLE = { key: ['id'], forms: { score: asDouble } };

test.each([
  ['keys that are one double', '{"id":9007199254740992}', '{"id":9007199254740993}'],
  ['unsigned integers one apart', '{"id":1,"v":18446744073709551615}', '{"id":1,"v":18446744073709551614}'],
  ['nested decimals that are one double', '{"id":1,"v":[0.1]}', '{"id":1,"v":[0.10000000000000000001]}'],
  ['numbers of opposite sign', '{"id":1,"v":-10}', '{"id":1,"v":10}'],
  ['numbers a power of ten apart', '{"id":1,"v":100}', '{"id":1,"v":10}'],
  ['neighbouring doubles', '{"id":1,"score":0.3}', '{"id":1,"score":0.30000000000000004}'],
  ['a number and its text', '{"id":1,"v":1}', '{"id":1,"v":"1"}'],
  ['texts that spell one number', '{"id":1,"v":"1.0"}', '{"id":1,"v":"1"}'],
  ['a null and an absent column', '{"id":1,"v":null}', '{"id":1}'],
])('%s differ, whichever the database holds', (_, one, other) => {
  expect(differences([one], [other], TABLE)).not.toEqual([]);
  expect(differences([other], [one], TABLE)).not.toEqual([]);
});

test('a lost row, a ghost and a repeated row each differ', () => {
  expect(differences(['{"id":1}', '{"id":2}'], ['{"id":2}', '{"id":2}', '{"id":3}'], TABLE)).toHaveLength(3);
});

test('one value in two spellings does not differ', () => {
  const [stored, claimed] = [
    '{"id": 1, "v": 1500.00, "score": 2e23}',
    '{"score":1.9999999999999998E23,"v":1.5E3,"id":1}',
  ];
  expect(differences([stored], [claimed], TABLE)).toEqual([]);
});
