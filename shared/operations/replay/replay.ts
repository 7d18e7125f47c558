// What the three kinds of replay share. Each stores first and clears after, so it may be stopped at any point: what was
// not cleared is retried by the next one, and gives the same ids.

import { lakeOutputs } from '../../ingest/pipeline/lake-output.ts';
import type { Output, Pipeline } from '../../ingest/pipeline/pipeline.ts';
import { Lines } from '../../log/lines.ts';
import type { ObjectStore } from '../../store/store.ts';

export interface Replay {
  readonly pipeline: Omit<Pipeline, 'output' | 'isOutOfTime'>;
  readonly lake: ObjectStore;
  /** Counts what would happen, and neither writes nor clears. */
  readonly dryRun: boolean;
  /** Failed batches and dead letters of tables that match these take the flags' epoch, and not that of their time. */
  readonly withOwnEpoch?: readonly string[];
}

/** Something that could not even be tried, and stays where it was. */
export interface Left {
  readonly what: string;
  readonly why: string;
}

export interface Replayed {
  /** How many failed batches or dead letters are now stored. */
  readonly cleared: number;
  readonly left: readonly Left[];
}

export function replayPipeline({ pipeline, lake, dryRun }: Replay): Pipeline {
  return { ...pipeline, output: dryRun ? countingOutput : lakeOutputs(lake) };
}

function countingOutput(): Output {
  const tables = new Map<string, Lines>();
  return {
    linesFor({ name }, publishTime) {
      const lines = tables.get(name) ?? new Lines(publishTime);
      tables.set(name, lines);
      return lines;
    },
    reject() {},
    async store(report) {
      for (const [name, { count }] of tables) {
        report.written += count;
        report.tables.add(name, count);
      }
    },
  };
}
