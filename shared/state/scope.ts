import * as z from 'zod';
import { detach } from '../json/cache.ts';
import type { JsonObject } from '../json/object.ts';
import { type Json, textOf } from '../json/text.ts';

/** Which source table a row or a truncate is from. Rules may rename several to one table of the lake. */
export interface Scope {
  readonly tag: string | undefined;
  readonly db: string | undefined;
  readonly schema: string | undefined;
  readonly table: string | undefined;
}

const part = z.string().optional();

export const storedScope = z
  .object({ tag: part, db: part, schema: part, table: part })
  .transform(({ tag, db, schema, table }): Scope => ({ tag, db, schema, table }));

const FIELDS = ['tag', 'db', 'schema', 'table', 'collection'];

/**
 * Returns what gives the scope of a source block. Equal scopes are one object, which all their rows share. The rows of a
 * table that was renamed at the source name no table here, so that each truncate reaches those of every name.
 */
export function scopeFinder(isRenamed: boolean): (source: JsonObject | undefined) => Scope {
  const known = new Map<string, Scope>();
  const text = (value: Json): string | undefined => (value === 'null' || value === '""' ? undefined : textOf(value));
  let last: { readonly values: readonly Json[]; readonly scope: Scope } | undefined;
  return (source) => {
    if (last?.values.every((value, at) => value === (source?.get(FIELDS[at] as string) ?? 'null'))) return last.scope;
    const id = detach(FIELDS.map((name) => source?.get(name) ?? 'null').join('\n'));
    const values = id.split('\n');
    const [tag, db, schema, table, collection] = values.map(text);
    const scope = known.get(id) ?? { tag, db, schema, table: isRenamed ? undefined : (table ?? collection) };
    known.set(id, scope);
    last = { values, scope };
    return scope;
  };
}

/**
 * Whether a truncate removes a row. It spares one that names another table, as a sibling partition or shard does. A row
 * that names none, as a backfill does, counts as one of `assumedTable`. Tags count only when they are part of the key.
 */
export function empties(truncate: Scope, row: Scope, byTag: boolean, assumedTable: string | undefined): boolean {
  if (byTag && truncate.tag !== undefined && truncate.tag !== row.tag) return false;
  const own = { ...row, table: row.table ?? assumedTable };
  const agrees = (part: keyof Scope): boolean => (truncate[part] ?? own[part]) === (own[part] ?? truncate[part]);
  return truncate.table === undefined || (agrees('db') && agrees('schema') && agrees('table'));
}

/** No table has this name, so no table's truncate removes the rows that are assumed to be of it. */
export const SEVERAL_TABLES = '';

/** Without those of rows that name no table, as a backfill's. */
export function namedScopes(scopes: Iterable<Scope>): Scope[] {
  return [...scopes].filter(({ table }) => table !== undefined);
}

/** The one table that these scopes name, if they name any. */
export function soleTable(scopes: Iterable<Scope>): string | undefined {
  const named = namedScopes(scopes);
  const differ = (part: keyof Scope): boolean => new Set(named.flatMap((scope) => scope[part] ?? [])).size > 1;
  return differ('db') || differ('schema') || differ('table') ? SEVERAL_TABLES : named[0]?.table;
}

export function nameOfScope({ db, schema, table }: Scope): string | undefined {
  return table && [db, schema, table].filter(Boolean).join('.');
}
