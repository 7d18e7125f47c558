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
  const [toInt, toTimestamp] = ['int', 'timestamp'].map((name) => cel.parse(`${name}(before)`));
  return cel
    .registerFunction('round(double, int): double', round)
    .registerFunction('round(int, int): double', (value: bigint, places: bigint) => round(Number(value), places))
    .registerFunction(`string.${TWIN}matches(string): bool`, (text: string, pattern: string) =>
      patternOf(pattern).test(text),
    )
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

/** Half away from zero. Digits past the fifteenth are the noise of floating point, and must not decide a half. */
function round(value: number, places: bigint): number {
  const [digits, exponent] = Math.abs(value).toExponential(14).split('e');
  const scaled = Math.round(Number(`${digits}e${Number(exponent) + Number(places)}`));
  return scaled < 1e15 ? Math.sign(value) * Number(`${scaled}e${-places}`) : value;
}

function fail(code: string): never {
  throw new (celLibrary().EvaluationError)({ code, message: code });
}
