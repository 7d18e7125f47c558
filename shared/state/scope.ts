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

const FIELDS = ['tag', 'db', 'schema', 'table', 'collection'];

/** Returns what gives the scope of a source block. Equal scopes are one object, which all their rows share. */
export function scopeFinder(): (source: JsonObject | undefined) => Scope {
  const known = new Map<string, Scope>();
  const text = (value: Json): string | undefined => (value === 'null' || value === '""' ? undefined : textOf(value));
  let last: { readonly values: readonly Json[]; readonly scope: Scope } | undefined;
  return (source) => {
    if (last?.values.every((value, at) => value === (source?.get(FIELDS[at] as string) ?? 'null'))) return last.scope;
    const id = detach(FIELDS.map((name) => source?.get(name) ?? 'null').join('\n'));
    const values = id.split('\n');
    const [tag, db, schema, table, collection] = values.map(text);
    const scope = known.get(id) ?? { tag, db, schema, table: table ?? collection };
    known.set(id, scope);
    last = { values, scope };
    return scope;
  };
}

/**
 * Whether a truncate removes a row. It spares one that names another table, as a sibling partition or shard does, but
 * not one that names less, as a backfill does. Tags count only when they are part of the key.
 */
export function empties(truncate: Scope, row: Scope, byTag: boolean): boolean {
  if (byTag && truncate.tag !== undefined && truncate.tag !== row.tag) return false;
  const agrees = (part: keyof Scope): boolean => (truncate[part] ?? row[part]) === (row[part] ?? truncate[part]);
  return truncate.table === undefined || (agrees('db') && agrees('schema') && agrees('table'));
}

export function nameOfScope({ db, schema, table }: Scope): string | undefined {
  return table && [db, schema, table].filter(Boolean).join('.');
}
