import { ConvertedTypes, FieldRepetitionTypes, ParquetTypes } from 'hyparquet/src/constants.js';
import { ThriftStruct } from 'hyparquet-writer/src/thrift.js';
import { widthOf } from '../../schema/numbers.ts';
import { decimalOf, type Field, type Schema, type ValueField, type ValueType } from '../../schema/schema.ts';

type Physical = 'BOOLEAN' | 'INT32' | 'INT64' | 'DOUBLE' | 'BYTE_ARRAY' | 'FIXED_LEN_BYTE_ARRAY';

/** A column as Parquet stores it. A Variant is two of them; a struct, one for each field. */
export interface Leaf {
  /** The field that it belongs to. */
  readonly id: number;
  readonly type: ValueType;
  readonly path: readonly string[];
  readonly physical: Physical;
  /** Bytes per value, or 0 where each value has its length before it. */
  readonly width: number;
}

/** A `SchemaElement` of parquet.thrift, by its field numbers. */
type Element = Readonly<Record<`field_${number}`, unknown>>;

const THRIFT_BYTE = 3;
const STRING = { field_6: ConvertedTypes.indexOf('UTF8'), field_10: { field_1: {} } };
const LIST = { field_6: ConvertedTypes.indexOf('LIST'), field_10: { field_3: {} } };
const DATE = { field_6: ConvertedTypes.indexOf('DATE'), field_10: { field_6: {} } };
const TIMESTAMP = {
  field_6: ConvertedTypes.indexOf('TIMESTAMP_MICROS'),
  field_10: { field_8: { field_1: true, field_2: { field_2: {} } } },
};
/** With `specification_version`, which hyparquet-writer's own footer leaves out, and without which Spark refuses the file. */
const VARIANT = { field_10: { field_16: new ThriftStruct([[1, THRIFT_BYTE, 1]]) } };

export function leavesOf(fields: readonly Field[], parents: readonly string[] = []): Leaf[] {
  return fields.flatMap((field) => {
    const path = [...parents, field.name];
    if (field.type === 'struct') return leavesOf(field.fields, path);
    const ends =
      field.type === 'variant' ? [['metadata'], ['value']] : [field.type === 'strings' ? ['list', 'element'] : []];
    return ends.map((end) => ({ id: field.id, type: field.type, path: [...path, ...end], ...storageOf(field.type) }));
  });
}

/** A path as one string. No column's name holds a control character. */
export function pathKey(path: readonly string[]): string {
  return path.join('\0');
}

export function schemaElements({ fields }: Schema): Element[] {
  return [element({ field_4: 'table', field_5: fields.length }), ...fields.flatMap(elementsOfField)];
}

function elementsOfField(field: Field): Element[] {
  const named = (name: string, repetition: 'REQUIRED' | 'OPTIONAL' | 'REPEATED', id?: number): Element => ({
    field_3: FieldRepetitionTypes.indexOf(repetition),
    field_4: name,
    field_9: id,
  });
  const bytes = { field_1: ParquetTypes.indexOf('BYTE_ARRAY') };
  const own = named(field.name, field.type === 'struct' ? 'REQUIRED' : 'OPTIONAL', field.id);
  switch (field.type) {
    case 'struct':
      return [element(own, { field_5: field.fields.length }), ...field.fields.flatMap(elementsOfField)];
    case 'variant':
      return [
        element(own, { field_5: 2 }, VARIANT),
        element(named('metadata', 'REQUIRED'), bytes),
        element(named('value', 'REQUIRED'), bytes),
      ];
    case 'strings':
      return [
        element(own, { field_5: 1 }, LIST),
        element(named('list', 'REPEATED'), { field_5: 1 }),
        element(named('element', 'REQUIRED', field.id + 1), bytes, STRING),
      ];
    default: {
      const { physical, width } = storageOf(field.type);
      const length = physical === 'FIXED_LEN_BYTE_ARRAY' ? width : undefined;
      return [element(own, { field_1: ParquetTypes.indexOf(physical), field_2: length }, annotationOf(field))];
    }
  }
}

/** Thrift wants its fields in ascending order, and an object keeps its keys in the order in which they first came. */
const IN_ORDER = Object.fromEntries(Array.from({ length: 10 }, (_, at) => [`field_${at + 1}`, undefined]));

function element(...parts: readonly Element[]): Element {
  return Object.assign({}, IN_ORDER, ...parts);
}

function annotationOf({ type }: ValueField): Element {
  if (type === 'string' || type === 'json') return STRING;
  if (type === 'date') return DATE;
  if (type === 'timestamp') return TIMESTAMP;
  const decimal = decimalOf(type);
  if (!decimal) return {};
  const { precision, scale } = decimal;
  const logical = { field_5: { field_1: scale, field_2: precision } };
  return { field_6: ConvertedTypes.indexOf('DECIMAL'), field_7: scale, field_8: precision, field_10: logical };
}

/** As Iceberg's specification prescribes it. Delta's readers accept the same. */
function storageOf(type: ValueType): Pick<Leaf, 'physical' | 'width'> {
  const precision = type === 'date' ? 9 : type === 'long' || type === 'timestamp' ? 18 : decimalOf(type)?.precision;
  if (precision !== undefined) {
    if (precision <= 9) return { physical: 'INT32', width: 4 };
    if (precision <= 18) return { physical: 'INT64', width: 8 };
    return { physical: 'FIXED_LEN_BYTE_ARRAY', width: widthOf(10n ** BigInt(precision)) };
  }
  if (type === 'boolean') return { physical: 'BOOLEAN', width: 1 };
  return type === 'double' ? { physical: 'DOUBLE', width: 8 } : { physical: 'BYTE_ARRAY', width: 0 };
}
