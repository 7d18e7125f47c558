import * as z from 'zod';
import {
  type Column,
  type Field,
  JSON_COMMENT,
  NO_SCHEMA,
  type Schema,
  type TypeNames,
  valueTypeOf,
  withColumns,
} from '../../schema/schema.ts';

interface DeltaStruct {
  readonly type: 'struct';
  readonly fields: readonly {
    readonly name: string;
    readonly type: string | DeltaStruct | typeof STRINGS;
    readonly nullable: boolean;
    readonly metadata: { readonly comment?: string | undefined };
  }[];
}

const DELTA_NAMES: TypeNames = { int: 'integer' };

const STRINGS = { type: 'array', elementType: 'string', containsNull: false } as const;

const deltaStruct: z.ZodType<DeltaStruct> = z.object({
  type: z.literal('struct'),
  fields: z
    .array(
      z.object({
        name: z.string(),
        type: z.union([
          z.string(),
          z.lazy(() => deltaStruct),
          z.object({ type: z.literal('array'), elementType: z.literal('string'), containsNull: z.literal(false) }),
        ]),
        nullable: z.boolean(),
        metadata: z.object({ comment: z.string().optional() }),
      }),
    )
    .min(1),
});

export function schemaString({ fields }: Schema): string {
  return JSON.stringify(structOf(fields));
}

/** Delta finds columns by name. They get ids by their place, which never changes. */
export function parseSchemaString(text: string): Schema {
  return withColumns(NO_SCHEMA, columnsOf(deltaStruct.parse(JSON.parse(text))));
}

function structOf(fields: readonly Field[]): DeltaStruct {
  return {
    type: 'struct',
    fields: fields.map((field) => {
      const { name, type } = field;
      if (type === 'struct') return { name, type: structOf(field.fields), nullable: false, metadata: {} };
      if (type === 'json') return { name, type: 'string', nullable: true, metadata: { comment: JSON_COMMENT } };
      return { name, type: type === 'strings' ? STRINGS : (DELTA_NAMES[type] ?? type), nullable: true, metadata: {} };
    }),
  };
}

function columnsOf({ fields }: DeltaStruct): Column[] {
  return fields.map(({ name, type, metadata }) => {
    if (typeof type === 'string') return { name, type: valueTypeOf(type, metadata.comment, DELTA_NAMES) };
    return type.type === 'array' ? { name, type: 'strings' } : { name, type: 'struct', fields: columnsOf(type) };
  });
}
