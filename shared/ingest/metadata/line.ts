import type { TableFlags } from '../../flags/schema.ts';
import type { LogRow } from '../../model/row.ts';
import { artieColumns } from './artie.ts';
import { estuaryColumns, positionOffset } from './estuary.ts';
import { keyColumn, metaColumn } from './streamnative.ts';

/** Where the position stands in a row's line. The columns start just after the line's opening brace. */
export function positionStart(row: LogRow): number {
  return (row.columns.size === 0 ? 1 : row.columns.body.length + 2) + positionOffset(row);
}

/** Returns the writer of a table's lines: the user's columns as they came, then each family of metadata. */
export function lineWriter(flags: TableFlags, processedAt: number): (row: LogRow) => string {
  const { persistExtraMetadata, persistKey } = flags;
  const artie = artieColumns(flags, processedAt);

  return (row) => {
    let line = row.columns.size === 0 ? '{' : `{${row.columns.body},`;
    line += estuaryColumns(row) + artie(row);
    if (persistExtraMetadata) line += metaColumn(row);
    if (persistKey) line += keyColumn(row);
    return `${line}}`;
  };
}
