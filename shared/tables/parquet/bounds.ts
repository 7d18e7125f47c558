import { floatAt, type Leaf } from './layout.ts';

/** No value of a column is below `lower` or above `upper`. Both are in the plain encoding, without a length. */
export interface Bounds {
  readonly lower: Buffer;
  readonly upper: Buffer;
}

/** Enough for a uuid. Longer strings are cut. */
const MAX_BOUND_BYTES = 36;

const SIGN_BIT = 0x80;

/** Compares the values that start at two places in a column's plain bytes. */
type Compare = (plain: Buffer, a: number, b: number) => number;

const COMPARE: Readonly<Record<Exclude<Leaf['physical'], 'FIXED_LEN_BYTE_ARRAY'>, Compare>> = {
  BOOLEAN: (plain, a, b) => (plain[a] as number) - (plain[b] as number),
  INT32: (plain, a, b) => int32At(plain, a) - int32At(plain, b),
  INT64: (plain, a, b) =>
    int32At(plain, a + 4) - int32At(plain, b + 4) || (int32At(plain, a) >>> 0) - (int32At(plain, b) >>> 0),
  FLOAT: (plain, a, b) => plain.readFloatLE(a) - plain.readFloatLE(b),
  DOUBLE: (plain, a, b) => plain.readDoubleLE(a) - plain.readDoubleLE(b),
  BYTE_ARRAY: (plain, a, b) => {
    // Strings that agree past the cut give the same bounds.
    const left = Math.min(int32At(plain, a), MAX_BOUND_BYTES + 1);
    const right = Math.min(int32At(plain, b), MAX_BOUND_BYTES + 1);
    return compareBytes(plain, a + 4, b + 4, Math.min(left, right)) || left - right;
  },
};

/** Undefined without values, and for types that no query filters by order. */
export function boundsOf(leaf: Leaf, plain: Buffer): Bounds | undefined {
  const { physical, width } = leaf;
  if (plain.length === 0 || (width === 0 && leaf.type !== 'string')) return undefined;
  const compare: Compare =
    physical === 'FIXED_LEN_BYTE_ARRAY'
      ? (bytes, a, b) => bytes.readInt8(a) - bytes.readInt8(b) || compareBytes(bytes, a, b, width)
      : COMPARE[physical];
  let [least, greatest] = [0, 0];
  for (let at = 0; at < plain.length; at += width || 4 + int32At(plain, at)) {
    const order = compare(plain, at, greatest);
    if (order > 0) greatest = at;
    else if (order < 0 && compare(plain, at, least) < 0) least = at;
  }
  if (width > 0) {
    const copy = (at: number): Buffer => Buffer.from(plain.subarray(at, at + width));
    const bounds = { lower: copy(least), upper: copy(greatest) };
    return physical === 'FLOAT' || physical === 'DOUBLE' ? floatingBounds(leaf, plain, bounds) : bounds;
  }
  const text = (at: number): Buffer => plain.subarray(at + 4, at + 4 + int32At(plain, at));
  const upper = roundedUp(text(greatest));
  return upper && { lower: roundedDown(text(least)), upper };
}

/** Engines disagree on where NaN sorts, so with one there are no bounds. Parquet wants a zero as -0 below and +0 above. */
function floatingBounds(leaf: Leaf, plain: Buffer, { lower, upper }: Bounds): Bounds | undefined {
  for (let at = 0; at < plain.length; at += leaf.width) if (Number.isNaN(floatAt(leaf, plain, at))) return undefined;
  if (floatAt(leaf, lower) === 0) lower[leaf.width - 1] = SIGN_BIT;
  if (floatAt(leaf, upper) === 0) upper[leaf.width - 1] = 0;
  return { lower, upper };
}

/** The bounds of several row groups together. */
export function widest(leaf: Leaf, all: readonly Bounds[]): Bounds | undefined {
  const plain = all
    .flatMap(({ lower, upper }) => [lower, upper])
    .flatMap((bound) => (leaf.width > 0 ? [bound] : [Uint8Array.of(bound.length, 0, 0, 0), bound]));
  return boundsOf(leaf, Buffer.concat(plain));
}

/** `readInt32LE` without its checks, which cost more than the comparison. */
function int32At(bytes: Buffer, at: number): number {
  return (
    (bytes[at] as number) |
    ((bytes[at + 1] as number) << 8) |
    ((bytes[at + 2] as number) << 16) |
    ((bytes[at + 3] as number) << 24)
  );
}

function compareBytes(bytes: Buffer, a: number, b: number, count: number): number {
  for (let at = 0; at < count; at++) {
    const difference = (bytes[a + at] as number) - (bytes[b + at] as number);
    if (difference !== 0) return difference;
  }
  return 0;
}

/** Cut between characters, so that it is still UTF-8. */
function roundedDown(text: Buffer): Buffer {
  let end = Math.min(text.length, MAX_BOUND_BYTES);
  while (end < text.length && ((text[end] as number) & 0xc0) === 0x80) end--;
  return Buffer.from(text.subarray(0, end));
}

/** Cut, with its last character replaced by the next one. Undefined if no character has a next of the same length. */
function roundedUp(text: Buffer): Buffer | undefined {
  const cut = roundedDown(text);
  if (cut.length === text.length) return cut;
  const last = cut.findLastIndex((byte, at) => (byte < 0x7f || (byte >= 0x80 && byte < 0xbf)) && !continues(cut, at));
  if (last < 0) return undefined;
  cut[last] = (cut[last] as number) + 1;
  return cut.subarray(0, last + 1);
}

function continues(text: Buffer, at: number): boolean {
  return ((text[at + 1] ?? 0) & 0xc0) === 0x80;
}
