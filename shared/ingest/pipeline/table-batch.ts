import { isNearlyRuled, type ResolvedTable, undecidedRules } from '../../flags/tables.ts';
import type { Lines } from '../../log/lines.ts';
import type { Change } from '../../model/change.ts';
import type { LogRow } from '../../model/row.ts';
import { Inheritance } from '../changes/inheritance.ts';
import { RowMaker } from '../changes/rows.ts';
import { lineWriter } from '../metadata/line.ts';
import type { Output, Pipeline } from './pipeline.ts';
import type { Report } from './report.ts';

/** One table's part of a batch. Rows are written as they come; a delete that inherits values is written again. */
export class TableBatch {
  readonly table: ResolvedTable;
  readonly maker: RowMaker;
  readonly #output: Output;
  readonly #report: Report;
  readonly #write: (row: LogRow) => string;
  readonly #inheritance = new Inheritance();
  readonly #nearlyRuled: boolean;
  #lines: Lines | undefined;

  constructor(sourceName: string, table: ResolvedTable, pipeline: Pipeline, output: Output) {
    this.table = table;
    const rulesNeedName = undecidedRules(pipeline.flags, table.name).length > 0;
    this.maker = new RowMaker(sourceName, table.flags, pipeline.hashSecret, rulesNeedName);
    this.#nearlyRuled = isNearlyRuled(pipeline.flags, table.name);
    this.#output = output;
    this.#report = pipeline.report;
    this.#write = lineWriter(table.flags, pipeline.now());
  }

  add(change: Change, rows: readonly LogRow[]): void {
    for (const row of rows) {
      this.#lines ??= this.#output.linesFor(this.table, row.message.publishTime);
      const line = this.#lines.add(row.identity.uuid, this.#write(row));
      if (this.table.flags.softDelete) this.#inheritance.add(line, row);
      if (row.repairs.length > 0) this.#report.repaired++;
    }
    this.#warn(change, rows);
  }

  finish(): void {
    const lines = this.#lines;
    if (!lines) return;
    for (const [line, row] of this.#inheritance.settle()) lines.set(line, this.#write(row));
    const { ruleColumns } = this.#report;
    for (const [column, seen] of this.maker.rules?.matches() ?? []) {
      ruleColumns.set(column, seen || ruleColumns.get(column) === true);
    }
  }

  #warn(change: Change, rows: readonly LogRow[]): void {
    const { name, flags } = this.table;
    if (this.#nearlyRuled) this.#report.warn(name, 'rule_not_applied');
    if (change.positionUnreadable) this.#report.warn(name, 'unreadable_position');
    if (change.partial && rows.at(-1)?.op === 'c') this.#report.warn(name, 'partial_key_change');
    if (rows[0]?.key || change.truncate) return;
    if (flags.primaryKey) this.#report.warn(name, 'key_missing');
    else if (change.op === 'd') this.#report.warn(name, 'delete_without_key');
  }
}
