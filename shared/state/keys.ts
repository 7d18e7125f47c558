// The rules for keys. Ingest applies them to a change, and the fold to a row of the log under any key that is asked for.
import { JsonObject } from '../json/object.ts';
import type { Shape } from '../json/shape.ts';
import { type Json, quote, textOf } from '../json/text.ts';
import { COLUMN, TAG_KEY } from '../model/columns.ts';

export function metaOf(row: JsonObject): JsonObject {
  return row.object(COLUMN.meta) ?? JsonObject.EMPTY;
}

/** A column's value as it stands in `_meta.key`: text, or null. */
export function keyValue(value: Json): Json {
  // A number, the usual key, needs no escapes.
  const first = value.charCodeAt(0);
  if (first >= 0x2d && first <= 0x39) return `"${value}"`;
  return value === 'null' ? value : quote(textOf(value));
}

/** How a row spells a column that a user named, in whatever case. If it has no such column, as the user did. */
export function spellingOf(row: Shape, column: string): string {
  if (row.indexOf(column) >= 0) return column;
  const wanted = column.toLowerCase();
  return row.names.find((name) => name.toLowerCase() === wanted) ?? column;
}

/**
 * The key that an updated row had, if it was another. An earlier image may hold only the changed columns, and nulls
 * for those that the source did not log.
 */
export function formerKey(key: JsonObject, before: JsonObject): JsonObject | undefined {
  const former = key.map((name, value) => {
    const earlier = memberOf(before, name) ?? 'null';
    return earlier === value || earlier === 'null' || keyValue(earlier) === keyValue(value) ? value : earlier;
  });
  return former === key ? undefined : former;
}

/**
 * The key of a row of the log, from `_meta.key` where that has the column and else from the row. There is none if a
 * column is absent or all are null. Nor is there if a delete's own column is null, since that may be filler.
 */
export function keyOf(row: JsonObject, columns: Shape): JsonObject | undefined {
  const meta = metaOf(row);
  const logged = meta.object('key');
  const values: Json[] = [];
  for (const column of columns.names) {
    const known = column === TAG_KEY ? tagOf(meta) : memberOf(logged, column);
    const value = known ?? memberOf(row, column);
    if (value === undefined || (known === undefined && value === 'null' && meta.string('op') === 'd')) return undefined;
    values.push(value);
  }
  return values.every((value) => value === 'null') ? undefined : new JsonObject(columns, values);
}

export function tagOf(meta: JsonObject): Json {
  return keyValue(meta.object('source')?.get('tag') ?? 'null');
}

function memberOf(object: JsonObject | undefined, column: string): Json | undefined {
  return object?.get(spellingOf(object.shape, column));
}
