import { Cache, detach } from '../json/cache.ts';
import type { JsonObject } from '../json/object.ts';
import { type Json, kindOf, textOf } from '../json/text.ts';
import { memoizeLast } from './memo.ts';

/** The fields that Lakemark adds to `_meta.source` where they apply, for those who read the log. */
export const SOURCE_FIELD = {
  /** The type of a MongoDB `_id`: 1 and "1" are two documents. */
  idType: 'idType',
  /** The fields of a MongoDB document that an update changed in part, without saying what they now hold. */
  unapplied: 'unapplied',
  /** The flag of that name, on an update. */
  nullMeansUnchanged: 'nullMeansUnchanged',
  /** A `FilterMark`. */
  filter: 'lakemarkFilter',
} as const;

/**
 * What `where`, a route or a transform made of a change that does not simply pass.
 * - `removed`: a delete that stands for a write of a row that does not belong in this table.
 * - `unmatched`: the source's delete of a row that did not belong here.
 * - `matched`: an update that belongs here, but lacks values. It needs an earlier row.
 * - `unchanged`: an update that lacks what the filter reads. It applies only if its row is here.
 */
export type FilterMark = 'removed' | 'unmatched' | 'matched' | 'unchanged';

export function filterMarkOf(source: JsonObject | undefined): FilterMark | undefined {
  return source?.string(SOURCE_FIELD.filter) as FilterMark | undefined;
}

/** `db.schema.table` from a source block, without the parts that it lacks; undefined if it names no table. */
export function sourceTableName(source: JsonObject): string | undefined {
  const table = source.get('table');
  const named = table === undefined || table === 'null' ? source.get('collection') : table;
  return qualified(source.get('db'), source.get('schema'), named);
}

interface TableName {
  readonly db: Json | undefined;
  readonly schema: Json | undefined;
  readonly name: string | undefined;
}

/** So many databases and schemas may have a table of one name before the rest are worked out for each event. */
const NAMESAKES = 16;

/** By the table's own name. The events of a table then share one string, which the maps of a batch need not hash again. */
const tableNames = new Cache<Json, TableName[]>(1_000_000);

const qualified = memoizeLast((db: Json | undefined, schema: Json | undefined, table: Json | undefined = 'null') => {
  const namesakes = tableNames.get(table) ?? [];
  for (const each of namesakes) if (each.db === db && each.schema === schema) return each.name;
  const own = nameIn(table);
  const name = own ? within(nameIn(db), within(nameIn(schema), own)) : undefined;
  if (namesakes.length >= NAMESAKES) return name;
  const entry = { db: db && detach(db), schema: schema && detach(schema), name: name && detach(name) };
  tableNames.set(detach(table), [...namesakes, entry], 2 * [db, schema, table].join('').length);
  return entry.name;
});

function nameIn(value: Json | undefined): string {
  return value !== undefined && kindOf(value) === 'string' ? textOf(value) : '';
}

function within(outer: string, inner: string): string {
  return outer ? `${outer}.${inner}` : inner;
}

const LAST_MS_OF_9999 = 253_402_300_799_999;

/** When the source changed, in epoch milliseconds, if it says. Producers send 0 for "unknown". */
export function changedAt(source: JsonObject): number | undefined {
  const time = source.integer('ts_ms');
  return time !== undefined && time > 0 && time <= LAST_MS_OF_9999 ? time : undefined;
}

/** Whether it is from Debezium's PostgreSQL connector. */
export function isOfPostgres(source: JsonObject | undefined): boolean {
  return source?.get('connector') === '"postgresql"';
}
