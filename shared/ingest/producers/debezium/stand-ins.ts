// Values that Debezium writes where it does not have the real one. Both kinds are judged before decoding.

import type { JsonObject } from '../../../json/object.ts';
import { type Json, quote } from '../../../json/text.ts';
import type { Struct } from './schema.ts';

const UNAVAILABLE = '__debezium_unavailable_value';
const BYTES = Buffer.from(UNAVAILABLE);
const SCALARS = [UNAVAILABLE, BYTES.toString('base64'), BYTES.toString('hex')].map(quote);
const HSTORE = `{"${UNAVAILABLE}":"${UNAVAILABLE}"}`;

/**
 * The placeholder for an unchanged TOAST or LOB value, as each type of column spells it. Some PostgreSQL types have
 * none (`vector`, `geometry` and most kinds of array among them): Debezium sends a null that looks like any other.
 */
const PLACEHOLDERS: readonly Json[] = [
  ...SCALARS,
  ...SCALARS.map((scalar) => `[${scalar}]`),
  `[${BYTES.join(',')}]`,
  '["b68a35a7-17ad-35b3-af2a-ae46edb4545a"]',
  HSTORE,
  quote(HSTORE),
];

function isPlaceholder(value: Json): boolean {
  return value.length > UNAVAILABLE.length && PLACEHOLDERS.includes(value);
}

/** Returns this very object when it has no placeholder. */
export function withoutPlaceholders(image: JsonObject): JsonObject {
  return image.values.some(isPlaceholder) ? image.filter((_, value) => !isPlaceholder(value)) : image;
}

const TYPE_FALLBACKS = [
  /false|""|\[\]|\{\}|"\{\}"/,
  /"?0(?:\.0+)?"?|0E-\d+/,
  /"AA=="|\{"scale":\d+,"value":"AA=="\}/,
  /"1970-01-01Z?"|"(?:1970-01-01T)?00:00:00(?:\.0+)?Z?"|"P0Y0M0DT0H0M0S"/,
  /"00000000-0000-0000-0000-000000000000"/,
  /\{"x":0\.0,"y":0\.0,.*/,
];
const TYPE_FALLBACK = new RegExp(`^(?:${TYPE_FALLBACKS.map(({ source }) => source).join('|')})$`);

/**
 * By default PostgreSQL logs only the key of a deleted row. Debezium must still fill its NOT NULL columns, and uses
 * the column's default or else the zero of its type.
 */
export function fillerIn(image: JsonObject, struct: Struct | undefined): string[] {
  return image
    .members()
    .filter(([name, value]) => TYPE_FALLBACK.test(value) || struct?.defaults.get(name) === value)
    .map(([name]) => name);
}
