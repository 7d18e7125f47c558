// CSV has no null. Without `csvNull`, a backfill stores as text the cell that its export wrote for one.

import type { JsonObject } from '../../json/object.ts';
import { type Json, kindOf, quote, textOf } from '../../json/text.ts';
import type { WriterTerm } from '../../log/writers.ts';
import { NULL_CELLS } from '../../model/columns.ts';
import { hashStartOf } from '../../model/hash.ts';
import { commandLine, listed, shellWord } from '../../model/wording.ts';
import { isLoaded } from '../../state/file-order.ts';
import { metaOf } from '../../state/keys.ts';
import { type Doubt, question } from '../../state/questions.ts';
import { namedScopes } from '../../state/scope.ts';
import { type Rank, stampOf } from '../../state/stamp.ts';
import { userColumnsOf } from '../../state/steps.ts';
import { eachRow, type TableLog } from '../../state/table-log.ts';
import { Comparer } from '../verify/values.ts';
import type { Reading } from './reading.ts';

const EMPTY = '""';

const MARKS = [EMPTY, ...NULL_CELLS.map((cell) => quote(cell))];

export class NullCells {
  readonly #log: TableLog;
  /** The marks, by how their hashes start. */
  readonly #hashed: ReadonlyMap<string, Json>;
  /** By mark and column, the highest loaded row that has it. */
  readonly #marked = new Map(MARKS.map((mark) => [mark, new Map<string, Rank>()]));
  /** The highest loaded row with a null, whose file therefore had a way to write one. */
  #lastNull: Rank = '';
  /** The highest with any value that is no text, as CSV has none without `csvNull`. */
  #lastTyped: Rank = '';

  constructor(log: TableLog, terms: readonly WriterTerm[]) {
    this.#log = log;
    const cells = terms.flatMap(({ nullCells = {} }) => Object.entries(nullCells));
    this.#hashed = new Map(cells.map(([cell, start]) => [start, quote(cell)]));
  }

  add(row: JsonObject): void {
    const stamp = stampOf(row, this.#log.resyncs);
    if (!isLoaded(stamp)) return;
    for (const [name, value] of userColumnsOf(row).members()) {
      if (Object.hasOwn(this.#log.table.flags.computedColumns, name)) continue;
      if (value === 'null' && stamp.rank > this.#lastNull) this.#lastNull = stamp.rank;
      if (kindOf(value) !== 'string' && stamp.rank > this.#lastTyped) this.#lastTyped = stamp.rank;
      const columns = this.#marked.get(this.#unhashed(value));
      if (columns && stamp.rank > (columns.get(name) ?? '')) columns.set(name, stamp.rank);
    }
  }

  async warnings({ read: log, facts }: Reading): Promise<Doubt[]> {
    const [{ name, flags }, { lastReload, scopes }] = [log.table, facts];
    // That warning has the cure for a file that was loaded with `csvNull`.
    const areQuoted = log.inputs.some(({ code, epoch }) => code === 'null_in_quotes' && !facts.isReloadedSince(epoch));
    if (namedScopes(scopes).length === 0 || areQuoted) return [];
    const mayHaveNulls = this.#lastTyped > lastReload;
    const isEmptyMeant = this.#lastNull > lastReload || flags.csvNull !== undefined;
    const warnings: Doubt[] = [];
    for (const [mark, ranks] of this.#marked) {
      const loaded = [...ranks].flatMap(([column, rank]) => (rank > lastReload ? column : []));
      const columns =
        loaded.length === 0 || (mark === EMPTY && isEmptyMeant)
          ? []
          : await this.#sentAsNull(log, loaded, mark, mayHaveNulls);
      if (columns.length === 0) continue;
      const setting = shellWord(`csvNull=${mark === EMPTY ? mark : textOf(mark)}`);
      warnings.push(
        question(
          ['null', name, mark, ...columns.map((column) => [column, ranks.get(column)])],
          `In ${name}, a backfill has ${mark === EMPTY ? 'empty text' : textOf(mark)} in ${listed(columns)}, where the source sends null. Run ${commandLine('resync', name, '--reload')}, and load an export with --set ${setting}.`,
          'the source has that text in those rows',
        ),
      );
    }
    return warnings;
  }

  /**
   * The columns in which the source has sent null, and whose type does not read the mark as null. If the backfill
   * `mayHaveNulls` of its own, only those in which the source has never sent the mark.
   */
  async #sentAsNull(log: TableLog, columns: readonly string[], mark: Json, mayHaveNulls: boolean): Promise<string[]> {
    const comparer = await Comparer.of(log);
    const [withNull, withMark] = [new Set<string>(), new Set<string>()];
    await eachRow(log, (row) => {
      // A delete's nulls may be filler.
      if (stampOf(row, log.resyncs).changedAt === undefined || metaOf(row).string('op') === 'd') return;
      comparer.add(row);
      for (const name of columns) {
        const value = row.get(name);
        if (value === 'null') withNull.add(name);
        if (mayHaveNulls && value && this.#unhashed(value) === mark) withMark.add(name);
      }
    });
    return [...withNull].filter((name) => !withMark.has(name) && comparer.spellingsOf(name).ofStored(mark) !== 'null');
  }

  /** The hash of a mark is that mark. Any other value stays as it is. */
  #unhashed(value: Json): Json {
    return this.#hashed.get(hashStartOf(value) ?? '') ?? value;
  }
}
