import leven from 'leven';
import { includesColumn, isExcluded } from '../../flags/conflicts.ts';
import { newNameOf } from '../../flags/renames.ts';
import type { Flags, TableRule } from '../../flags/schema.ts';
import { flagsOfTable, matchesTable, undecidedRules } from '../../flags/tables.ts';
import { treatmentOf } from '../../flags/treatment.ts';
import type { LakeTable } from '../../log/tables.ts';
import { isMetadataColumn, TAG_KEY } from '../../model/columns.ts';
import { commandLine, didYouMean, listed } from '../../model/wording.ts';
import { type Doubt, question, questionOfEach } from '../../state/questions.ts';
import type { TableStatus } from './tables.ts';

type Logged = Pick<TableStatus, 'name' | 'columns'> &
  Pick<LakeTable, 'sourceNames' | 'flags'> & {
    /** Of Debezium's tables: the columns of the rows from which a rule has left some out. */
    readonly sourceColumns?: readonly string[] | undefined;
  };

/** Shorter names lie within two letters of too many others for that to suggest a typo. */
const SHORTEST_SUSPECT = 5;

export interface IdleRules {
  readonly doubts: readonly Doubt[];
  /** The patterns that match no table, with no sign that they were meant for one that is there. */
  readonly waiting: readonly string[];
}

/** The rules that match nothing in the lake. A mistyped rule publishes what it was meant to hide. */
export function idleRules(flags: Flags, tables: readonly Logged[]): IdleRules {
  const waiting: string[] = [];
  if (tables.length === 0) return { doubts: [], waiting };
  // Such a rule may match a source whose name the lake does not show.
  const undecided = new Set(tables.flatMap(({ name }) => undecidedRules(flags, name)));
  const inTables = Object.entries(flags.tables).flatMap(([pattern, rule]) => {
    const matched = tables.filter(({ name, sourceNames, flags: { renamedFrom } }) =>
      [name, ...sourceNames, ...renamedFrom].some((each) => matchesTable(pattern, each)),
    );
    const names = tables.map(({ name }) => name);
    // An earlier name has no table of its own if the rule came before its events, so only a near miss tells.
    const others = names.filter((name) => !matched.some((table) => table.name === name));
    const mistyped = (rule.renamedFrom ?? [])
      .filter((old) => !names.some((name) => matchesTable(old, name)) && didYouMean(old, others))
      .map((old) =>
        suspected(`tables.${pattern}.renamedFrom names "${old}", which is no table.${didYouMean(old, others)}`),
      );
    if (matched.length > 0) return [...mistyped, ...idleColumns(`tables.${pattern}.`, rule, matched)];
    if (undecided.has(pattern) || rule.skip) return [];
    // A rule that waits for a table's new name is rightly like the old one.
    const unrelated = tables.filter(({ name }) => !rule.renamedFrom?.some((old) => matchesTable(old, name)));
    const doubt = possibleSlip(pattern, rule, unrelated);
    if (!doubt) waiting.push(pattern);
    return doubt ?? [];
  });
  // A key that every table overrides does no harm.
  const hasOwnKey = ({ name }: Logged): boolean =>
    flagsOfTable({ ...flags, primaryKey: undefined }, name, []).primaryKey !== undefined;
  const global = tables.every(hasOwnKey) ? { ...flags, primaryKey: undefined } : flags;
  return { doubts: [...idleColumns('', global, tables), ...inTables], waiting };
}

/** For a rule without a table, if it may have been meant for one that is there. */
function possibleSlip(pattern: string, rule: TableRule, tables: readonly Logged[]): Doubt | undefined {
  const lastPart = (name: string): string => name.replace(/.*\./, '');
  const isAlike = (name: string): boolean =>
    !!didYouMean(pattern, [name]) ||
    matchesTable(`*.${pattern}`, name) ||
    (!lastPart(pattern).includes('*') && !!didYouMean(lastPart(pattern), [lastPart(name)]));
  const alike = tables.map(({ name }) => name).filter(isAlike);
  const exposed = tables.filter((table) => wouldHide(rule, table)).map(({ name }) => name);
  if (alike.length + exposed.length === 0) return undefined;
  const sentences = [
    `The rule for the table "${pattern}" matches no table.`,
    didYouMean(pattern, alike) || (alike.length > 0 ? ` Did you mean "${alike[0]}"?` : ''),
    exposed.length > 0 ? ` It would hide columns that are stored in the clear in ${listed(exposed)}.` : '',
    ` If it is mistyped, mend it, or take it out with ${commandLine('flags', 'set', `tables.${pattern}=`)}.`,
  ];
  // Each table that comes and shows such columns is asked about, since it may be the one that was meant.
  const abouts = [['idle', pattern], ...exposed.map((name) => ['idle', pattern, name])];
  return questionOfEach(abouts, sentences.join(''), 'it is waiting for its first event');
}

function wouldHide({ excludeColumns = [], hashColumns = [], includeColumns }: TableRule, table: Logged): boolean {
  const isClear = (path: string): boolean =>
    includesColumn(table.columns, path.replace(/\..*/, '')) && treatmentOf(table.flags, path) === 'in the clear';
  if ([...excludeColumns, ...hashColumns].some(isClear)) return true;
  // Nearly every table has one of the columns that are kept, such as `id`.
  const isLike = includeColumns && includeColumns.filter(isClear).length > includeColumns.length / 2;
  return !!isLike && table.columns.some((name) => !isMetadataColumn(name) && !includesColumn(includeColumns, name));
}

/** The table or the column may be yet to come. */
function suspected(text: string): Doubt {
  return question(['idle', text], text, 'the name is right');
}

function idleColumns(prefix: string, rule: Omit<TableRule, 'name'>, all: readonly Logged[]): Doubt[] {
  // A filter may have kept out all rows.
  const tables = all.filter(({ columns }) => columns.length > 0);
  if (tables.length === 0) return [];
  const logged = tables.flatMap(({ columns }) => columns);
  // A rule may give a column's old name, or a path within it.
  const isLogged = (named: string): boolean =>
    tables.some(({ columns, flags }) =>
      [named, named.replace(/\..*/, '')].some((column) =>
        includesColumn(columns, newNameOf(flags.renameColumns, column)),
      ),
    );
  const named = {
    primaryKey: rule.primaryKey?.filter((column) => column !== TAG_KEY),
    includeColumns: rule.includeColumns,
    hashColumns: rule.hashColumns,
    nullMeansUnchanged: rule.nullMeansUnchanged?.filter((column) => column !== '*'),
    columnTypes: Object.keys(rule.columnTypes ?? {}),
    renameColumns: Object.entries(rule.renameColumns ?? {}).flatMap(([old, name]) =>
      tables.some(({ flags }) => isExcluded(flags, name)) ? [] : old,
    ),
  };
  const absent = (columns: readonly string[] = []) => columns.filter((column) => !isLogged(column));
  const hint = (column: string) =>
    didYouMean(
      column,
      logged.filter((name) => !isMetadataColumn(name)),
    );
  // A column's other rules may stay when it is excluded.
  const isLeftOut = (column: string): boolean =>
    tables.some(({ flags }) => includesColumn(flags.excludeColumns, column.replace(/\..*/, '')));
  const unmatched = Object.entries(named).flatMap(([flag, columns]) =>
    absent(columns)
      .filter((column) => !isLeftOut(column))
      .map((column) => `${prefix}${flag} names "${column}", which no row has.${hint(column)}`),
  );
  // An exclusion that works leaves no trace in the rows, so only a near miss can be told from one.
  const noted = tables.flatMap(({ sourceColumns = [] }) => sourceColumns);
  const isNoted = tables.every(({ sourceColumns }) => sourceColumns !== undefined);
  const nearMisses = absent(rule.excludeColumns).flatMap((column) => {
    const alike = column.length >= SHORTEST_SUSPECT ? logged : logged.filter((name) => isNoted && isSlip(column, name));
    const found =
      !includesColumn(noted, column) &&
      didYouMean(
        column,
        alike.filter((name) => !isMetadataColumn(name)),
      );
    return found ? `${prefix}excludeColumns names "${column}", and a column like it is being written.${found}` : [];
  });
  return [...unmatched, ...nearMisses].map(suspected);
}

/** One letter differs, or the same ones are in another order. */
function isSlip(typed: string, name: string): boolean {
  const [a = '', b = ''] = [typed, name].map((each) => each.toLowerCase());
  return a.length > 2 && (leven(a, b) === 1 || [...a].sort().join() === [...b].sort().join());
}
