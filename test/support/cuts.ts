import { onTestFinished } from 'vitest';
import { CUT } from '../../shared/ingest/pipeline/batch.ts';

export const OUT_OF_TIME = { getRemainingTimeInMillis: () => 1000 };

/** Until the test ends, batches are full at this many events, so that a small input is cut as a large one is. */
export function cutAt(events: number): void {
  const usual = { ...CUT };
  Object.assign(CUT, { events });
  onTestFinished(() => void Object.assign(CUT, usual));
}
