// A file may have been exported before a column was renamed, whatever its time says.
import { addedColumns, includesColumn, isExcluded } from '../../flags/conflicts.ts';
import type { JsonObject } from '../../json/object.ts';
import { isMetadataColumn } from '../../model/columns.ts';
import { commandLine, counted, flagCommand, listed } from '../../model/wording.ts';
import { foldNewest } from '../../state/check.ts';
import type { LogFacts } from '../../state/facts.ts';
import { isLoaded } from '../../state/file-order.ts';
import { stampOf } from '../../state/stamp.ts';
import type { TableLog } from '../../state/table-log.ts';

/** Names may be data, in a file that is no table's. */
const MAX_NAMES = 1000;

export class BackfillColumns {
  readonly #log: TableLog;
  readonly #names = new Set<string>();

  constructor(log: TableLog) {
    this.#log = log;
  }

  add(row: JsonObject): void {
    if (this.#names.size < MAX_NAMES && isLoaded(stampOf(row, this.#log.resyncs)))
      for (const name of row.names) this.#names.add(name);
  }

  /** Where the source has shown the old name too, or has sent DDL, those warnings have the cure. */
  async warnings(log: TableLog, facts: LogFacts): Promise<string[]> {
    const { name, flags } = log.table;
    const [rules, layouts] = [facts.rules(), facts.layouts.all()];
    const known = [...layouts.flatMap(({ names }) => names), ...addedColumns(flags)];
    const extra = [...this.#names].filter(
      (each) => !isMetadataColumn(each) && !isExcluded(flags, each) && !includesColumn(known, each),
    );
    const missing = layouts.at(-1)?.names.filter((each) => !includesColumn([...this.#names], each)) ?? [];
    if (!rules || extra.length === 0 || missing.length === 0 || log.ddl.length > 0) return [];

    const fold = await foldNewest(log, rules);
    let count = 0;
    for (const { deleted, columns } of fold.rows({ sorted: false }))
      if (!deleted && extra.some((each) => columns().has(each))) count++;
    if (count === 0) return [];
    const rename = extra.length + missing.length === 2 ? `${extra[0]}=${missing[0]}` : 'OLD=NEW';
    return [
      `In ${name}, a backfill has ${listed(extra)} where the source has ${listed(missing)}, in at least ${counted(count, 'row')}. For a column that was renamed, run ${flagCommand(name, `renameColumns.${rename}`)}. Otherwise run ${commandLine('resync', name, '--reload')}, and load an export with today's columns.`,
    ];
  }
}
