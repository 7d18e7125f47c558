import type { Decoded } from '../../model/outcome.ts';
import { Batch } from './batch.ts';
import type { Pipeline } from './pipeline.ts';

/** Stores events that are already decoded. */
export async function ingestEvents(pipeline: Pipeline, events: Iterable<Decoded>): Promise<void> {
  let batch = new Batch(pipeline);
  for (const event of events) {
    if (batch.isFull) {
      await batch.store();
      batch = new Batch(pipeline);
    }
    batch.add(event);
  }
  await batch.store();
}
