import type { JsonObject } from '../json/object.ts';
import { type Json, textOf } from '../json/text.ts';

/** Which source table a row or a truncate is from. Rules may rename several to one table of the lake. */
export interface Scope {
  readonly tag: string | undefined;
  readonly db: string | undefined;
  readonly schema: string | undefined;
  readonly table: string | undefined;
}

/** Returns what gives the scope of a source block. Equal scopes are one object, which all their rows share. */
export function scopeFinder(): (source: JsonObject | undefined) => Scope {
  const known = new Map<string, Scope>();
  const text = (value: Json): string | undefined => (value === 'null' || value === '""' ? undefined : textOf(value));
  return (source) => {
    const id = ['tag', 'db', 'schema', 'table', 'collection'].map((name) => source?.get(name) ?? 'null').join('\n');
    let scope = known.get(id);
    if (!scope) {
      const [tag, db, schema, table, collection] = id.split('\n').map(text);
      scope = { tag, db, schema, table: table ?? collection };
      known.set(id, scope);
    }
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
