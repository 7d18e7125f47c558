import fc from 'fast-check';
import { expect, test } from 'vitest';
import { scan } from '../../shared/json/scan.ts';

const NAMES = ['a', 'b', '"', '\n', 'é'];
const spelled = fc.constantFrom(...NAMES.map((name) => JSON.stringify(name)), '"\\u0061"', '"\\u000A"', ' "b" ');
const objects = fc
  .array(fc.tuple(spelled, fc.constantFrom('1', '{"a":[]}', '"x"')))
  .map((members) => `{${members.map((member) => member.join(':'))}}`);
const edits = fc.array(fc.tuple(fc.constantFrom(...NAMES), fc.constantFrom('2', 'null', undefined)), { maxLength: 4 });

test('after any edits the text, the body and the members agree with a plain map', () => {
  fc.assert(
    fc.property(objects, edits, (text, steps) => {
      let { object } = scan(text);
      const model = JSON.parse(text);
      for (const [name, value] of steps) {
        object = value === undefined ? object.without(name) : object.with(name, value);
        if (value === undefined) delete model[name];
        else model[name] = JSON.parse(value);
        expect([JSON.parse(`{${object.body}}`), JSON.parse(object.text)]).toEqual([model, model]);
        expect(object.members()).toEqual(Object.entries(model).map(([key, each]) => [key, JSON.stringify(each)]));
      }
    }),
    { numRuns: 2000 },
  );
});

test.each([
  ['12', 12],
  ['-3', -3],
  ['1.7E12', 1.7e12],
  ['9007199254740993', undefined],
  ['1.5', undefined],
  ['"12"', undefined],
  ['null', undefined],
])('as an integer, %s is %s', (value, expected) => expect(scan(`{"n":${value}}`).object.integer('n')).toBe(expected));
