import { createGunzip, gunzipSync, inflateSync, type Zlib } from 'node:zlib';
import { hasMagic } from '../../json/ascii.ts';
import { hasCode, messageOf } from '../../model/errors.ts';
import { LIMITS } from '../../model/limits.ts';
import { type Refusal, refuse } from '../../model/outcome.ts';
import { type Allowance, RECORD_TOO_LARGE, TOO_MUCH_DAMAGE } from './allowance.ts';

const BEST_RATIO = 1032;

/** With the best ratio, this bounds what one write can give. */
const BLOCK_BYTES = 16 * 1024;

const TRAILING_DATA = 'other data follows its end';

/** Ends a stream of bytes because of the bytes themselves. Any other error from a stream is an outage. */
export class CorruptGzip extends Error {
  readonly refusal: Refusal;

  constructor(cause: string) {
    super(cause);
    this.refusal = corrupt(cause);
  }
}

export function isGzip(bytes: Buffer): boolean {
  return hasMagic(bytes, '\x1f\x8b');
}

/** Decompresses gzip, or else zlib, in memory. */
export function decompress(bytes: Buffer, allowance: Allowance): Buffer | Refusal {
  if (allowance.exceeded) return RECORD_TOO_LARGE;
  if (allowance.damaged > LIMITS.damagedRecordBytes) return TOO_MUCH_DAMAGE;
  try {
    const options = { info: true, maxOutputLength: allowance.bytes + 1 };
    // Node's types do not know that `info` changes the result.
    const result: unknown = (isGzip(bytes) ? gunzipSync : inflateSync)(bytes, options);
    const { buffer, engine } = result as { buffer: Buffer; engine: Zlib };
    if (!allowance.take(buffer.length)) return RECORD_TOO_LARGE;
    return isPadding(bytes.subarray(engine.bytesWritten)) ? buffer : corrupt(TRAILING_DATA);
  } catch (error) {
    if (hasCode(error, 'ERR_BUFFER_TOO_LARGE')) {
      allowance.take(Infinity);
      return RECORD_TOO_LARGE;
    }
    // zlib does not say how far it got.
    allowance.damaged += Math.min(allowance.bytes, bytes.length * BEST_RATIO);
    return corrupt(messageOf(error));
  }
}

/**
 * Decompresses any number of gzip members. zlib drops the output of the step that meets a fault, so it is fed blocks
 * of one size: what comes out before a fault then depends on the bytes alone. A plain `pipeline` would also drop what
 * is buffered at the fault, and `fflate` checks no CRC.
 */
export async function* gunzip(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  const stream = createGunzip({ chunkSize: 64 * 1024 });
  const output: Buffer[] = [];
  let fault: unknown;
  let wake = (): void => {};
  stream.on('data', (chunk: Buffer) => output.push(chunk));
  stream.on('error', (error) => {
    fault = error;
  });
  stream.on('close', () => wake());

  async function* step(block?: Buffer): AsyncGenerator<Buffer> {
    await new Promise<void>((resolve) => {
      wake = resolve;
      if (block) stream.write(block, () => resolve());
      else stream.end();
    });
    yield* output.splice(0);
    if (fault) throw new CorruptGzip(messageOf(fault));
  }

  try {
    let fed = 0;
    for await (const block of blocksOf(chunks)) {
      // zlib stops without a word at a zero byte after a member, whatever follows.
      if (stream.bytesWritten === fed) yield* step(block);
      const unread = block.subarray(Math.max(0, stream.bytesWritten - fed));
      if (!isPadding(unread)) throw new CorruptGzip(TRAILING_DATA);
      fed += block.length;
    }
    yield* step();
  } finally {
    stream.destroy();
  }
}

async function* blocksOf(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let held: Buffer = Buffer.alloc(0);
  for await (const chunk of chunks) {
    held = held.length === 0 ? chunk : Buffer.concat([held, chunk]);
    for (; held.length >= BLOCK_BYTES; held = held.subarray(BLOCK_BYTES)) yield held.subarray(0, BLOCK_BYTES);
  }
  if (held.length > 0) yield held;
}

function isPadding(bytes: Buffer): boolean {
  return bytes.every((byte) => byte === 0);
}

function corrupt(cause: string): Refusal {
  return refuse('corrupt_wrapper', `The gzip data is damaged or cut short (${cause}). Have it sent again`);
}
