import { Logger } from '@aws-lambda-powertools/logger';
import { Metrics } from '@aws-lambda-powertools/metrics';
import { putsStateInDoubt, type Report } from '../../shared/ingest/pipeline/report.ts';
import { messageOf } from '../../shared/model/errors.ts';
import { METRIC, METRIC_NAMESPACE } from '../../shared/model/metrics.ts';

export type MetricKey = keyof typeof METRIC;

/** Where logs and metrics end up. Nothing passed here may hold a row's values. */
export interface Emitter {
  log(level: 'info' | 'warn' | 'error', message: string, details?: Record<string, unknown>): void;
  metrics(values: Partial<Record<MetricKey, number>>): void;
}

/** Structured logs, and metrics in CloudWatch's embedded format. Both are lines on standard output. */
export function powertools(serviceName: string): Emitter {
  const logger = new Logger({ serviceName });
  const metrics = new Metrics({ namespace: METRIC_NAMESPACE, serviceName });
  return {
    log: (level, message, details = {}) => logger[level](message, details),
    metrics(values) {
      for (const [name, value] of Object.entries(values) as [MetricKey, number][]) {
        metrics.addMetric(METRIC[name], /lag$/i.test(name) ? 'Milliseconds' : 'Count', value);
      }
      metrics.publishStoredMetrics();
    },
  };
}

/** What the functions say about their work. */
export class Telemetry {
  readonly emit: Emitter;
  /** Warnings are given once while a function is warm, not once a batch. */
  readonly #said = new Set<string>();

  constructor(emit: Emitter) {
    this.emit = emit;
  }

  ingested(report: Report, now: number): void {
    const { warnings, unmatchedColumns, ...summary } = report.summary();
    const { read, written, skipped, quarantined, repaired } = summary;
    const lag = report.oldestPublishTime === Infinity ? {} : { lag: Math.max(0, now - report.oldestPublishTime) };
    const stateWarnings = warnings.filter(putsStateInDoubt).length;
    this.emit.metrics({
      read,
      written,
      skipped,
      quarantined,
      repaired,
      ...lag,
      ...(stateWarnings > 0 && { stateWarnings }),
    });
    const counts = warnings.map(({ message: _, ...count }) => count);
    this.emit.log('info', 'Batch ended', { ...summary, ...(counts.length > 0 && { warnings: counts }) });

    for (const [code, given] of report.reasons) {
      // What a transform throws may quote its row.
      const reason = code === 'transform_failed' ? 'See "lakemark status --quarantine transform_failed"' : given;
      this.emit.log('warn', 'Events were quarantined', { code, events: report.quarantined.get(code), reason });
    }
    for (const { table, code, message } of warnings) {
      if (this.#isNew(`${code} ${table}`)) this.emit.log('warn', `Some ${message}`, { table, code });
    }
    for (const [column] of report.ruleColumns) {
      if (this.#isNew(`rule ${column}`) && unmatchedColumns.includes(column)) {
        this.emit.log('warn', 'A column rule has matched nothing so far. Check its spelling', { column });
      }
    }
  }

  /** For work that is handed back to be retried. Lambda does not count a partial response as an error. */
  failed(error: unknown, details: Record<string, unknown> = {}): void {
    this.emit.metrics({ storageFailures: 1 });
    this.emit.log('error', 'Work was handed back for a retry', { ...details, cause: causeOf(error) });
  }

  flagsFailed(error: unknown): void {
    this.emit.metrics({ invalidFlags: 1 });
    this.emit.log('error', 'The flags cannot be used. The last good ones stay in force, if any', {
      cause: causeOf(error),
    });
  }

  #isNew(warning: string): boolean {
    if (this.#said.has(warning)) return false;
    this.#said.add(warning);
    return true;
  }
}

function causeOf(error: unknown): string {
  return error instanceof Error ? `${error.name}: ${messageOf(error)}` : messageOf(error);
}
