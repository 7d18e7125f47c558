import type { TableFlags } from '../../flags/schema.ts';
import { quote } from '../../json/text.ts';
import { joined, memoizeLast } from '../../model/memo.ts';
import type { LogRow } from '../../model/row.ts';
import { formatTime } from '../../model/time.ts';

const OPERATION = { c: 'CREATE', u: 'UPDATE', d: 'DELETE' } as const;

/** Returns the writer of a table's `__artie_*` and static columns, each with a comma before it. */
export function artieColumns(flags: TableFlags, processedAt: number): (row: LogRow) => string {
  const constants = Object.entries(flags.staticColumns).map(
    ([column, value]) => `,${quote(column)}:${typeof value === 'string' ? quote(value) : value}`,
  );

  /** The columns that are the same for all rows of one kind. They come first, so that they are one piece. */
  function fixedColumns(op: LogRow['op'], onlySetDelete: boolean, sourceTable: string): string {
    return joined(
      ...constants,
      flags.softDelete ? `,"__artie_delete":${op === 'd'},"__artie_only_set_delete":${onlySetDelete}` : '',
      flags.includeFullSourceTableName ? `,"__artie_full_source_table_name":${quote(sourceTable)}` : '',
      flags.historyMode
        ? `,"__artie_operation":"${OPERATION[op]}","__artie_updated_at":"${formatTime(processedAt)}"`
        : '',
    );
  }
  const fixed = { c: memoizeLast(fixedColumns), u: memoizeLast(fixedColumns), d: memoizeLast(fixedColumns) };

  return (row) => {
    let text = fixed[row.op](row.op, row.onlySetDelete, row.sourceTable);
    if (flags.historyMode) {
      const time = row.changedAt;
      text +=
        time === undefined ? ',"__artie_db_updated_at":null' : `,"__artie_db_updated_at":"${formatTime(time, 'Z"')}`;
    }
    if (flags.includeSourceMetadata) text += `,"__artie_source_metadata":${row.source.text}`;
    return text;
  };
}
