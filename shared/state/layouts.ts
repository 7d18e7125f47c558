// PostgreSQL sends no DDL, and MySQL's may not be delivered. But Debezium sends a table's columns in their order, and
// one that is renamed keeps its place.
import { addedColumns, includesColumn, isExcluded } from '../flags/conflicts.ts';
import { newNameOf } from '../flags/renames.ts';
import type { TableFlags } from '../flags/schema.ts';
import { isUncovered } from '../flags/treatment.ts';
import type { JsonObject } from '../json/object.ts';
import { perShape, sameNames } from '../json/shape.ts';
import type { DdlNote, Rename } from '../log/notes.ts';
import { isMetadataColumn } from '../model/columns.ts';
import { epochOf } from '../model/position.ts';
import { isOfPostgres } from '../model/source.ts';
import { metaOf } from './keys.ts';
import type { Stamp } from './stamp.ts';

/** A table with more has columns that come and go from row to row. */
export const MAX_LAYOUTS = 64;

/** As between two layouts when a migration is made, rolled back and made again. With more, columns come and go from row to row. */
const MOST_TURNS = 3;

const idOf = perShape((names) => names.join('\0'));

/** A list of columns, and from when to when rows had it, by the source's clock. */
export interface Layout {
  readonly names: readonly string[];
  /** With those that a rule has left out, if they are known. */
  readonly whole?: readonly string[] | undefined;
  first: number;
  last: number;
  rows: number;
  /** Those of its first, second, fourth, eighth row and so on. */
  readonly times: number[];
  /** The highest epoch of those rows. */
  epoch: number;
}

/** Whether the rows with this source block have a table's columns, in their order. */
export function showsLayout(source: JsonObject | undefined): boolean {
  const connector = source?.get('connector');
  return connector !== undefined && connector !== '"mongodb"';
}

/** The columns that Debezium's whole rows have had. */
export class Layouts {
  readonly #flags: TableFlags;
  readonly #layouts = new Map<string, Layout>();
  /** As in PostgreSQL. MySQL can put a new column anywhere. */
  #addsAtTheEnd = false;

  constructor(flags: TableFlags) {
    this.#flags = flags;
  }

  /**
   * In the order in which they ended, since one may come back. They have only the source's own columns, and the `noted`
   * lists fill in those that rules leave out.
   */
  all(noted: readonly (readonly string[])[] = []): Layout[] {
    const flags = this.#flags;
    if (flags.partialUpdates || this.#layouts.size > MAX_LAYOUTS) return [];
    const added = addedColumns(flags);
    const own = (names: readonly string[]): string[] =>
      names
        .map((name) => newNameOf(flags.renameColumns, name))
        .filter((name) => !isMetadataColumn(name) && !includesColumn(added, name));
    const kept = (names: readonly string[]): string[] => own(names).filter((name) => !isExcluded(flags, name));
    return [...this.#layouts.values()]
      .map((layout) => {
        const stored = kept(layout.names);
        const whole = noted.find((names) => sameNames(kept(names), stored));
        return { ...layout, names: stored, whole: whole && own(whole) };
      })
      .sort((a, b) => a.last - b.last || a.first - b.first);
  }

  add(row: JsonObject, { changedAt }: Stamp): void {
    const meta = metaOf(row);
    if (changedAt === undefined || meta.get('op') === '"d"' || meta.has('partial')) return;
    if (!showsLayout(meta.object('source')) || this.#layouts.size > MAX_LAYOUTS) return;
    const layout = this.#layouts.get(idOf(row)) ?? {
      names: row.names,
      first: changedAt,
      last: changedAt,
      rows: 0,
      times: [],
      epoch: 0,
    };
    if (layout.rows === 0) this.#addsAtTheEnd = isOfPostgres(meta.object('source'));
    if (++layout.rows === 2 ** layout.times.length) layout.times.push(changedAt);
    layout.epoch = Math.max(layout.epoch, epochOf(meta));
    layout.first = Math.min(layout.first, changedAt);
    layout.last = Math.max(layout.last, changedAt);
    this.#layouts.set(idOf(row), layout);
  }

  /** Whether some rows have had both columns, in this order. */
  hasInOrder(first: string, second: string): boolean {
    return [...this.#layouts.values()].some(({ names }) =>
      names.slice(0, Math.max(0, names.indexOf(second))).includes(first),
    );
  }

  /** What the latest columns differ in from those that ended before them. */
  droppedAndAdded(): { dropped: string[]; added: string[] } {
    const layouts = this.all();
    const latest = layouts.pop();
    if (!latest || layouts.some((each) => alternate(each, latest))) return { dropped: [], added: [] };
    const earlier = new Set(layouts.flatMap(({ names }) => names));
    return {
      dropped: [...earlier].filter((name) => !latest.names.includes(name)),
      added: latest.names.filter((name) => layouts.some(({ names }) => !names.includes(name))),
    };
  }

  /** By step. Where DDL has come, its own warning says more. Tables that a rule merges may simply differ. */
  renames(ddl: readonly DdlNote[], sourceNames: readonly string[], noted?: readonly (readonly string[])[]): Rename[][] {
    const layouts = sourceNames.length > 0 ? [] : this.all(noted);
    return layouts.map((later, at) => {
      const earlier = layouts[at - 1];
      if (!earlier || ddl.some((note) => note.effect === 'columns' && note.at >= earlier.last)) return [];
      // Ingest has not always left notes, so a row without one may have had more columns only if it is the older.
      const older = earlier.first <= later.first ? earlier : later;
      const namesOf = ({ names, whole }: Layout): readonly string[] => (older.whole && whole) || names;
      const [before, after] = [namesOf(earlier), namesOf(later)];
      return before.flatMap((old, place): Rename[] => {
        const name = after[place];
        // One migration may rename a column and add another with its old name.
        const hasMoved = after.includes(old) && !(this.#addsAtTheEnd && after.indexOf(old) >= before.length);
        if (name === undefined || before.includes(name) || hasMoved) return [];
        const hasBoth = (each: Layout): boolean => namesOf(each).includes(old) && namesOf(each).includes(name);
        const wereTwo = layouts.some((each) => each.first <= earlier.last && hasBoth(each));
        // A leak is worth asking about at once, also while shards have yet to follow.
        const mayLeak = isUncovered(this.#flags, old, name) || isUncovered(this.#flags, name, old);
        return wereTwo || (alternate(earlier, later) && !mayLeak) ? [] : [[old, name]];
      });
    });
  }
}

/** Shards take turns too while they migrate, but then most of the later layout's rows come after the earlier has ended. */
function alternate(earlier: Layout, later: Layout): boolean {
  if (later.times.filter((time) => time > earlier.last).length > 1) return false;
  const rows = [earlier, later].flatMap((layout) =>
    [layout.first, ...layout.times, layout.last].map((time) => ({ layout, time })),
  );
  rows.sort((one, other) => one.time - other.time);
  return rows.filter(({ layout }, at) => at > 0 && layout !== rows[at - 1]?.layout).length > MOST_TURNS;
}
