import { LF } from '../../json/ascii.ts';
import { PARTS_OF_A_COMMIT } from '../../tables/policy.ts';
import type { Job } from '../job.ts';
import { readAhead } from '../read-ahead.ts';
import type { Threads } from '../threads.ts';
import type { Part } from './part.ts';

/** A part is cut after the block that completes its share. */
const SLACK_BYTES = 2 * 1024 * 1024;

/** Whole lines that follow each other in a batch. */
export interface Cut extends Pick<Part, 'lines' | 'ends'> {
  /** Of the last one, how many log objects the batch has. */
  readonly objects?: number;
}

/** One batch, which ends where `tryReading` would end it. There is no last cut if an object cannot be read. */
export async function* cutsOf(job: Job, keys: readonly string[], borrow: Threads['borrow']): AsyncIterable<Cut> {
  const { batch } = job;
  const room = Math.ceil(batch.bytes / PARTS_OF_A_COMMIT) + SLACK_BYTES;
  let cut = { lines: borrow(room), ends: [0] };
  let [objects, bytes, rows, share] = [0, 0, 0, 0];
  for await (const [, blocks] of readAhead(job, keys)) {
    try {
      for await (const block of blocks) {
        const reached = Math.floor(PARTS_OF_A_COMMIT * Math.max(bytes / batch.bytes, rows / batch.rows));
        const isDue = reached > share && reached !== PARTS_OF_A_COMMIT && block.length > 0;
        if (isDue || (cut.ends.at(-1) as number) + block.length > cut.lines.byteLength) {
          yield cut;
          [cut, share] = [{ lines: borrow(Math.max(room, block.length)), ends: [0] }, reached];
        }
        const start = cut.ends.at(-1) as number;
        // `fill` is a plain memory copy, which `copy` into shared memory is not.
        if (block.length > 0) Buffer.from(cut.lines).fill(block, start, start + block.length);
        cut.ends.push(start + block.length);
        bytes += block.length;
        rows += rowsIn(block);
      }
    } catch {
      return;
    }
    objects++;
    if (bytes >= batch.bytes || rows >= batch.rows || job.isOutOfTime()) break;
  }
  yield { ...cut, objects };
}

function rowsIn(block: Buffer): number {
  let rows = 0;
  for (let at = 0; at < block.length; at = block.indexOf(LF, at) + 1 || block.length) rows++;
  return rows;
}
