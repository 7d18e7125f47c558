import type { TableFlags } from '../../flags/schema.ts';
import type { LogRow } from '../../model/row.ts';
import { artieColumns } from './artie.ts';
import { estuaryColumns } from './estuary.ts';
import { keyColumn, metaColumn } from './streamnative.ts';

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
