// `FileMetaData` of parquet.thrift, by its field numbers. hyparquet's own reader of it turns bounds into JavaScript
// numbers and dates, and its writer omits the Variant version, so only their Thrift codecs are used.
import { CompressionCodecs, Encodings, ParquetTypes } from 'hyparquet/src/constants.js';
import { deserializeTCompactProtocol } from 'hyparquet/src/thrift.js';
import { ByteWriter } from 'hyparquet-writer';
import { serializeTCompactProtocol } from 'hyparquet-writer/src/thrift.js';
import * as z from 'zod';
import type { Schema } from '../../schema/schema.ts';
import { type Chunk, type ChunkFacts, readerOf } from './chunk.ts';
import { type Leaf, pathKey, schemaElements } from './layout.ts';

export const MAGIC = Buffer.from('PAR1');

/** The footer's length, then the magic. */
export const TRAILER_BYTES = 8;

/** With a chunk for each leaf, in the order of the schema. */
export interface RowGroup {
  readonly rows: number;
  readonly chunks: readonly Chunk[];
}

export interface StoredChunk extends ChunkFacts {
  readonly start: number;
  readonly end: number;
}

export interface StoredGroup {
  readonly rows: number;
  /** By `pathKey`. */
  readonly chunks: ReadonlyMap<string, StoredChunk>;
}

const GZIP = CompressionCodecs.indexOf('GZIP');

/** What ends a file in which these row groups follow the magic. */
export function encodeFooter(schema: Schema, leaves: readonly Leaf[], groups: readonly RowGroup[]): Uint8Array {
  let offset = MAGIC.length;
  const sum = (numbers: readonly number[]): bigint => BigInt(numbers.reduce((a, b) => a + b, 0));
  const columnChunk = ({ bytes, count, nulls, uncompressedSize, bounds }: Chunk, at: number) => {
    const { physical, path } = leaves[at] as Leaf;
    const start = BigInt(offset);
    offset += bytes.length;
    return {
      field_2: start,
      field_3: {
        field_1: ParquetTypes.indexOf(physical),
        field_2: [Encodings.indexOf('PLAIN'), Encodings.indexOf('RLE')],
        field_3: path,
        field_4: GZIP,
        field_5: BigInt(count),
        field_6: BigInt(uncompressedSize),
        field_7: BigInt(bytes.length),
        field_9: start,
        field_12: { field_3: BigInt(nulls), field_5: bounds?.upper, field_6: bounds?.lower },
      },
    };
  };
  const writer = new ByteWriter(8192);
  serializeTCompactProtocol(writer, {
    field_1: 1,
    field_2: schemaElements(schema),
    field_3: sum(groups.map(({ rows }) => rows)),
    field_4: groups.map(({ rows, chunks }) => ({
      field_1: chunks.map(columnChunk),
      field_2: sum(chunks.map(({ uncompressedSize }) => uncompressedSize)),
      field_3: BigInt(rows),
    })),
    // parquet-java ignores the bounds of strings unless it can parse this.
    field_6: 'lakemark version 1 (build 1)',
    field_7: leaves.map(() => ({ field_1: {} })),
  });
  writer.appendUint32(writer.offset);
  writer.appendBytes(MAGIC);
  return writer.getBytes();
}

const size = z
  .bigint()
  .min(0n)
  .max(2n ** 31n)
  .transform(Number);
const bytes = z.instanceof(Uint8Array).transform((each) => Buffer.from(each));
const columnMetaData = z.object({
  field_3: z.array(bytes),
  field_4: z.literal(GZIP),
  field_5: size,
  field_6: size,
  field_7: size,
  field_9: size,
  field_12: z.object({ field_3: size, field_5: bytes.optional(), field_6: bytes.optional() }),
});
const fileMetaData = z.object({
  field_4: z.array(z.object({ field_1: z.array(z.object({ field_3: columnMetaData })), field_3: size })),
});

export function decodeFooter(footer: Buffer): StoredGroup[] {
  return fileMetaData.parse(deserializeTCompactProtocol(readerOf(footer))).field_4.map((group) => ({
    rows: group.field_3,
    chunks: new Map(
      group.field_1.map(({ field_3: column }) => {
        const { field_3: nulls, field_5: upper, field_6: lower } = column.field_12;
        const chunk: StoredChunk = {
          count: column.field_5,
          nulls,
          uncompressedSize: column.field_6,
          bounds: lower && upper && { lower, upper },
          start: column.field_9,
          end: column.field_9 + column.field_7,
        };
        return [pathKey(column.field_3.map(String)), chunk];
      }),
    ),
  }));
}
