import type { Message } from '../../model/message.ts';
import { decodeRecord } from '../decode/record.ts';
import { Batch } from './batch.ts';
import type { Pipeline } from './pipeline.ts';

/** Even an invocation that starts out of time stores this many records, so that its shard moves on. */
const RECORDS_BETWEEN_TIME_CHECKS = 100;

/**
 * Ingests stream records in order, and yields how many of them are stored each time that grows. If it ends short of
 * all, time ran out; if it throws, storage failed. Either way the last number yielded may be acknowledged.
 */
export async function* ingestRecords(pipeline: Pipeline, records: Iterable<Message>): AsyncGenerator<number> {
  const rest = records[Symbol.iterator]();
  let stored = 0;
  for (;;) {
    const batch = new Batch(pipeline);
    const taken = fill(batch, rest, pipeline);
    if (taken === 0) return;
    const done = (await batch.transform()) ?? taken;
    await batch.store();
    stored += done;
    yield stored;
    if (done < taken || pipeline.isOutOfTime?.()) return;
  }
}

function fill(batch: Batch, records: Iterator<Message>, { isOutOfTime }: Pipeline): number {
  let taken = 0;
  while (!batch.isFull) {
    const record = records.next();
    if (record.done) break;
    for (const event of decodeRecord(record.value)) batch.add(event, taken);
    if (++taken % RECORDS_BETWEEN_TIME_CHECKS === 0 && isOutOfTime?.()) break;
  }
  return taken;
}
