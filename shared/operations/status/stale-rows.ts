// Rows of the state that are older than a flag or than a rename at the source, and would not be written so today.
import { includesColumn, isExcluded } from '../../flags/conflicts.ts';
import { compile } from '../../flags/expression.ts';
import type { TableFlags } from '../../flags/schema.ts';
import { Values } from '../../ingest/transform/values.ts';
import type { JsonObject } from '../../json/object.ts';
import { commandLine, counted, flagCommand } from '../../model/wording.ts';
import { foldNewest } from '../../state/check.ts';
import type { LogFacts } from '../../state/facts.ts';
import { memberOf, metaOf } from '../../state/keys.ts';
import { userColumnsOf } from '../../state/steps.ts';
import type { TableLog } from '../../state/table-log.ts';

interface Staleness {
  readonly isStale: (columns: JsonObject) => boolean;
  /** `rows` is their number, with its noun. */
  readonly warning: (rows: string) => string;
}

export class StaleRows {
  readonly #possible: readonly Staleness[];
  /** Those that some row of the log shows. Only the fold can tell whether that row still counts. */
  readonly #seen = new Set<Staleness>();

  constructor(log: TableLog, hasTransform: boolean) {
    const { name, flags, sourceNames } = log.table;
    // The tables that are merged or routed into one may each have had other flags, and a transform may replace any value.
    const filter = hasTransform ? [] : unfiltered(name, flags);
    this.#possible = sourceNames.length > 0 ? [] : [...filter, ...uncomputed(name, flags)];
  }

  add(row: JsonObject): void {
    const meta = metaOf(row);
    if (meta.string('op') === 'd' || meta.has('partial')) return;
    for (const each of this.#possible) if (!this.#seen.has(each) && each.isStale(row)) this.#seen.add(each);
  }

  async warnings(log: TableLog, facts: LogFacts, isSample: boolean): Promise<string[]> {
    const rules = facts.rules();
    // The doubts about a state name a key column that took the place of another.
    const renames = facts.layouts
      .renames(log.ddl, log.table.sourceNames)
      .filter((names) => !names.some((name) => includesColumn(rules?.key.columns ?? [], name)))
      .map(([old, name]) => renamed(log.table.name, old, name));
    const counts = new Map([...this.#seen, ...renames].map((each) => [each, 0]));
    if (!rules || counts.size === 0) return [];
    const fold = await foldNewest(log, rules);
    for (const { deleted, columns } of fold.rows({ sorted: false })) {
      for (const [each, count] of deleted ? [] : counts) if (each.isStale(columns())) counts.set(each, count + 1);
    }
    const isWhole = !isSample && fold.isWhole;
    return [...counts].flatMap(([each, count]) => {
      if (count > 0) return each.warning(`${isWhole ? '' : 'at least '}${counted(count, 'row')}`);
      // The rows from before a rename are just those that a sample of the newest lacks.
      return !isWhole && renames.includes(each) ? each.warning('older rows') : [];
    });
  }
}

function renamed(table: string, old: string, name: string): Staleness {
  return {
    isStale: (columns) => columns.has(old),
    warning: (rows) =>
      `In ${table}, the column ${name} took the place of ${old}, which is still in ${rows}. If it was renamed, run ${flagCommand(table, `renameColumns.${old}=${name}`)}. If not, have those rows sent again, as by an incremental snapshot.`,
  };
}

function uncomputed(table: string, flags: TableFlags): Staleness[] {
  return Object.keys(flags.computedColumns)
    .filter((name) => !isExcluded(flags, name) && !flags.partialUpdates)
    .map((name) => ({
      isStale: (columns) => memberOf(columns, name) === undefined,
      warning: (rows) =>
        `In ${table}, the computed column ${name} is missing from ${rows} from before it was set. Have those rows sent again, as by an incremental snapshot. A file counts as new only after ${commandLine('resync', table, '--reload')}.`,
    }));
}

/** Only a filter that reads nothing but columns which are stored as they came can be tried again on a stored row. */
function unfiltered(table: string, flags: TableFlags): Staleness[] {
  if (flags.where === undefined) return [];
  const { columns: read, readsEvent, degree, evaluate } = compile(flags.where);
  const hidden = [...flags.excludeColumns, ...flags.hashColumns].map((path) => path.replace(/\..*/, ''));
  const changed = [...hidden, ...Object.keys({ ...flags.computedColumns, ...flags.staticColumns })];
  if (!read || readsEvent || degree > 1 || read.some((column) => includesColumn(changed, column))) return [];
  function isStale(row: JsonObject): boolean {
    if (!read?.every((column) => row.has(column))) return false;
    try {
      return evaluate({ row: new Values('cel').readObject(userColumnsOf(row)) }) === false;
    } catch {
      return false;
    }
  }
  const warning = (rows: string): string =>
    `In ${table}, where would keep out ${rows} from before it was set. Run ${commandLine('resync', table, '--reload')}, and then have the table sent again.`;
  return [{ isStale, warning }];
}
