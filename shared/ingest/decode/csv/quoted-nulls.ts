// PostgreSQL, Athena and R write null bare, and put text that reads the same in quotes. Some other writers quote their
// nulls, and a file without a bare one may be of either kind.
import type { Header } from './header.ts';
import type { CsvOptions } from './layout.ts';
import type { CsvDialect, CsvRow } from './rows.ts';
import type { Sample } from './sample.ts';

export interface QuotedNulls {
  /** Whether each cell is in quotes. Undefined unless `csvNull` is among those that are. */
  cellsOf(row: CsvRow): boolean[] | undefined;
  /** Neither the flags nor the first rows say that those are text. */
  readonly isInDoubt: boolean;
}

/** Undefined if quotes make no difference. */
export function quotedNullsOf(
  { rows, dialect }: Sample,
  header: Header | undefined,
  { csvNull, csvQuotedNull }: CsvOptions,
): QuotedNulls | undefined {
  if (csvNull === undefined || csvQuotedNull) return undefined;
  const written = `"${csvNull.replaceAll('"', '""')}"`;
  const hasBareNull = (header?.below ?? rows).some(({ text, cells }) =>
    quotedCells(text, cells, dialect).some((isQuoted, at) => !isQuoted && cells[at] === csvNull),
  );
  return {
    isInDoubt: csvQuotedNull === undefined && !hasBareNull,
    cellsOf({ text, cells }) {
      if ('kind' in cells || !text.includes(written)) return undefined;
      const quoted = quotedCells(text, cells, dialect);
      return cells.some((cell, at) => quoted[at] && cell === csvNull) ? quoted : undefined;
    },
  };
}

/** csv-parse tells this only to a callback for each cell, with an object of context for every one. */
function quotedCells(text: string, cells: readonly string[], { padded }: CsvDialect): boolean[] {
  let at = 0;
  return cells.map((cell) => {
    const isQuoted = text[at] === '"';
    at += (isQuoted ? cell.replaceAll('"', '""').length + 2 : cell.length) + 1;
    if (padded && text[at] === ' ') at++;
    return isQuoted;
  });
}
