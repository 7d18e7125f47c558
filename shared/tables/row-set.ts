import { crc32 } from 'node:zlib';

const BITS_IN = Uint8Array.from({ length: 256 }, (_, byte) => byte.toString(2).replaceAll('0', '').length);

/** Some rows of one file, by their numbers. */
export class RowSet {
  readonly bits: Buffer;

  constructor(bits: Buffer) {
    this.bits = bits;
  }

  static empty(rows: number): RowSet {
    return new RowSet(Buffer.alloc(Math.ceil(rows / 8)));
  }

  get size(): number {
    let size = 0;
    for (let at = 0; at < this.bits.length; at++) size += BITS_IN[this.bits[at] as number] as number;
    return size;
  }

  has(row: number): boolean {
    return (((this.bits[row >> 3] as number) >> (row & 7)) & 1) === 1;
  }

  add(row: number): void {
    this.bits[row >> 3] = (this.bits[row >> 3] as number) | (1 << (row & 7));
  }

  /** In ascending order. */
  rows(): number[] {
    const rows: number[] = [];
    for (let at = 0; at < this.bits.length; at++) {
      for (let byte = this.bits[at] as number; byte !== 0; byte &= byte - 1)
        rows.push(8 * at + 31 - Math.clz32(byte & -byte));
    }
    return rows;
  }
}

const VECTOR_MAGIC = 1_681_511_377;
const NO_RUNS_COOKIE = 12_346;
const CONTAINER_BYTES = 8192;
const LONGEST_ARRAY = 4096;

/** What a vector has around its magic and bitmap: their length before them, and their checksum after. */
export const VECTOR_FRAME_BYTES = 8;

/** A deletion vector as Iceberg and Delta both store one: a portable 64-bit Roaring bitmap, here of one 32-bit part. */
export function deletionVector({ bits }: RowSet): Buffer {
  const containers: { key: number; size: number; bytes: Buffer }[] = [];
  for (let key = 0; key * CONTAINER_BYTES < bits.length; key++) {
    const part = new RowSet(bits.subarray(key * CONTAINER_BYTES, (key + 1) * CONTAINER_BYTES));
    const { size } = part;
    const bytes =
      size > LONGEST_ARRAY
        ? Buffer.concat([part.bits], CONTAINER_BYTES)
        : Buffer.from(Uint16Array.from(part.rows()).buffer);
    if (size > 0) containers.push({ key, size, bytes });
  }
  let offset = 8 + 8 * containers.length;
  const offsets = containers.map(({ bytes }) => {
    offset += bytes.length;
    return offset - bytes.length;
  });
  const [parts, highBits] = [[1, 0], 0];
  const header = Uint32Array.of(
    VECTOR_MAGIC,
    ...parts,
    highBits,
    NO_RUNS_COOKIE,
    containers.length,
    ...containers.map(({ key, size }) => key + (size - 1) * 2 ** 16),
    ...offsets,
  );
  const vector = Buffer.concat([Buffer.from(header.buffer), ...containers.map(({ bytes }) => bytes)]);
  const bigEndian = (number: number): Buffer => Buffer.from(Uint32Array.of(number).buffer).reverse();
  return Buffer.concat([bigEndian(vector.length), vector, bigEndian(crc32(vector))]);
}
