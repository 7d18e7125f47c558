// The columns that Lakemark adds, as views and tables type them.
import { COLUMN } from '../model/columns.ts';
import type { Column, ValueType } from './schema.ts';

/** The type of objects and arrays in a table. */
export type Nested = 'variant' | 'json';

/** The field of `_meta.source` for what has no field of its own. */
export const SOURCE_REST = 'extra';

export function metaColumn(nested: Nested): Column & { readonly type: 'struct' } {
  const of = (type: ValueType, ...names: string[]): Column[] => names.map((name) => ({ name, type }));
  const source = [
    ...of('long', 'ts_ms'),
    ...of('string', 'db', 'schema', 'table', 'collection', 'tag'),
    ...of('boolean', 'snapshot'),
    ...of(nested, SOURCE_REST),
  ];
  return {
    name: COLUMN.meta,
    type: 'struct',
    fields: [
      ...of('string', 'uuid', 'op'),
      { name: 'source', type: 'struct', fields: source },
      ...of('string', 'position'),
      // Text in any table, because queries group by it and engines cannot group by a Variant.
      ...of('json', 'key'),
      ...of(nested, 'before'),
      ...of('boolean', 'partial'),
      ...of('strings', 'nulls'),
      ...of('boolean', 'inherited', 'truncate'),
      ...of(nested, 'shadowed'),
      ...of('strings', 'repairs'),
    ],
  };
}

/** Views have the fields of `_meta` in an order of their own, on which an `INSERT … SELECT` from one relies. */
export const META_ORDER_IN_VIEWS: readonly string[] = [
  ...['uuid', 'op', 'position', 'source', 'key', 'before', 'shadowed'],
  ...['partial', 'inherited', 'truncate', 'nulls', 'repairs'],
];
