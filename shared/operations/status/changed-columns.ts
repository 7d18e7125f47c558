// Rows of the state that are older than a change of columns for which the source sent no DDL.
import { includesColumn, isExcluded } from '../../flags/conflicts.ts';
import { treatmentOf, withColumnRules } from '../../flags/treatment.ts';
import { JsonObject } from '../../json/object.ts';
import type { RulesNote } from '../../log/notes.ts';
import type { LakeTable } from '../../log/tables.ts';
import { isOfPostgres } from '../../model/source.ts';
import { SEND_AGAIN } from '../../state/doubts.ts';
import { memberOf, metaOf } from '../../state/keys.ts';
import { type Question, question } from '../../state/questions.ts';
import { followCommand, leakOf, type RenamedColumn, renamedColumns } from '../../state/renamed-columns.ts';
import { namedScopes } from '../../state/scope.ts';
import { liveRows, mayHaveRowsOf, type Reading, rowsCounted } from './reading.ts';
import { removalFrom } from './stale-rows.ts';

/** Names may be data. */
const MAX_NAMES = 2000;

interface ColumnChange {
  readonly isOlder: (columns: JsonObject) => boolean;
  /** `rows` is their number, with its noun. */
  readonly doubt: (rows: string) => Question;
}

/** What a table's notes say that its rows do not. */
export interface Noted {
  /** The source's columns, in rows from which a rule has left some out. */
  readonly layouts: readonly (readonly string[])[];
  readonly rules: readonly RulesNote[];
  readonly hasTransform: boolean;
}

export class ChangedColumns {
  readonly #noted: Noted;
  readonly #withNull = new Set<string>();
  #isPostgres = false;

  constructor(noted: Noted) {
    this.#noted = noted;
  }

  add(row: JsonObject): void {
    const meta = metaOf(row);
    this.#isPostgres ||= isOfPostgres(meta.object('source'));
    if (meta.string('op') === 'd' || this.#withNull.size >= MAX_NAMES) return;
    for (const [at, value] of row.values.entries()) if (value === 'null') this.#withNull.add(row.names[at] as string);
  }

  async warnings(reading: Reading): Promise<Question[]> {
    const { read, facts, status, layouts } = reading;
    const { table } = read;
    const rules = facts.rules();
    const all = renamedColumns(facts.layouts.renames(read.ddl, table.sourceNames, this.#noted.layouts), layouts);
    const leaks = all.map((column) => leakOf(table, column, layouts));
    const uncovered = leaks.filter((leak) => leak !== undefined);
    if (!rules) return uncovered;

    // The doubts about a state name a key column that took the place of another.
    const isOfValues = ({ names }: RenamedColumn): boolean =>
      !names.some((name) => includesColumn(rules.key.columns, name));
    const outlisted = this.#outlisted(table);
    const changes = [
      ...outlisted.map((column) => leftOut(table.name, column)),
      ...all.flatMap((column, at) => (!leaks[at] && isOfValues(column) ? renamed(table, column) : [])),
      ...this.#others(reading, [...outlisted, ...all.flatMap(({ names }) => names)]),
    ];
    const counts = new Map(changes.map((each) => [each, 0]));
    for await (const { columns } of counts.size > 0 ? liveRows(reading, rules) : []) {
      for (const [each, count] of counts) if (each.isOlder(columns())) counts.set(each, count + 1);
    }
    // The rows from before a change are just those that a sample of the newest lacks. Their columns stand in for them.
    const unread = (status.sampled ? layouts : [])
      .filter(({ epoch }) => mayHaveRowsOf(reading, epoch))
      .map(({ names }) => JsonObject.from(names.map((name) => [name, 'true'])));
    const found = [...counts].flatMap(([{ isOlder, doubt }, count]) => {
      if (count > 0) return doubt(rowsCounted(reading, count));
      return unread.some(isOlder) ? doubt('older rows') : [];
    });
    return [...uncovered, ...found];
  }

  /** The renamed columns of which `includeColumns` once had only the old name, and so left out the new. */
  #outlisted({ flags }: LakeTable): string[] {
    const hadOnly = (old: string, name: string): boolean =>
      this.#noted.rules.some(
        ({ includeColumns = [] }) => includesColumn(includeColumns, old) && !includesColumn(includeColumns, name),
      );
    const names = Object.entries(flags.renameColumns).flatMap(([old, name]) => (hadOnly(old, name) ? name : []));
    return [...new Set(names)].filter((name) => !isExcluded(flags, name));
  }

  /** Columns that were dropped or added. MySQL's DDL says which of those matter, and a transform may set any column. */
  #others({ read: { table }, facts }: Reading, renamed: readonly string[]): ColumnChange[] {
    const { rules, hasTransform } = this.#noted;
    const isMerged = table.sourceNames.length > 0 || namedScopes(facts.scopes).length > 1;
    if (!this.#isPostgres || hasTransform || isMerged) return [];
    const wasRuled = (column: string, note: RulesNote): boolean =>
      `computedColumns.${column}` in (note.fingerprints ?? {}) ||
      treatmentOf(withColumnRules(table.flags, note), column) === 'left out';
    const isSources = (column: string): boolean =>
      !renamed.includes(column) && !rules.some((note) => wasRuled(column, note));
    const changed = facts.layouts.droppedAndAdded();
    // A column that has been null since may well be so in the older rows.
    const withDefault = changed.added.filter((column) => !this.#withNull.has(column));
    return [
      ...changed.dropped.filter(isSources).map((column) => dropped(table, column)),
      ...withDefault.filter(isSources).map((column) => added(table.name, column)),
    ];
  }
}

function renamed(table: LakeTable, { names, present, isShared }: RenamedColumn): ColumnChange {
  const earlier = [...new Set(names)].filter((name) => name !== present);
  const cure = isShared
    ? SEND_AGAIN
    : `If it was renamed, run ${followCommand(table, names)}. If not, have those rows sent again, as by an incremental snapshot.`;
  const text = (rows: string): string =>
    `In ${table.name}, the column ${present} took the place of ${earlier.join(' and ')}, which ${earlier.length > 1 ? 'are' : 'is'} still in ${rows}. ${cure}`;
  return {
    isOlder: (columns) =>
      !columns.has(present) && earlier.some((old) => !isExcluded(table.flags, old) && columns.has(old)),
    doubt: (rows) => question(['renamed', table.name, names.toSorted()], text(rows), 'they may stay as they are'),
  };
}

function dropped(table: LakeTable, column: string): ColumnChange {
  const text = (rows: string): string =>
    `In ${table.name}, new rows no longer have the column ${column}, which is still in ${rows}. If it was renamed, run ${followCommand(table, [column, 'NAME'])}. If it was dropped, ${removalFrom(table.name)}.`;
  return {
    isOlder: (columns) => (memberOf(columns, column) ?? 'null') !== 'null',
    doubt: (rows) => question(['dropped', table.name, column], text(rows), 'they may keep it'),
  };
}

function added(table: string, column: string): ColumnChange {
  const text = (rows: string): string =>
    `In ${table}, the column ${column} is new and has never been null, as one with a default, but is missing from ${rows}. ${SEND_AGAIN}`;
  return {
    isOlder: (columns) => memberOf(columns, column) === undefined,
    doubt: (rows) =>
      question(['added', table, column], text(rows), 'they have come since, or are null there at the source'),
  };
}

function leftOut(table: string, column: string): ColumnChange {
  const text = (rows: string): string =>
    `In ${table}, ${column} is missing from ${rows}. It was left out from its rename until includeColumns covered the new name. ${SEND_AGAIN}`;
  return {
    isOlder: (columns) => memberOf(columns, column) === undefined,
    doubt: (rows) => question(['left out', table, column], text(rows), 'they are null there at the source'),
  };
}
