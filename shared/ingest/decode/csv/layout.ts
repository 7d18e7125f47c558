// What the cells of a row mean: columns, and in AWS DMS's files also an operation and perhaps a table.

import { JsonObject } from '../../../json/object.ts';
import { Shape } from '../../../json/shape.ts';
import { type Json, quote } from '../../../json/text.ts';
import { DMS_OPERATION_COLUMN as OP, OPERATION_NAME } from '../../../model/columns.ts';
import { dmsFileOf } from '../../../model/file-names.ts';
import { type CsvLine, type LeadingCells, type Refusal, refuse } from '../../../model/outcome.ts';
import { type Header, type HeaderOptions, isValue } from './header.ts';
import type { Sample, SoundRow } from './sample.ts';

export interface CsvOptions extends HeaderOptions {
  readonly csvNull?: string | undefined;
  readonly csvQuotedNull?: boolean | undefined;
  /** Of any text that has no byte-order mark. */
  readonly encoding?: string | undefined;
  /** Each row is an ordinary one, however much the file looks like one of DMS's. */
  readonly plain?: boolean | undefined;
  /** Those of one `schema.table`, in a file that mixes tables. */
  readonly ofTable?: ((table: string) => Pick<CsvOptions, 'csvColumns' | 'csvNull'>) | undefined;
}

export interface CsvEvent extends Pick<CsvLine, 'leading'> {
  /** An object that maps column names to cells. */
  readonly text: Json;
}

/** A cell that is `quoted` is text, though it be `csvNull`. */
export type CsvLayout = (cells: readonly string[], quoted?: readonly boolean[]) => CsvEvent | Refusal;

const OPERATIONS = new Set(['I', 'U', 'D']);
/** The operation, the table and the schema. */
const TRANSACTION_CELLS = 3;

const TOTAL = /^(?:grand |sub)?totals?:?$/i;

const TOTALS_ROW = refuse('invalid_csv', 'The row is a total, not data. Leave it out of the export');
const NO_OPERATION = refuse('invalid_csv', "The row's operation is not I, U or D, as AWS DMS writes it. Check the row");
const NO_COLUMNS = refuse(
  'invalid_csv',
  'The columns of the table in this row are not known. Set "csvColumns" for it in the flag "tables"',
);

export function layoutOfHeader({ names, below }: Header, { plain, csvNull }: CsvOptions): CsvLayout {
  // pandas and R leave the name of their index column empty.
  const columns = names[0] === '' && below[0]?.cells[0] ? names.with(0, 'column_1') : names;
  const op = columns.indexOf(OP);
  if (!plain && op >= 0 && holdsOperations(below, op)) return changes(columns.toSpliced(op, 1), op, csvNull);
  const layout = record(columns, 0, csvNull);
  // Among names, "Total" may be one. Among numbers or dates it is a spreadsheet's sum.
  const mayHaveSums = most(below, ({ cells }) => isValue(cells[0] ?? ''));
  return mayHaveSums ? (cells, quoted) => (TOTAL.test(cells[0] ?? '') ? TOTALS_ROW : layout(cells, quoted)) : layout;
}

export function layoutOfColumns(sample: Sample, fileName: string, options: CsvOptions): CsvLayout {
  const { csvColumns = [], csvNull, plain } = options;
  if (plain) return record(csvColumns, 0, csvNull);
  const { rows, width } = sample;
  const columns = csvColumns[0] === OP ? csvColumns.slice(1) : csvColumns;
  const file = dmsFileOf(fileName);
  // After a column is dropped, a row with its operation is as wide as one without was before.
  const isMarked = file?.holds === 'load' ? rows.every(({ cells }) => cells[0] === 'I') : file !== undefined;
  // Under a name other than DMS's own, the operation is a column like any other, as it is in a header.
  const isNamed = OPERATION_NAME.test(columns[0] ?? '');
  if (holdsOperations(rows, 0) && ((isMarked && !isNamed) || width !== columns.length))
    return changes(columns, 0, csvNull);
  return record(file || width === columns.length ? columns : csvColumns, 0, csvNull);
}

/** The layout of DMS's `PreserveTransactions`, if this is it. */
export function layoutOfTransactions({ rows }: Sample, options: CsvOptions, fileName: string): CsvLayout | undefined {
  const ownOptions = ([, table, schema]: readonly string[]) => options.ofTable?.(`${schema}.${table}`);
  const columnsOf = (cells: readonly string[]) => ownOptions(cells)?.csvColumns ?? options.csvColumns;
  const fits = ({ cells }: SoundRow) =>
    !cells.slice(1, TRANSACTION_CELLS).some(isValue) && cells.length - TRANSACTION_CELLS === columnsOf(cells)?.length;
  const file = dmsFileOf(fileName);
  const mixesTables = file ? file.holds === 'transactions' : most(rows, fits);
  if (options.plain || !holdsOperations(rows, 0) || !mixesTables) return undefined;
  return (cells, quoted) => {
    const [operation = '', table = '', schema = ''] = cells;
    const columns = columnsOf(cells)?.filter((name, at) => at > 0 || name !== OP);
    if (!columns) return NO_COLUMNS;
    const csvNull = ownOptions(cells)?.csvNull ?? options.csvNull;
    const row = record(
      columns,
      TRANSACTION_CELLS,
      csvNull,
    )(cells.slice(TRANSACTION_CELLS), quoted?.slice(TRANSACTION_CELLS));
    return ledBy({ operation, schema, table }, row);
  };
}

function changes(columns: readonly string[], op: number, csvNull: string | undefined): CsvLayout {
  const data = record(columns, 1, csvNull);
  return (cells, quoted) =>
    ledBy({ operation: cells[op] ?? '' }, data(cells.toSpliced(op, 1), quoted?.toSpliced(op, 1)));
}

function ledBy(leading: LeadingCells, row: CsvEvent | Refusal): CsvEvent | Refusal {
  if (!OPERATIONS.has(leading.operation)) return NO_OPERATION;
  return 'kind' in row ? row : { ...row, leading };
}

/** Pairs cells with names. `taken` counts the cells that were removed from the row before. */
function record(columns: readonly string[], taken: number, csvNull: string | undefined): CsvLayout {
  const shape = Shape.of(columns.filter((name) => name !== ''));
  const width = columns.findLastIndex((name) => name !== '') + 1;
  return (cells, quoted) => {
    if (cells.length >= width && cells.every((cell, at) => columns[at] || cell.trim() === '')) {
      const values = cells.map((cell, at) => (cell === csvNull && !quoted?.[at] ? 'null' : quote(cell)));
      return {
        text: new JsonObject(
          shape,
          values.filter((_, at) => columns[at]),
        ).text,
      };
    }
    const fault =
      cells.length === columns.length
        ? 'a value in a column without a name'
        : `the wrong number of cells (${cells.length + taken}, not ${width + taken})`;
    return refuse(
      'invalid_csv',
      `The row has ${fault}. Check its separators and quotes, and the header or "csvColumns". If the table had other columns when the file was written, replay it with those`,
    );
  };
}

function holdsOperations(rows: readonly SoundRow[], at: number): boolean {
  return most(rows, ({ cells }) => OPERATIONS.has(cells[at] ?? ''));
}

function most(rows: readonly SoundRow[], test: (row: SoundRow) => boolean): boolean {
  return rows.length > 0 && rows.filter(test).length * 2 >= rows.length;
}
