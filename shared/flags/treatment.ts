import { includesColumn } from './conflicts.ts';
import { newPathOf, withRenames } from './renames.ts';
import type { TableFlags } from './schema.ts';

/** What the column rules do to a column or a path, in the words of a message. A rule for `a` covers `a.b`. */
export function treatmentOf(flags: TableFlags, named: string): 'left out' | 'hashed' | 'in the clear' {
  const parts = newPathOf(flags.renameColumns, named).split('.');
  const isIn = (rule: readonly string[]): boolean =>
    parts.some((_, at) => includesColumn(rule, parts.slice(0, at + 1).join('.')));
  if (isIn(flags.excludeColumns) || (flags.includeColumns && !isIn(flags.includeColumns))) return 'left out';
  return isIn(flags.hashColumns) ? 'hashed' : 'in the clear';
}

type ColumnRuleFlags = Pick<TableFlags, 'excludeColumns' | 'hashColumns' | 'includeColumns'>;

/** Today's flags with the column rules of another time, whose columns may have been renamed since. */
export function withColumnRules(
  flags: TableFlags,
  { excludeColumns, hashColumns, includeColumns }: ColumnRuleFlags,
): TableFlags {
  return withRenames({ ...flags, excludeColumns, hashColumns, includeColumns });
}

/** Whether a column that is hidden, in whole or in part, is no longer so once the source has renamed it. */
export function isUncovered(flags: TableFlags, old: string, name: string): boolean {
  return [...flags.excludeColumns, ...flags.hashColumns].some(
    (path) =>
      `${path}.`.toLowerCase().startsWith(`${old}.`.toLowerCase()) &&
      treatmentOf(flags, name + path.slice(old.length)) === 'in the clear',
  );
}
