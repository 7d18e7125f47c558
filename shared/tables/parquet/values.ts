import { QUOTE } from '../../json/ascii.ts';
import { type Json, kindOf, textOf } from '../../json/text.ts';
import { shortIntegerAt } from '../../json/tokens.ts';
import { bigEndian, exactOf, longOf, survivesDouble, unscaled } from '../../schema/numbers.ts';
import { decimalOf } from '../../schema/schema.ts';
import { daysOf, microsOf } from '../../schema/times.ts';
import { Bytes } from './bytes.ts';
import type { Leaf } from './layout.ts';

/**
 * Appends the JSON value from `start` to `end` in Parquet's plain encoding. If it does not fit the column, appends
 * nothing and returns false.
 */
export type Put = (bytes: Buffer, start: number, end: number, out: Bytes) => boolean;

type PutJson = (value: Json, out: Bytes) => boolean;

const LETTER_F = 0x66;
const LETTER_T = 0x74;
const BASE64 = /^[A-Za-z0-9+/]*={0,2}$/;

/**
 * An inferred column takes only what it can give back unchanged. One that `columnTypes` has `declared` also converts:
 * `"12.50"` to a number, any value to a string, and a number to the nearest double.
 */
export function putFor(leaf: Leaf, declared: boolean): Put {
  if (leaf.type === 'json') return putSpan;
  const convert = conversionFor(leaf, declared);
  const put: Put = (bytes, start, end, out) => convert(bytes.toString('utf8', start, end), out);
  if (leaf.type === 'timestamp') return rememberingLast(put);
  const shortcut = SHORTCUTS[leaf.type];
  return shortcut ? (bytes, start, end, out) => shortcut(bytes, start, end, out) || put(bytes, start, end, out) : put;
}

/** For the usual values of the usual types, which need no string to be made of them. */
const SHORTCUTS: Readonly<Partial<Record<string, Put>>> = {
  string(bytes, start, end, out) {
    if (bytes[start] !== QUOTE) return false;
    const at = out.extend(4);
    out.unquoted(bytes, start, end);
    return out.setLength(at);
  },
  long(bytes, start, end, out) {
    const value = shortIntegerAt(bytes, start, end);
    if (value !== undefined) out.shortInteger(value, 8);
    return value !== undefined;
  },
  boolean(bytes, start, _, out) {
    if (bytes[start] !== LETTER_T && bytes[start] !== LETTER_F) return false;
    out.byte(bytes[start] === LETTER_T ? 1 : 0);
    return true;
  },
};

function conversionFor(leaf: Leaf, declared: boolean): PutJson {
  const read = declared ? textOf : (value: Json) => value;
  switch (leaf.type) {
    case 'string':
      return (value, out) => declared && putText(value, out);
    case 'boolean':
      return (value, out) => putBoolean(read(value), out);
    case 'long':
      return (value, out) => putInteger(longOf(read(value)), 8, out);
    case 'double':
      return (value, out) => putDouble(read(value), declared, out);
    case 'date':
      return (value, out) => putInteger(daysOf(textOf(value)), 4, out);
    case 'timestamp':
      return (value, out) => putInteger(microsOf(textOf(value)), 8, out);
    case 'binary':
      return (value, out) => kindOf(value) === 'string' && putBase64(textOf(value), out);
    default:
      return decimals(leaf, read);
  }
}

export function putText(text: string, out: Bytes): true {
  const at = out.extend(4);
  out.text(text);
  return out.setLength(at);
}

export function putBytes(bytes: Buffer, out: Bytes): true {
  return putSpan(bytes, 0, bytes.length, out);
}

function putSpan(bytes: Buffer, start: number, end: number, out: Bytes): true {
  const at = out.extend(4);
  out.copy(bytes, start, end);
  return out.setLength(at);
}

function putBase64(text: string, out: Bytes): boolean {
  return text.length % 4 === 0 && BASE64.test(text) && putBytes(Buffer.from(text, 'base64'), out);
}

function putBoolean(text: string, out: Bytes): boolean {
  if (text !== 'true' && text !== 'false') return false;
  out.byte(text === 'true' ? 1 : 0);
  return true;
}

function putInteger(value: bigint | number | undefined, width: number, out: Bytes): boolean {
  if (value !== undefined) out.integer(BigInt(value), width);
  return value !== undefined;
}

function putDouble(text: string, rounding: boolean, out: Bytes): boolean {
  const double = Number(text);
  if (!Number.isFinite(double) || !(rounding ? exactOf(text) : survivesDouble(text))) return false;
  out.double(double);
  return true;
}

/** Neighbouring rows often share a time. */
function rememberingLast(put: Put): Put {
  const [json, plain] = [new Bytes(), new Bytes()];
  return (bytes, start, end, out) => {
    let same = json.length === end - start ? 0 : -1;
    while (same >= 0 && same < json.length && json.buffer[same] === bytes[start + same]) same++;
    if (same !== json.length) {
      json.length = plain.length = 0;
      json.copy(bytes, start, end);
      put(bytes, start, end, plain);
    }
    out.copy(plain.buffer, 0, plain.length);
    return plain.length > 0;
  };
}

function decimals({ type, physical, width }: Leaf, read: (value: Json) => string): PutJson {
  const { precision = 0, scale = 0 } = decimalOf(type) ?? {};
  return (value, out) => {
    const exact = exactOf(read(value));
    const digits = exact && unscaled(exact, scale, precision);
    if (digits === undefined || physical !== 'FIXED_LEN_BYTE_ARRAY') return putInteger(digits, width, out);
    if (width === 16) out.integer(digits, width, false);
    else out.append(bigEndian(digits, width));
    return true;
  };
}
