import { includesColumn } from './conflicts.ts';
import { newPathOf } from './renames.ts';
import type { TableFlags } from './schema.ts';

/** What the column rules do to a column or a path, in the words of a message. A rule for `a` covers `a.b`. */
export function treatmentOf(flags: TableFlags, named: string): 'left out' | 'hashed' | 'in the clear' {
  const parts = newPathOf(flags.renameColumns, named).split('.');
  const isIn = (rule: readonly string[]): boolean =>
    parts.some((_, at) => includesColumn(rule, parts.slice(0, at + 1).join('.')));
  if (isIn(flags.excludeColumns) || (flags.includeColumns && !isIn(flags.includeColumns))) return 'left out';
  return isIn(flags.hashColumns) ? 'hashed' : 'in the clear';
}
