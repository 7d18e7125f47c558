// CSV has no null. Without `csvNull`, a backfill gives a column of text the empty string where its source has none.
import type { JsonObject } from '../../json/object.ts';
import { commandLine, listed } from '../../model/wording.ts';
import type { LogFacts } from '../../state/facts.ts';
import { isLoaded } from '../../state/file-order.ts';
import { metaOf } from '../../state/keys.ts';
import { type Rank, stampOf } from '../../state/stamp.ts';
import { eachRow, type TableLog } from '../../state/table-log.ts';
import { Comparer } from '../verify/values.ts';

export class EmptyCells {
  readonly #log: TableLog;
  /** By column, the highest loaded row in which it is empty. */
  readonly #empty = new Map<string, Rank>();
  /** The highest loaded row with a null, whose file therefore had a way to write one. */
  #lastNull: Rank = '';

  constructor(log: TableLog) {
    this.#log = log;
  }

  add(row: JsonObject): void {
    const stamp = stampOf(row, this.#log.resyncs);
    if (!isLoaded(stamp)) return;
    const added = this.#log.table.flags.computedColumns;
    for (const [name, value] of row.members()) {
      if (Object.hasOwn(added, name) || name.startsWith('__')) continue;
      if (value === 'null' && stamp.rank > this.#lastNull) this.#lastNull = stamp.rank;
      if (value === '""' && stamp.rank > (this.#empty.get(name) ?? '')) this.#empty.set(name, stamp.rank);
    }
  }

  async warnings(log: TableLog, { lastReload, scopes }: LogFacts): Promise<string[]> {
    const empty = [...this.#empty].flatMap(([name, rank]) => (rank > lastReload ? name : []));
    const hasSource = [...scopes].some(({ table }) => table !== undefined);
    if (empty.length === 0 || !hasSource || this.#lastNull > lastReload || log.table.flags.csvNull !== undefined)
      return [];

    const comparer = await Comparer.of(log);
    const [withNull, withEmpty] = [new Set<string>(), new Set<string>()];
    await eachRow(log, (row) => {
      // A delete's nulls may be filler.
      if (stampOf(row, log.resyncs).changedAt === undefined || metaOf(row).string('op') === 'd') return;
      comparer.add(row);
      for (const name of empty) {
        if (row.get(name) === 'null') withNull.add(name);
        if (row.get(name) === '""') withEmpty.add(name);
      }
    });
    const isText = (name: string): boolean => comparer.spellingsOf(name).ofStored('""') !== 'null';
    const columns = [...withNull].filter((name) => !withEmpty.has(name) && isText(name));
    if (columns.length === 0) return [];
    const { name } = log.table;
    return [
      `In ${name}, a backfill has empty text in ${listed(columns)}, where the source sends null. Run ${commandLine('resync', name, '--reload')}, and load an export with csvNull set to its cell for null, which may be "".`,
    ];
  }
}
