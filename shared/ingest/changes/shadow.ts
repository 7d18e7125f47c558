import type { TableFlags } from '../../flags/schema.ts';
import { perShape } from '../../json/shape.ts';
import { isMetadataColumn } from '../../model/columns.ts';
import type { LogRow } from '../../model/row.ts';

/** Returns the step that moves a user's columns out of the way of ours, so that none is lost and none forges one. */
export function shadowing(flags: TableFlags): (row: LogRow) => LogRow {
  const constants = new Set(Object.keys(flags.staticColumns).map((name) => name.toLowerCase()));
  const isTaken = (name: string): boolean => isMetadataColumn(name) || constants.has(name.toLowerCase());
  const clashes = perShape((names) => names.some(isTaken));

  return (row) => {
    if (!clashes(row.columns)) return row;
    const moved = row.columns.filter(isTaken);
    const columns = row.columns.filter((name) => !isTaken(name));
    return { ...row, columns, shadowed: row.shadowed?.merge(moved) ?? moved };
  };
}
