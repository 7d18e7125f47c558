// The Variant binary encoding of Apache Parquet (VariantEncoding.md), for the types that JSON can produce.

import { CLOSE_BRACE, CLOSE_BRACKET, OPEN_BRACE, OPEN_BRACKET, QUOTE } from '../../json/ascii.ts';
import { MAX_DIGITS } from '../../json/repairs.ts';
import { endOfValue, type Label, MalformedError, readLabel, shortIntegerAt } from '../../json/tokens.ts';
import { exactOf, longOf, survivesDouble, unscaled } from '../../schema/numbers.ts';
import { compareKeys } from '../../store/store.ts';
import { Bytes } from './bytes.ts';

const BASIC = { primitive: 0, shortString: 1, object: 2, array: 3 } as const;
const PRIMITIVE = { null: 0, true: 1, false: 2, int8: 3, double: 7, decimal4: 8, string: 16 } as const;
const VERSION = 1;
const LONGEST_SHORT_STRING = 63;
/** By their first letter. */
const LITERALS: ReadonlyMap<number | undefined, number> = new Map([
  [0x6e, PRIMITIVE.null],
  [0x74, PRIMITIVE.true],
  [0x66, PRIMITIVE.false],
]);
const FEW_MEMBERS = 16;
const SURROGATE = 0xd800;

interface ObjectField {
  readonly name: string;
  readonly id: number;
  readonly offset: number;
}

/** Encodes one JSON value after another, each with a dictionary of its own keys. */
export class VariantEncoder {
  readonly #narrowest: number;
  #bytes: Buffer = Buffer.alloc(0);
  #at = 0;
  #out = new Bytes();
  /** Every key of the value, in the order in which they came, and the id of each. */
  readonly #labels: Label[] = [];
  readonly #idsInOrder: number[] = [];
  #count = 0;
  /** Undefined for as long as the keys are the last value's, as they mostly are. Then the metadata is the same too. */
  #ids: Map<string, number> | undefined;
  #metadata = metadataOf([]);

  /** An integer takes the narrowest type that holds it, unless all are to be `longs`. */
  constructor({ longs = false } = {}) {
    this.#narrowest = longs ? 3 : 0;
  }

  /** Appends the `value` of the Variant for the JSON at `start` to `out`, and returns its `metadata`. */
  encode(bytes: Buffer, start: number, out: Bytes): Buffer {
    this.#bytes = bytes;
    this.#at = start;
    this.#out = out;
    this.#count = 0;
    this.#ids = undefined;
    this.#value();
    if (this.#ids || this.#count < this.#labels.length) {
      this.#metadata = metadataOf([...this.#dictionary().keys()]);
      this.#labels.length = this.#count;
    }
    return this.#metadata;
  }

  #value(): void {
    const bytes = this.#bytes;
    const start = this.#at;
    const first = bytes[start];
    if (first === OPEN_BRACE || first === OPEN_BRACKET) {
      if (first === OPEN_BRACE) this.#object();
      else this.#array();
      return;
    }
    const end = endOfValue(bytes, start);
    this.#at = end;
    if (first === QUOTE) {
      const header = this.#out.extend(1);
      this.#out.unquoted(bytes, start, end);
      this.#endString(header);
      return;
    }
    const integer = shortIntegerAt(bytes, start, end);
    if (integer !== undefined) this.#out.shortInteger(integer, this.#integerHeader(integer));
    else if (LITERALS.has(first)) this.#out.byte((LITERALS.get(first) as number) << 2);
    else this.#number(bytes.toString('latin1', start, end));
  }

  #member(offset: number): ObjectField {
    const place = this.#count;
    const label = readLabel(this.#bytes, this.#at, this.#labels[place]);
    this.#at += label.bytes.length;
    if (this.#ids || label !== this.#labels[place]) {
      const ids = this.#dictionary();
      if (!ids.has(label.name)) ids.set(label.name, ids.size);
      this.#labels[place] = label;
      this.#idsInOrder[place] = ids.get(label.name) as number;
    }
    this.#count++;
    return { name: label.name, id: this.#idsInOrder[place] as number, offset };
  }

  #dictionary(): Map<string, number> {
    this.#ids ??= new Map(
      this.#labels.slice(0, this.#count).map(({ name }, at) => [name, this.#idsInOrder[at] as number]),
    );
    return this.#ids;
  }

  #object(): void {
    const start = this.#out.length;
    const members: ObjectField[] = [];
    while (this.#more(CLOSE_BRACE)) {
      members.push(this.#member(this.#out.length - start));
      this.#value();
    }
    // Readers search the members by name. Their values may stay in the order in which they came.
    sortByName(members);
    const size = this.#out.length - start;
    const idWidth = offsetSizeFor(this.#count);
    const offsetWidth = offsetSizeFor(size);
    const large = members.length > 0xff ? 1 : 0;
    const header = BASIC.object | (((large << 4) | ((idWidth - 1) << 2) | (offsetWidth - 1)) << 2);
    let at = this.#prepend(start, header, members.length, members.length * (idWidth + offsetWidth) + offsetWidth);
    const { buffer } = this.#out;
    for (const { id } of members) at = putUnsigned(buffer, at, id, idWidth);
    for (const { offset } of members) at = putUnsigned(buffer, at, offset, offsetWidth);
    putUnsigned(buffer, at, size, offsetWidth);
  }

  #array(): void {
    const start = this.#out.length;
    const offsets = [0];
    while (this.#more(CLOSE_BRACKET)) {
      this.#value();
      offsets.push(this.#out.length - start);
    }
    const width = offsetSizeFor(this.#out.length - start);
    const count = offsets.length - 1;
    const header = BASIC.array | ((((count > 0xff ? 1 : 0) << 2) | (width - 1)) << 2);
    let at = this.#prepend(start, header, count, offsets.length * width);
    for (const offset of offsets) at = putUnsigned(this.#out.buffer, at, offset, width);
  }

  /** Steps over an opening bracket, a comma or the closing bracket, and tells whether a member or element follows. */
  #more(close: number): boolean {
    if (this.#bytes[this.#at++] === close) return false;
    if (this.#bytes[this.#at] !== close) return true;
    this.#at++;
    return false;
  }

  /** Moves a container's values up, behind its header, its count and room for its index. Returns where that room is. */
  #prepend(start: number, header: number, count: number, indexBytes: number): number {
    const countWidth = count > 0xff ? 4 : 1;
    const shift = 1 + countWidth + indexBytes;
    const end = this.#out.extend(shift);
    const { buffer } = this.#out;
    buffer.copyWithin(start + shift, start, end);
    buffer[start] = header;
    return putUnsigned(buffer, start + 1, count, countWidth);
  }

  /** Writes the header of the string whose bytes follow `start`. */
  #endString(start: number): void {
    const out = this.#out;
    const size = out.length - start - 1;
    if (size <= LONGEST_SHORT_STRING) {
      out.buffer[start] = BASIC.shortString | (size << 2);
      return;
    }
    const end = out.extend(4);
    out.buffer.copyWithin(start + 5, start + 1, end);
    out.buffer[start] = PRIMITIVE.string << 2;
    putUnsigned(out.buffer, start + 1, size, 4);
  }

  /** As in Spark's `parse_json`, an exponent makes a double. Here it does so only if no digit is lost. */
  #number(text: string): void {
    const exact = exactOf(text);
    if (!exact) throw new MalformedError('a value is not JSON');
    const hasExponent = text.includes('e') || text.includes('E');
    const point = text.indexOf('.');
    const long = point < 0 && !hasExponent ? longOf(text) : undefined;
    if (long !== undefined) {
      this.#out.integer(long, this.#integerHeader(Number(long)));
    } else if (hasExponent && survivesDouble(text)) {
      this.#out.byte(PRIMITIVE.double << 2);
      this.#out.double(Number(text));
    } else {
      const scale = hasExponent || point < 0 ? Math.max(0, -exact.exponent) : text.length - point - 1;
      const digits = scale <= MAX_DIGITS ? unscaled(exact, scale) : undefined;
      if (digits === undefined) this.#asString(text);
      else this.#decimal(digits, scale, Math.max(scale, exact.digits.length + exact.exponent + scale));
    }
  }

  #asString(text: string): void {
    const header = this.#out.extend(1);
    this.#out.text(text);
    this.#endString(header);
  }

  /** Returns the width of the integer that must follow. */
  #integerHeader(value: number): number {
    const near = Math.abs(value + 0.5);
    const step = Math.max(this.#narrowest, near < 2 ** 7 ? 0 : near < 2 ** 15 ? 1 : near < 2 ** 31 ? 2 : 3);
    this.#out.byte((PRIMITIVE.int8 + step) << 2);
    return 1 << step;
  }

  #decimal(digits: bigint, scale: number, precision: number): void {
    const step = precision <= 9 ? 0 : precision <= 18 ? 1 : 2;
    this.#out.byte((PRIMITIVE.decimal4 + step) << 2);
    this.#out.byte(scale);
    this.#out.integer(digits, 4 << step);
  }
}

function metadataOf(names: readonly string[]): Buffer {
  const strings = Buffer.from(names.join(''));
  const width = offsetSizeFor(Math.max(strings.length, names.length));
  const head = Buffer.alloc(1 + width * (names.length + 2));
  head[0] = VERSION | ((width - 1) << 6);
  let at = putUnsigned(head, 1, names.length, width) + width;
  let offset = 0;
  for (const name of names) {
    offset += Buffer.byteLength(name);
    at = putUnsigned(head, at, offset, width);
  }
  return Buffer.concat([head, strings]);
}

/** For the few members of most objects, `Array.sort` takes longer to start than this takes to finish. */
function sortByName(members: ObjectField[]): void {
  if (members.length > FEW_MEMBERS) members.sort((a, b) => compareNames(a.name, b.name));
  for (let next = 1; next < members.length; next++) {
    const member = members[next] as ObjectField;
    let at = next;
    for (; at > 0 && compareNames((members[at - 1] as ObjectField).name, member.name) > 0; at--)
      members[at] = members[at - 1] as ObjectField;
    members[at] = member;
  }
}

/** By UTF-8 bytes, as the specification asks. JavaScript's own order differs from that where surrogates begin. */
function compareNames(a: string, b: string): number {
  for (let at = 0; at < a.length && at < b.length; at++) {
    const left = a.charCodeAt(at);
    const right = b.charCodeAt(at);
    if (left !== right) return left < SURROGATE || right < SURROGATE ? left - right : compareKeys(a, b);
  }
  return a.length - b.length;
}

function offsetSizeFor(largest: number): number {
  return largest <= 0xff ? 1 : largest <= 0xffff ? 2 : largest <= 0xffffff ? 3 : 4;
}

function putUnsigned(buffer: Buffer, at: number, value: number, width: number): number {
  for (let byte = 0; byte < width; byte++) buffer[at + byte] = value >>> (8 * byte);
  return at + width;
}
