import type { DataType } from '../model/types.ts';

/** `json` is a string column that holds JSON text. `strings` is a list of strings. */
export type ValueType = DataType | 'json' | 'strings';

/** A column as it is proposed, before it has an id. A struct is never null; any other column may be. */
export type Column =
  | { readonly name: string; readonly type: ValueType }
  | { readonly name: string; readonly type: 'struct'; readonly fields: readonly Column[] };

/** The id is Iceberg's and Parquet's field id. A list's element has the one after its list's. */
export type Field = ValueField | StructField;

export interface ValueField {
  readonly id: number;
  readonly name: string;
  readonly type: ValueType;
}

export interface StructField {
  readonly id: number;
  readonly name: string;
  readonly type: 'struct';
  readonly fields: readonly Field[];
}

/** What Iceberg and Delta tables have in common. Columns are only ever added or widened, except by a rebuild. */
export interface Schema {
  readonly fields: readonly Field[];
  readonly lastId: number;
}

export const NO_SCHEMA: Schema = { fields: [], lastId: 0 };

/** The comment by which both formats tell a `json` column from a `string` one. */
export const JSON_COMMENT = 'JSON text';

export function withColumns(schema: Schema, columns: readonly Column[]): Schema {
  let { lastId } = schema;
  const number = (column: Column): Field => {
    const id = ++lastId;
    if (column.type === 'strings') lastId++;
    return column.type === 'struct' ? { ...column, id, fields: column.fields.map(number) } : { ...column, id };
  };
  const fields = [...schema.fields, ...columns.map(number)];
  return { fields, lastId };
}

export function hasType(fields: readonly Field[], type: ValueType): boolean {
  return fields.some((field) => (field.type === 'struct' ? hasType(field.fields, type) : field.type === type));
}

/** Gives one spelling to column names that some engine takes as equal, whether it folds case up or down. */
export function folded(name: string): string {
  return name.toLowerCase().toUpperCase().toLowerCase().replaceAll('i\u0307', 'i');
}

export function decimalOf(type: string): { readonly precision: number; readonly scale: number } | undefined {
  const [, precision, scale] = /^decimal\(([1-9]|[12]\d|3[0-8]), ?(\d\d?)\)$/.exec(type) ?? [];
  return precision === undefined ? undefined : { precision: Number(precision), scale: Number(scale) };
}

/** What a format or an engine calls the types that it does not call as we do. */
export type TypeNames = Readonly<Partial<Record<ValueType, string>>>;

/** The type that a table's metadata names. Any that we do not know is not of our making. */
export function valueTypeOf(spelling: string, comment: string | undefined, names: TypeNames): ValueType {
  const name = Object.entries(names).find(([, theirs]) => theirs === spelling)?.[0] ?? spelling;
  if (name === 'string' && comment === JSON_COMMENT) return 'json';
  if (/^(?:string|boolean|int|long|float|double|date|timestamp(?:_ntz)?|binary|variant)$/.test(name))
    return name as ValueType;
  const decimal = decimalOf(name);
  if (!decimal) throw new Error(`a column has the type ${JSON.stringify(name)}`);
  return `decimal(${decimal.precision},${decimal.scale})`;
}
