// The Kinesis Producer Library's aggregate: four magic bytes, a protobuf message, and the MD5 of that message.
import { createHash } from 'node:crypto';
import { hasMagic } from '../../json/ascii.ts';
import { LIMITS } from '../../model/limits.ts';
import { type Refusal, refuse } from '../../model/outcome.ts';
import { TOO_MANY_EVENTS } from './allowance.ts';
import { utf8Of } from './encoding.ts';

const MAGIC = '\xf3\x89\x9a\xc2';
const MD5_BYTES = 16;

const AGGREGATE = { partitionKeys: 1, records: 3 } as const;
const RECORD = { partitionKeyIndex: 1, data: 3 } as const;
const WIRE = { varint: 0, fixed64: 1, bytes: 2, fixed32: 5 } as const;

const WRONG_CHECKSUM = corrupt('does not match its MD5 checksum');
const MALFORMED = corrupt('is not laid out as the format requires');

export interface UserRecord {
  readonly key: string | Buffer;
  readonly data: Buffer;
}

export function isAggregate(bytes: Buffer): boolean {
  return hasMagic(bytes, MAGIC);
}

export function deaggregate(bytes: Buffer): UserRecord[] | Refusal {
  const body = bytes.subarray(MAGIC.length, -MD5_BYTES);
  if (!createHash('md5').update(body).digest().equals(bytes.subarray(-MD5_BYTES))) return WRONG_CHECKSUM;

  const keys: (string | Buffer)[] = [];
  const encoded: Buffer[] = [];
  const fields = new Fields(body);
  while (fields.next()) {
    const { number, value } = fields;
    if (number !== AGGREGATE.partitionKeys && number !== AGGREGATE.records) continue;
    if (typeof value === 'number') return MALFORMED;
    const count = number === AGGREGATE.records ? encoded.push(value) : keys.push(utf8Of(value) ?? value);
    if (count > LIMITS.eventsPerRecord) return TOO_MANY_EVENTS;
  }
  const records = encoded.map((record) => userRecord(record, keys));
  return fields.whole && records.every((record) => record !== undefined) ? records : MALFORMED;
}

function userRecord(bytes: Buffer, keys: readonly (string | Buffer)[]): UserRecord | undefined {
  let key = keys[0];
  let data: Buffer | undefined;
  const fields = new Fields(bytes);
  while (fields.next()) {
    const { number, value } = fields;
    if (number === RECORD.partitionKeyIndex) key = typeof value === 'number' ? keys[value] : undefined;
    if (number === RECORD.data) data = typeof value === 'number' ? undefined : value;
  }
  return fields.whole && key !== undefined && data ? { key, data } : undefined;
}

/** Steps through the fields of a protobuf message. A read that fails moves the cursor past the end. */
class Fields {
  number = 0;
  value: number | Buffer = 0;
  readonly #bytes: Buffer;
  #at = 0;

  constructor(bytes: Buffer) {
    this.#bytes = bytes;
  }

  /** Whether the last field ended where the message does. */
  get whole(): boolean {
    return this.#at === this.#bytes.length;
  }

  next(): boolean {
    if (this.#at >= this.#bytes.length) return false;
    const tag = this.#varint();
    const wire = tag % 8;
    this.number = Math.floor(tag / 8);
    if (wire === WIRE.varint) this.value = this.#varint();
    else if (wire === WIRE.bytes) this.value = this.#take(this.#varint());
    else this.value = this.#take(wire === WIRE.fixed64 ? 8 : wire === WIRE.fixed32 ? 4 : Infinity);
    return this.#at <= this.#bytes.length;
  }

  #take(length: number): Buffer {
    const start = this.#at;
    this.#at += length;
    return this.#bytes.subarray(start, this.#at);
  }

  #varint(): number {
    let value = 0;
    for (let scale = 1; scale < 2 ** 70; scale *= 128) {
      const byte = this.#bytes[this.#at++] ?? 0;
      value += (byte & 0x7f) * scale;
      if (byte < 0x80) return value;
    }
    this.#at = Infinity;
    return 0;
  }
}

function corrupt(what: string): Refusal {
  return refuse('corrupt_wrapper', `The KPL aggregate ${what}, so none of its records is trusted. Have it sent again`);
}
