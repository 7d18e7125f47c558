import type { SchemaElement } from 'hyparquet-writer';
import { widthOf } from '../../schema/numbers.ts';
import { decimalOf, type Field, type Schema, type ValueField, type ValueType } from '../../schema/schema.ts';

type Physical = 'BOOLEAN' | 'INT32' | 'INT64' | 'FLOAT' | 'DOUBLE' | 'BYTE_ARRAY' | 'FIXED_LEN_BYTE_ARRAY';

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

type Annotation = Pick<SchemaElement, 'converted_type' | 'logical_type' | 'precision' | 'scale'>;

const STRING: Annotation = { converted_type: 'UTF8', logical_type: { type: 'STRING' } };
const LIST: Annotation = { converted_type: 'LIST', logical_type: { type: 'LIST' } };
const DATE: Annotation = { converted_type: 'DATE', logical_type: { type: 'DATE' } };
const TIMESTAMP: Annotation = {
  converted_type: 'TIMESTAMP_MICROS',
  logical_type: { type: 'TIMESTAMP', isAdjustedToUTC: true, unit: 'MICROS' },
};
/** It has no converted type, since that would say UTC. */
const TIMESTAMP_NTZ: Annotation = { logical_type: { type: 'TIMESTAMP', isAdjustedToUTC: false, unit: 'MICROS' } };

/** The types that are stored as a decimal of this precision is. */
const STORED_AS_DIGITS: Readonly<Partial<Record<ValueType, number>>> = {
  int: 9,
  date: 9,
  long: 18,
  timestamp: 18,
  timestamp_ntz: 18,
};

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

/** A plain value of an integer, date, timestamp or decimal column; for a decimal, its digits without the point. */
export function integerAt({ physical, width }: Leaf, plain: Buffer, at = 0): bigint {
  if (physical === 'FIXED_LEN_BYTE_ARRAY')
    return BigInt.asIntN(8 * width, BigInt(`0x${plain.toString('hex', at, at + width)}`));
  return physical === 'INT32' ? BigInt(plain.readInt32LE(at)) : plain.readBigInt64LE(at);
}

export function floatAt({ physical }: Leaf, plain: Buffer, at = 0): number {
  return physical === 'FLOAT' ? plain.readFloatLE(at) : plain.readDoubleLE(at);
}

export function schemaElements({ fields }: Schema): SchemaElement[] {
  return [{ name: 'table', num_children: fields.length }, ...fields.flatMap(elementsOfField)];
}

function elementsOfField(field: Field): SchemaElement[] {
  const own = { name: field.name, field_id: field.id, repetition_type: 'OPTIONAL' } as const;
  const bytes = { type: 'BYTE_ARRAY', repetition_type: 'REQUIRED' } as const;
  switch (field.type) {
    case 'struct':
      return [
        { ...own, repetition_type: 'REQUIRED', num_children: field.fields.length },
        ...field.fields.flatMap(elementsOfField),
      ];
    case 'variant':
      return [
        { ...own, num_children: 2, logical_type: { type: 'VARIANT' } },
        { name: 'metadata', ...bytes },
        { name: 'value', ...bytes },
      ];
    case 'strings':
      return [
        { ...own, num_children: 1, ...LIST },
        { name: 'list', repetition_type: 'REPEATED', num_children: 1 },
        { name: 'element', field_id: field.id + 1, ...bytes, ...STRING },
      ];
    default: {
      const { physical, width } = storageOf(field.type);
      const length = physical === 'FIXED_LEN_BYTE_ARRAY' ? width : undefined;
      return [{ ...own, type: physical, type_length: length, ...annotationOf(field) }];
    }
  }
}

function annotationOf({ type }: ValueField): Annotation {
  if (type === 'string' || type === 'json') return STRING;
  if (type === 'date') return DATE;
  if (type === 'timestamp') return TIMESTAMP;
  if (type === 'timestamp_ntz') return TIMESTAMP_NTZ;
  const decimal = decimalOf(type);
  return decimal ? { converted_type: 'DECIMAL', logical_type: { type: 'DECIMAL', ...decimal }, ...decimal } : {};
}

/** As Iceberg's specification prescribes it. Delta's readers accept the same. */
export function storageOf(type: ValueType): Pick<Leaf, 'physical' | 'width'> {
  const precision = STORED_AS_DIGITS[type] ?? decimalOf(type)?.precision;
  if (precision !== undefined) {
    if (precision <= 9) return { physical: 'INT32', width: 4 };
    if (precision <= 18) return { physical: 'INT64', width: 8 };
    return { physical: 'FIXED_LEN_BYTE_ARRAY', width: widthOf(10n ** BigInt(precision)) };
  }
  if (type === 'boolean') return { physical: 'BOOLEAN', width: 1 };
  if (type === 'float') return { physical: 'FLOAT', width: 4 };
  return type === 'double' ? { physical: 'DOUBLE', width: 8 } : { physical: 'BYTE_ARRAY', width: 0 };
}
