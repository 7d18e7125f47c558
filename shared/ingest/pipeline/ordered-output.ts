import { Lines } from '../../log/lines.ts';
import type { Rejection } from '../../model/outcome.ts';
import type { Output } from './pipeline.ts';
import type { Report } from './report.ts';

/** An output with no lake: the rows of all tables are handed over as JSON lines, in the order of their events. */
export function orderedOutput(write: (lines: Buffer) => unknown, reject: (rejection: Rejection) => void): Output {
  const lines = new Lines(0);
  return {
    linesFor: () => lines,
    reject,
    async store(report: Report) {
      await write(await lines.drain((runs) => Buffer.concat(runs)));
      report.written += lines.count;
    },
  };
}
