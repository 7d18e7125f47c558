// What the cells of a row mean: columns, and in AWS DMS's files also an operation and perhaps a table.
import { JsonObject } from '../../../json/object.ts';
import { Shape } from '../../../json/shape.ts';
import { type Json, quote } from '../../../json/text.ts';
import { type CsvLine, type Refusal, refuse } from '../../../model/outcome.ts';
import { type Header, isValue } from './header.ts';
import type { Sample, SoundRow } from './sample.ts';

export interface CsvOptions {
  /** The columns of a file without a header. */
  readonly csvColumns?: readonly string[] | undefined;
  /** The same for one `schema.table`, in a file that mixes tables. */
  readonly csvColumnsOf?: ((table: string) => readonly string[] | undefined) | undefined;
  /** Each row is an ordinary one, however much the file looks like one of DMS's. */
  readonly plain?: boolean | undefined;
}

export interface CsvEvent extends CsvLine {
  /** An object that maps column names to cells. */
  readonly text: Json;
}

export type CsvLayout = (cells: readonly string[]) => CsvEvent | Refusal;

type DmsLine = NonNullable<CsvLine['dms']>;

const OP = 'Op';
const OPERATIONS = new Map<string, DmsLine['operation']>([
  ['I', 'insert'],
  ['U', 'update'],
  ['D', 'delete'],
]);
const FULL_LOAD_FILE = /(?:^|[\\/])LOAD[\dA-F]{8}\.csv(?:\.gz)?$/;
const TRANSACTIONS_FILE = /(?:^|[\\/])CDC_TXN-[^\\/]*$/;
/** The operation, the table and the schema. */
const TRANSACTION_CELLS = 3;

const TOTAL = /^(?:grand |sub)?totals?:?$/i;

const TOTALS_ROW = refuse('invalid_csv', 'The row is a total, not data. Leave it out of the export');
const NO_OPERATION = refuse('invalid_csv', "The row's operation is not I, U or D, as AWS DMS writes it. Check the row");
const NO_COLUMNS = refuse(
  'invalid_csv',
  'The columns of the table in this row are not known. Set "csvColumns" for it in the flag "tables"',
);

export function layoutOfHeader({ names, below }: Header, fileName: string, { plain }: CsvOptions): CsvLayout {
  // pandas and R leave the name of their index column empty.
  const columns = names[0] === '' && below[0]?.cells[0] ? names.with(0, 'column_1') : names;
  const op = columns.indexOf(OP);
  if (!plain && op >= 0 && holdsOperations(below, op)) return changes(columns.toSpliced(op, 1), op, fileName);
  const layout = plain ? record(columns, 0) : withoutOperation(columns, fileName);
  // Among names, "Total" may be one. Among numbers or dates it is a spreadsheet's sum.
  const mayHaveSums = most(below, ({ cells }) => isValue(cells[0] ?? ''));
  return mayHaveSums ? (cells) => (TOTAL.test(cells[0] ?? '') ? TOTALS_ROW : layout(cells)) : layout;
}

export function layoutOfColumns(sample: Sample, fileName: string, { csvColumns = [], plain }: CsvOptions): CsvLayout {
  if (plain) return record(csvColumns, 0);
  const { rows, width } = sample;
  const columns = csvColumns[0] === OP ? csvColumns.slice(1) : csvColumns;
  if (holdsOperations(rows, 0) && width !== columns.length) return changes(columns, 0, fileName);
  return withoutOperation(width === columns.length ? columns : csvColumns, fileName);
}

/** The layout of DMS's `PreserveTransactions`, if this is it. */
export function layoutOfTransactions({ rows }: Sample, options: CsvOptions, fileName: string): CsvLayout | undefined {
  const columnsOf = ([, table, schema]: readonly string[]) =>
    options.csvColumnsOf?.(`${schema}.${table}`) ?? options.csvColumns;
  const fits = ({ cells }: SoundRow) =>
    !cells.slice(1, TRANSACTION_CELLS).some(isValue) && cells.length - TRANSACTION_CELLS === columnsOf(cells)?.length;
  if (options.plain || !holdsOperations(rows, 0) || !(TRANSACTIONS_FILE.test(fileName) || most(rows, fits)))
    return undefined;
  return (cells) => {
    const [op = '', table = '', schema = ''] = cells;
    const columns = columnsOf(cells)?.filter((name, at) => at > 0 || name !== OP);
    if (!columns) return NO_COLUMNS;
    return dmsEvent(record(columns, TRANSACTION_CELLS)(cells.slice(TRANSACTION_CELLS)), OPERATIONS.get(op), {
      schema,
      table,
    });
  };
}

function changes(columns: readonly string[], op: number, fileName: string): CsvLayout {
  const data = record(columns, 1);
  const isLoad = FULL_LOAD_FILE.test(fileName);
  return (cells) => {
    const operation = OPERATIONS.get(cells[op] ?? '');
    return dmsEvent(data(cells.toSpliced(op, 1)), isLoad && operation === 'insert' ? 'load' : operation);
  };
}

function withoutOperation(columns: readonly string[], fileName: string): CsvLayout {
  const data = record(columns, 0);
  return FULL_LOAD_FILE.test(fileName) ? (cells) => dmsEvent(data(cells), 'load') : data;
}

function dmsEvent(
  row: CsvEvent | Refusal,
  operation: DmsLine['operation'] | undefined,
  names: Omit<DmsLine, 'operation'> = {},
): CsvEvent | Refusal {
  if (operation === undefined) return NO_OPERATION;
  return 'kind' in row ? row : { ...row, dms: { operation, ...names } };
}

/** Pairs cells with names. `taken` counts the cells that were removed from the row before. */
function record(columns: readonly string[], taken: number): CsvLayout {
  const shape = Shape.of(columns.filter((name) => name !== ''));
  const width = columns.findLastIndex((name) => name !== '') + 1;
  return (cells) => {
    if (cells.length >= width && cells.every((cell, at) => columns[at] || cell.trim() === '')) {
      return { text: new JsonObject(shape, cells.filter((_, at) => columns[at]).map(quote)).text };
    }
    const fault =
      cells.length === columns.length
        ? 'a value in a column without a name'
        : `the wrong number of cells (${cells.length + taken}, not ${width + taken})`;
    return refuse(
      'invalid_csv',
      `The row has ${fault}. Check its separators and quotes, and the header or "csvColumns"`,
    );
  };
}

function holdsOperations(rows: readonly SoundRow[], at: number): boolean {
  return most(rows, ({ cells }) => OPERATIONS.has(cells[at] ?? ''));
}

function most(rows: readonly SoundRow[], test: (row: SoundRow) => boolean): boolean {
  return rows.length > 0 && rows.filter(test).length * 2 >= rows.length;
}
