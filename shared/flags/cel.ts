// The CEL that flags are written in: the library's, made to fit JSON's numbers, and held to the specification where the
// library would hang or give a wrong value.
import type { Environment } from '@marcbachmann/cel-js';
import type { RE2JS } from 're2js';
import { Cache } from '../json/cache.ts';
import { parseInstant } from '../model/uuid.ts';
import { celLibrary, re2Library } from './libraries.cjs';

/** A call to one of these goes to its twin, which has `TWIN` before its name. The library lets none be replaced. */
export const REPLACED_FUNCTIONS: readonly string[] = ['matches', 'int', 'timestamp'];
export const TWIN = '_';

const ARITHMETIC: Readonly<Record<string, (a: number, b: number) => number>> = {
  '+': (a, b) => a + b,
  '-': (a, b) => a - b,
  '*': (a, b) => a * b,
  '/': (a, b) => a / b,
};

/** The code of the error for `"3" == 3`. CEL says false, which would let a filter misjudge every row of a CSV file. */
export const TEXT_AGAINST_VALUE = 'text_against_value';

const NUMBER_TEXT = /^\s*[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?\s*$/i;
const BOOLEAN_TEXT = /^(?:t|f|true|false|0|1)$/i;

const patterns = new Cache<string, RE2JS>(100_000);

let shared: Environment | undefined;

/** It is made at the first expression, so flags without one do not pay for it. */
export function celEnvironment(): Environment {
  shared ??= withFunctions(
    new (celLibrary().Environment)({ enableOptionalTypes: true, homogeneousAggregateLiterals: false })
      .registerVariable('row', 'map')
      .registerVariable('before', 'dyn')
      .registerVariable('meta', 'map'),
  );
  return shared;
}

/** RE2 takes linear time, where JavaScript's own engine may never finish. Throws for an invalid pattern. */
export function patternOf(text: string): RE2JS {
  return patterns.remember(text, () => re2Library().RE2JS.compile(text));
}

function withFunctions(cel: Environment): Environment {
  // One column may hold both 20 and 19.9.
  for (const [operator, apply] of Object.entries(ARITHMETIC)) {
    const mixed = (a: number | bigint, b: number | bigint): number => apply(Number(a), Number(b));
    cel.registerOperator(`int ${operator} double: double`, mixed).registerOperator(`double ${operator} int`, mixed);
  }
  const [isEqual, isIn] = ['==', 'in'].map((operator) => cel.parse(`before[0] ${operator} before[1]`));
  const [toInt, toTimestamp] = ['int', 'timestamp'].map((name) => cel.parse(`${name}(before)`));
  return cel
    .registerFunction('round(double, int): double', round)
    .registerFunction('round(int, int): double', (value: bigint, places: bigint) => round(Number(value), places))
    .registerFunction(`string.${TWIN}matches(string): bool`, (text: string, pattern: string) =>
      patternOf(pattern).test(text),
    )
    .registerFunction(`${TWIN}equals(dyn, dyn): bool`, (a: unknown, b: unknown) => {
      if (typeof a === 'object' && typeof b === 'object') return isEqual?.({ before: [a, b] });
      return typeof a === typeof b ? a === b : isEqual?.({ before: [a, b] }) || neverEqual(a, b);
    })
    .registerFunction(`${TWIN}in(dyn, dyn): bool`, (value: unknown, all: unknown) => {
      if (isIn?.({ before: [value, all] })) return true;
      const others: unknown[] = all instanceof Map ? [...all.keys()] : Array.isArray(all) ? all : [];
      // A list that has both `4` and `"4"` was written for either type.
      const isText = (each: unknown): boolean => typeof each === 'string';
      if (others.every((each) => each === null || isText(each) !== isText(value)))
        for (const each of others) neverEqual(value, each);
      return false;
    })
    .registerFunction(`${TWIN}int(dyn): int`, (value: unknown) => {
      // The library reads empty text as 0, and lets a double overflow.
      const whole = value === '' ? undefined : (toInt?.({ before: value }) as bigint);
      return whole !== undefined && BigInt.asIntN(64, whole) === whole ? whole : fail('int_conversion_error');
    })
    .registerFunction(`${TWIN}timestamp(dyn): google.protobuf.Timestamp`, (value: unknown) =>
      // The library reads a time without a zone in the machine's.
      typeof value === 'string'
        ? new Date(parseInstant(value) ?? fail('invalid_timestamp'))
        : toTimestamp?.({ before: value }),
    );
}

/** For values of different types. Text that reads as a value of the other's type was surely meant to be one. */
function neverEqual(a: unknown, b: unknown): false {
  const [text, other] = typeof a === 'string' ? [a, typeof b] : [b, typeof a];
  const alike = other === 'boolean' ? BOOLEAN_TEXT : other === 'bigint' || other === 'number' ? NUMBER_TEXT : undefined;
  return typeof text === 'string' && alike?.test(text) ? fail(TEXT_AGAINST_VALUE) : false;
}

/** Half away from zero. Digits past the fifteenth are the noise of floating point, and must not decide a half. */
function round(value: number, places: bigint): number {
  const [digits, exponent] = Math.abs(value).toExponential(14).split('e');
  const scaled = Math.round(Number(`${digits}e${Number(exponent) + Number(places)}`));
  return scaled < 1e15 ? Math.sign(value) * Number(`${scaled}e${-places}`) : value;
}

function fail(code: string): never {
  throw new (celLibrary().EvaluationError)({ code, message: code });
}
