import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { scan } from '../../shared/json/scan.ts';
import { JSON_LIMITS } from '../../shared/json/scanner.ts';
import { jsonText, mutated, numberText, parses } from './arbitraries.ts';

describe('against JSON.parse', () => {
  test('valid text is accepted, on one line and with the same meaning', () => {
    fc.assert(
      fc.property(jsonText, (text) => {
        const scanned = scan(text);
        expect(scanned.ok).toBe(true);
        expect(scanned.text).not.toMatch(/[\n\r\t]/);
        if (scanned.repairs.every((repair) => repair === 'duplicate_key')) {
          expect(JSON.parse(scanned.text)).toEqual(JSON.parse(text));
        }
        expect(scan(scanned.text)).toMatchObject({ text: scanned.text, repairs: [] });
      }),
      { numRuns: 2000 },
    );
  });

  test('damaged text is accepted exactly when JSON.parse accepts it', () => {
    const verdicts = new Set();
    fc.assert(
      fc.property(mutated(jsonText), (text) => {
        verdicts.add(parses(text));
        return scan(text).ok === parses(text);
      }),
      { numRuns: 10_000 },
    );
    expect(verdicts.size).toBe(2);
  });

  test('every short text over the punctuation of JSON gets the same verdict', () => {
    let texts = [''];
    for (let length = 1; length <= 4; length++) {
      texts = texts.flatMap((text) => [...'{}[]",:\\01-.e '].map((char) => text + char));
      expect(texts.filter((text) => scan(text).ok !== parses(text))).toEqual([]);
    }
  });

  test.each([
    'NaN',
    '[1,]',
    '{"a":1,}',
    "{'a':1}",
    '01',
    '1.',
    '"\t"',
    '"\\x41"',
    '"\\u12"',
    '{} {}',
    '\ufeff{}',
    'nul',
  ])('%j is refused', (text) => expect(scan(text)).toMatchObject({ ok: false, code: 'invalid_json' }));
});

describe('numbers', () => {
  test('any number keeps its text, at any depth', () => {
    fc.assert(
      fc.property(numberText, (number) => {
        const { text, repairs } = scan(`{ "a": ${number}, "b": [ {"c": ${number}} ] }`);
        const value = repairs.length > 0 ? `"${number}"` : number;
        expect(text).toBe(`{"a":${value},"b":[{"c":${value}}]}`);
      }),
      { numRuns: 2000 },
    );
  });

  test.each([
    ...['9007199254740993', '1.10', '-0.0', '4.5e+60', '1E2', '0e999', '12345678901234567890.123456789'],
    ...['9'.repeat(38), `-${'9'.repeat(38)}`, `0.${'1'.repeat(38)}`],
  ])('%s is left as it is', (number) => expect(scan(number)).toMatchObject({ text: number, repairs: [] }));

  test.each(['9'.repeat(39), `1.${'0'.repeat(38)}`, '1e400', '-1e400', '1e-400'])('%s becomes text', (number) =>
    expect(scan(number)).toMatchObject({ text: `"${number}"`, repairs: ['number_as_text'] }),
  );
});

describe('repairs', () => {
  test.each([
    ['{"a":1,"b":2,"a":3}', '{"a":3,"b":2}', ['duplicate_key']],
    ['{"x":[{"a":1,"\\u0061":2}]}', '{"x":[{"a":2}]}', ['duplicate_key']],
    ['{"a":"x\\ud83dy"}', '{"a":"x\ufffdy"}', ['lone_surrogate']],
    ['{"\\ud800":1,"\\udc00":2}', '{"\ufffd":2}', ['duplicate_key', 'lone_surrogate']],
    ['{"a":"\\ud83d\\ude00","A":"\\\\ud800"}', '{"a":"\\ud83d\\ude00","A":"\\\\ud800"}', []],
  ])('%s becomes %s', (input, text, repairs) => expect(scan(input)).toMatchObject({ text, repairs }));

  test('a duplicate among many keys is found', () => {
    const members = Array.from({ length: 100 }, (_, at) => `"k${at}":0`);
    expect(scan(`{${members},"k7":1}`).object.get('k7')).toBe('1');
  });
});

describe('limits', () => {
  const nested = (depth) => '['.repeat(depth) + ']'.repeat(depth);

  test('nesting is accepted up to the limit, and a million brackets are refused by its name', () => {
    expect(scan(nested(JSON_LIMITS.nesting)).ok).toBe(true);
    for (const depth of [JSON_LIMITS.nesting + 1, 1_000_000]) {
      expect(scan(nested(depth))).toMatchObject({ code: 'limit_exceeded', message: expect.stringContaining('512') });
    }
  });

  test('too long a key, and too many keys, are refused', () => {
    expect(scan(`{"${'k'.repeat(JSON_LIMITS.keyLength + 1)}":1}`).code).toBe('limit_exceeded');
    expect(scan(`[${'{"a":1},'.repeat(JSON_LIMITS.keysPerEvent + 1)}0]`).code).toBe('limit_exceeded');
  });

  test('a string of millions of escapes is read', () => {
    expect(scan(`{"a":"${'\\n'.repeat(4_000_000)}"}`).ok).toBe(true);
  });
});

test('an error says where, and does not quote the text', () => {
  expect(scan('{"secret": nope}').message).toBe('Not valid JSON: expected a value at character 12');
});

test('__proto__ is a name like any other', () => {
  const { object } = scan('{"__proto__":{"polluted":true}}');
  expect(object.with('constructor', '1').text).toBe('{"__proto__":{"polluted":true},"constructor":1}');
  expect(object.has('toString')).toBe(false);
});
