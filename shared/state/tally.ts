import type { JsonObject } from '../json/object.ts';
import { type DdlNote, renamedColumn } from '../log/notes.ts';
import { type BlankDeletes, mayBeBlank } from './blank-deletes.ts';
import { deleteMarkOf } from './delete-marks.ts';
import type { LogFacts } from './facts.ts';
import { isLoaded, mayFollowTombstone } from './file-order.ts';
import type { StateRow } from './history.ts';
import { memberOf } from './keys.ts';
import { earlierLoss, type Loss } from './losses.ts';
import type { StateRules } from './rules.ts';
import { nameOfScope, type Scope } from './scope.ts';
import { positionOf } from './stamp.ts';
import type { TableLog } from './table-log.ts';

/** Counts the rows of a state that each doubt is about. */
export class DoubtTally {
  losses = 0;
  unsure = 0;
  firstLoss: Loss | undefined;
  fillerDeletes = 0;
  perhapsMadeAgain = 0;
  lackingValues = 0;
  enteredPartly = 0;
  outdated = 0;
  readonly underFormerName = new Map<string, number>();
  /** By the column that says that they are deleted. */
  readonly markedDeleted = new Map<string, number>();
  readonly beforeDdl = new Map<DdlNote, number>();
  readonly #ddl: readonly DdlNote[];
  readonly #wholeColumns: readonly string[] | undefined;
  readonly #latestColumns: readonly string[];
  readonly #blanks: BlankDeletes;
  readonly #rules: StateRules | undefined;

  constructor({ ddl }: TableLog, { wholeColumns, layouts, blankDeletes }: LogFacts, rules: StateRules | undefined) {
    this.#ddl = ddl;
    this.#wholeColumns = wholeColumns;
    this.#latestColumns = layouts.all().at(-1)?.names ?? [];
    this.#rules = rules;
    this.#blanks = blankDeletes;
  }

  add(row: StateRow): void {
    const { loss, columns } = row;
    if (loss) this.losses++;
    if (loss) this.firstLoss = earlierLoss(this.firstLoss, loss);
    if (row.isOrderUnsure) this.unsure++;
    const isFiller = (column: string): boolean => this.#blanks.isFiller(columns(), column);
    if (neverWas(row) && this.#rules?.key.columns.some(isFiller)) this.fillerDeletes++;
    if (mayBeMadeAgain(row)) this.perhapsMadeAgain++;
    if (row.deleted) return;
    if (row.lacksValues && !this.#isComplete(columns())) this.lackingValues++;
    if (row.enteredPartly && !this.#isComplete(columns())) this.enteredPartly++;
    if (row.isOutdated) this.outdated++;
    const mark = unappliedMarkOf(row);
    if (mark) count(this.markedDeleted, mark);
    for (const column of this.#rules?.key.formerNames.keys() ?? []) {
      if (memberOf(columns(), column) === undefined) count(this.underFormerName, column);
    }
    for (const note of this.#ddl)
      if (predates(row, note) || this.#wasExportedBefore(row, note)) count(this.beforeDdl, note);
  }

  /** A copy of an export is newer than its rows, so only their columns tell. */
  #wasExportedBefore({ since, columns }: StateRow, note: DdlNote): boolean {
    if (note.effect !== 'columns' || !since || !isLoaded(since) || !concerns(note, since.scope)) return false;
    const [old] = renamedColumn(note) ?? [];
    const has = (column: string): boolean => memberOf(columns(), column) !== undefined;
    return old === undefined ? !this.#latestColumns.every(has) : has(old);
  }

  /** A row that may have come without some values has them all if no column is absent, and no null can stand for one. */
  #isComplete(row: JsonObject): boolean {
    return (
      this.#wholeColumns?.every((name) => row.has(name)) === true &&
      !(this.#rules?.nullMeansUnchanged.length && row.values.includes('null'))
    );
  }
}

/** Whether a tally could count this row for a reason that lies in the row itself. */
export function mayBeInDoubt(row: StateRow, rules: StateRules): boolean {
  const hasBlank = (column: string): boolean => mayBeBlank(memberOf(row.columns(), column));
  return (
    row.loss !== undefined ||
    row.isOrderUnsure ||
    (row.deleted
      ? (neverWas(row) && rules.key.columns.some(hasBlank)) || mayBeMadeAgain(row)
      : row.lacksValues || row.enteredPartly || row.isOutdated || unappliedMarkOf(row) !== undefined)
  );
}

/** Only a plain row has no time. In a database's own table, such a column is data. */
function unappliedMarkOf({ last }: StateRow): string | undefined {
  return last.changedAt === undefined ? deleteMarkOf(last.columns) : undefined;
}

function neverWas({ deleted, since }: StateRow): boolean {
  return deleted && !since;
}

function mayBeMadeAgain({ deleted, since, last }: StateRow): boolean {
  return deleted && since !== undefined && mayFollowTombstone(since.rank, last.rank);
}

function count<T>(counts: Map<T, number>, name: T): void {
  counts.set(name, (counts.get(name) ?? 0) + 1);
}

function predates({ since }: StateRow, note: DdlNote): boolean {
  if (!since || !concerns(note, since.scope)) return false;
  const time = since.changedAt ?? since.publishedAt;
  return time < note.at || (time === note.at && note.effect !== 'emptied' && positionOf(since.rank) < note.position);
}

/** Rows that name no table, as those of a backfill, are concerned by whatever happens to the table that they are in. */
export function concerns({ effect, sourceName }: DdlNote, scope: Scope): boolean {
  return effect === 'database_dropped' ? scope.db === sourceName : (nameOfScope(scope) ?? sourceName) === sourceName;
}
