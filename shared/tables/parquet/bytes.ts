import { BACKSLASH } from '../../json/ascii.ts';
import { stringAt } from '../../json/tokens.ts';

/** Up to this length a loop copies faster than a call into Node does. */
const SHORT_COPY = 128;

/** A buffer that grows as it is appended to, outside the JavaScript heap. */
export class Bytes {
  buffer: Buffer = Buffer.allocUnsafe(128);
  length = 0;
  /** Buffer's own methods for 64 bits are several times slower. */
  #words: DataView | undefined;

  /** Appends room for the caller to fill, and returns where it starts. It may replace `buffer`. */
  extend(count: number): number {
    const start = this.length;
    this.length += count;
    if (this.length > this.buffer.length) {
      const grown = Buffer.allocUnsafe(2 * this.length);
      this.buffer.copy(grown, 0, 0, start);
      this.buffer = grown;
      this.#words = undefined;
    }
    return start;
  }

  byte(value: number): void {
    const at = this.extend(1);
    this.buffer[at] = value;
  }

  zeros(count: number): void {
    const at = this.extend(count);
    this.buffer.fill(0, at, this.length);
  }

  append(bytes: Uint8Array): void {
    const at = this.extend(bytes.length);
    this.buffer.set(bytes, at);
  }

  copy(bytes: Buffer, start: number, end: number): void {
    const shift = this.extend(end - start) - start;
    const { buffer } = this;
    if (end - start > SHORT_COPY) bytes.copy(buffer, start + shift, start, end);
    else for (let at = start; at < end; at++) buffer[at + shift] = bytes[at] as number;
  }

  /** In two's complement. The width is 1, 2, 4, 8 or 16, and only 16 may have its most significant byte first. */
  integer(value: bigint, width: number, littleEndian = true): void {
    if (width < 8) {
      this.shortInteger(Number(value), width);
      return;
    }
    const at = this.extend(width);
    this.#words ??= new DataView(this.buffer.buffer, this.buffer.byteOffset, this.buffer.length);
    this.#words.setBigInt64(littleEndian ? at : at + 8, value, littleEndian);
    if (width === 16) this.#words.setBigInt64(littleEndian ? at + 8 : at, value >> 64n, littleEndian);
  }

  /** The same for a safe integer, in at most 8 bytes. */
  shortInteger(value: number, width: number): void {
    const at = this.extend(width);
    const high = Math.floor(value / 2 ** 32);
    const low = value | 0;
    const { buffer } = this;
    for (let byte = 0; byte < width; byte++) buffer[at + byte] = (byte < 4 ? low : high) >> (8 * (byte & 3));
  }

  float(value: number): void {
    const at = this.extend(4);
    this.buffer.writeFloatLE(value, at);
  }

  double(value: number): void {
    const at = this.extend(8);
    this.buffer.writeDoubleLE(value, at);
  }

  /** As UTF-8. */
  text(text: string): void {
    // A UTF-16 unit is at most three bytes.
    const start = this.extend(3 * text.length);
    this.length = start + this.buffer.write(text, start);
  }

  /** What the JSON string from `start` to `end` says, as UTF-8. */
  unquoted(bytes: Buffer, start: number, end: number): void {
    const first = this.extend(end - start - 2);
    const { buffer } = this;
    for (let at = start + 1, to = first; at < end - 1; at++, to++) {
      const byte = bytes[at] as number;
      if (byte === BACKSLASH) {
        this.length = first;
        this.text(stringAt(bytes, start, end));
        return;
      }
      buffer[to] = byte;
    }
  }

  /** Fills in the four bytes at `at` with the length of all that follows them. */
  setLength(at: number): true {
    const { buffer } = this;
    const length = this.length - at - 4;
    for (let byte = 0; byte < 4; byte++) buffer[at + byte] = length >> (8 * byte);
    return true;
  }

  /** Valid until the next change. */
  view(): Buffer {
    return this.buffer.subarray(0, this.length);
  }
}
