// The rules of state/keys.ts, in SQL. They read the maps `f` (the row), `meta`, `src`, `logged` and `earlier`.
import type { ViewSchema } from '../schema/view-schema.ts';
import { isSourceKey, type TableKey } from '../state/keys.ts';
import { at, isIn, textAt } from './columns.ts';
import type { Dialect } from './dialects.ts';

export interface KeyPart {
  /** The name of its column in the query. */
  readonly id: string;
  readonly column: string;
  readonly value: string;
  readonly isPresent: string;
  /** Whether an update's earlier image has another value, and that value. */
  readonly hasChanged: string;
  readonly old: string;
}

export interface SqlKey {
  readonly parts: readonly KeyPart[];
  /** Every spelling of the key's columns that a row may have. */
  readonly names: readonly string[];
}

export function sqlKey(d: Dialect, { columns, formerNames }: TableKey, schema: ViewSchema): SqlKey {
  const spellings = (column: string): string[] => [
    ...new Set([column, ...schema.names.filter((name) => name.toLowerCase() === column.toLowerCase())]),
  ];
  const get = (map: string, column: string): string =>
    coalesce(spellings(column).map((name) => (map === 'logged' ? at(d, map, name) : textAt(d, map, name, schema))));
  const has = (map: string, column: string): string =>
    `coalesce(${spellings(column)
      .map((name) => d.has(map, d.literal(name)))
      .join(' OR ')}, false)`;

  const own = columns.filter((column) => !isSourceKey(column)).flatMap(spellings);
  const count = (keep: (k: string, v: string) => string): string => `cardinality(${d.filter('earlier', keep)})`;
  const mayBeIdentity = [
    `${count((k) => `NOT (${isIn(d, k, own)})`)} > 0`,
    `${count((k, v) => `NOT (${isIn(d, k, own)}) AND ${v} IS NOT NULL`)} = 0`,
    `${count((_, v) => `${v} IS NOT NULL`)} > 0`,
  ].join(' AND ');

  const parts = columns.map((column, n): KeyPart => {
    const id = `key${n + 1}`;
    if (isSourceKey(column)) {
      const value = at(d, 'src', column.slice(column.lastIndexOf('.') + 1));
      return { id, column, value, isPresent: 'true', hasChanged: 'false', old: id };
    }
    const [inRow, old] = [get('f', column), get('earlier', column)];
    const carried = `CASE WHEN ${has('earlier', column)} THEN ${old} WHEN ${at(d, 'meta', 'inherited')} IS NULL THEN ${inRow} END`;
    const sent = `CASE WHEN op = 'd' THEN ${carried} ELSE ${inRow} END`;
    const former = formerNames.get(column);
    const isSent = `(${sent} IS NOT NULL OR (op <> 'd' AND ${has('f', column)}))`;
    return {
      id,
      column,
      value: `CASE WHEN ${has('logged', column)} THEN ${get('logged', column)} WHEN ${isSent} THEN ${sent}${former ? ` ELSE ${get('logged', former)}` : ''} END`,
      isPresent: `(${has('logged', column)} OR ${isSent}${former ? ` OR ${has('logged', former)}` : ''})`,
      // An engine may respell `1.10` or an object, but not the text in `_meta.key`, so like is compared with like.
      hasChanged: `CASE WHEN op <> 'u' OR NOT ${has('earlier', column)} OR ${old} IS NOT DISTINCT FROM ${inRow} THEN false WHEN ${old} IS NOT NULL THEN true ELSE NOT (${mayBeIdentity}) END`,
      old,
    };
  });
  return { parts, names: [...own, ...[...formerNames.values()].flatMap(spellings)] };
}

function coalesce(values: readonly string[]): string {
  return values.length === 1 ? (values[0] as string) : `coalesce(${values.join(', ')})`;
}
