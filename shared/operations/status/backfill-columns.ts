// A file may have been exported before a column was renamed, whatever its time says.
import { addedColumns, includesColumn, isExcluded } from '../../flags/conflicts.ts';
import type { JsonObject } from '../../json/object.ts';
import { renamedColumn } from '../../log/notes.ts';
import { isMetadataColumn } from '../../model/columns.ts';
import { commandLine, listed } from '../../model/wording.ts';
import { isLoaded } from '../../state/file-order.ts';
import { followCommand } from '../../state/renamed-columns.ts';
import { stampOf } from '../../state/stamp.ts';
import type { TableLog } from '../../state/table-log.ts';
import { liveRows, type Reading, rowsCounted } from './reading.ts';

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

  /** Where the source has shown the old name too, or has sent DDL that names it, those warnings have the cure. */
  async warnings(reading: Reading): Promise<string[]> {
    const { read: log, facts, layouts } = reading;
    const { name, flags } = log.table;
    const rules = facts.rules();
    const known = [...layouts.flatMap(({ names }) => names), ...addedColumns(flags)];
    const extra = [...this.#names].filter(
      (each) => !isMetadataColumn(each) && !isExcluded(flags, each) && !includesColumn(known, each),
    );
    const missing = layouts.at(-1)?.names.filter((each) => !includesColumn([...this.#names], each)) ?? [];
    const isAnnounced = log.ddl.some((note) => renamedColumn(note)?.some((each) => includesColumn(extra, each)));
    if (!rules || extra.length === 0 || missing.length === 0 || isAnnounced) return [];

    let count = 0;
    for await (const { columns } of liveRows(reading, rules)) if (extra.some((each) => columns().has(each))) count++;
    if (count === 0) return [];
    const rename = extra.length + missing.length === 2 ? [...extra, ...missing] : ['OLD', 'NEW'];
    return [
      `In ${name}, a backfill has ${listed(extra)} where the source has ${listed(missing)}, in ${rowsCounted(reading, count)}. For a column that was renamed, run ${followCommand(log.table, rename)}. Otherwise run ${commandLine('resync', name, '--reload')}, and load an export with today's columns.`,
    ];
  }
}
