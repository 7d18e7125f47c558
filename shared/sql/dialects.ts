// All that differs between the engines. Each reads a line of the log as text and makes of it a map from name to text,
// so no engine's own JSON reader gets to fold case, guess types or round numbers.
import type { ColumnType } from '../flags/schema.ts';
import { LIMITS } from '../model/limits.ts';

export const ENGINES = ['athena', 'spark', 'duckdb'] as const;

export type Engine = (typeof ENGINES)[number];

/** An expression, with its type as the engine writes it. */
export interface Typed {
  readonly sql: string;
  readonly type: string;
}

export type SqlField = Typed & { readonly name: string };

export interface Dialect {
  identifier(name: string): string;
  literal(text: string): string;
  readonly createView: string;
  /** The statement that defines a relation with one text column, `line`, over the objects under a folder. */
  lines(name: string, folder: string): string;
  /** The members of a JSON object as a map: a string's content, any other value's JSON, and NULL for null. */
  members(json: string): string;
  get(map: string, key: string): string;
  has(map: string, key: string): string;
  filter(map: string, keep: (key: string, value: string) => string): string;
  /** The second map's entries win. */
  overlay(under: string, over: string): string;
  /** An aggregate that overlays a group's maps in an order. */
  overlayAll(map: string, order: string): string;
  mapToJson(map: string): string;
  matches(text: string, pattern: string): string;
  /** What the pattern's first group matches. */
  extract(text: string, pattern: string): string;
  /** The replacement names groups as `$1`. */
  replace(text: string, pattern: string, replacement: string): string;
  readonly text: string;
  /** A time from RFC 3339 text, or NULL. */
  timestamp(text: string): Typed;
  json(text: string): Typed;
  strings(jsonArray: string): Typed;
  struct(fields: readonly SqlField[]): Typed;
}

const doubleQuoted = (name: string) => `"${name.replaceAll('"', '""')}"`;
const singleQuoted = (text: string) => `'${text.replaceAll("'", "''")}'`;
const backQuoted = (name: string) => `\`${name.replaceAll('`', '``')}\``;
const backslashed = (text: string) => `'${text.replace(/[\\']/g, '\\$&').replaceAll('${', '\\u0024{')}'`;
const listed = (items: readonly string[]) => `\n  ${items.join(',\n').replaceAll('\n', '\n  ')}\n`;

/** DuckDB reads every path as a pattern. */
const escapeGlob = (path: string) => path.replace(/[*?[]/g, '[$&]');

/** DuckDB's `lines` over just these files. */
export function duckdbLinesOf(name: string, files: readonly string[]): string {
  if (files.length === 0) return `CREATE OR REPLACE VIEW ${name} AS SELECT NULL::VARCHAR AS line WHERE false`;
  return duckdbLines(name, `[${files.map((file) => singleQuoted(escapeGlob(file))).join(', ')}]`);
}

function duckdbLines(name: string, files: string): string {
  return `CREATE OR REPLACE VIEW ${name} AS
SELECT json::VARCHAR AS line
FROM read_ndjson_objects(${files}, hive_partitioning = false, maximum_object_size = ${MAX_LINE_BYTES})`;
}

const MAX_LINE_BYTES = 4 * LIMITS.eventBytes;

const duckdb: Dialect = {
  identifier: doubleQuoted,
  literal: singleQuoted,
  createView: 'CREATE OR REPLACE VIEW',
  lines: (name, folder) => duckdbLines(name, singleQuoted(`${escapeGlob(folder)}*/*.jsonl*`)),
  // DuckDB keeps the text of numbers only when the structure that it is asked for has a decimal somewhere.
  members: (json) => `json_transform('{"m":' || ${json} || '}', '{"m":"MAP(VARCHAR,VARCHAR)","exact":"DECIMAL"}').m`,
  get: (map, key) => `${map}[${key}]`,
  has: (map, key) => `map_contains(${map}, ${key})`,
  filter: (map, keep) => `map_from_entries(list_filter(map_entries(${map}), lambda e: ${keep('e.key', 'e.value')}))`,
  overlay: (under, over) => `map_concat(${under}, ${over})`,
  overlayAll: (map, order) => `list_reduce(list(${map} ORDER BY ${order}), lambda a, b: map_concat(a, b))`,
  mapToJson: (map) => `to_json(${map})::VARCHAR`,
  matches: (text, pattern) => `regexp_matches(${text}, '${pattern}')`,
  extract: (text, pattern) => `regexp_extract(${text}, '${pattern}', 1)`,
  replace: (text, pattern, replacement) =>
    `regexp_replace(${text}, '${pattern}', '${replacement.replaceAll('$', '\\')}')`,
  text: 'varchar',
  timestamp: (text) => ({ sql: `try_cast(${text} AS timestamptz)`, type: 'timestamptz' }),
  json: (text) => ({ sql: `try_cast(${text} AS json)`, type: 'json' }),
  strings: (json) => ({ sql: `json_transform(${json}, '["VARCHAR"]')`, type: 'varchar[]' }),
  struct: (fields) => ({
    sql: `{${listed(fields.map(({ name, sql }) => `'${name}': ${sql}`))}}`,
    type: `struct(${fields.map(({ name, type }) => `"${name}" ${type}`).join(', ')})`,
  }),
};

const spark: Dialect = {
  identifier: backQuoted,
  literal: backslashed,
  createView: 'CREATE OR REPLACE TEMPORARY VIEW',
  lines: (name, folder) => `CREATE OR REPLACE TEMPORARY VIEW ${name} (line string) USING text
OPTIONS (path ${backslashed(folder.replace(/[\\*?[\]{}]/g, '\\$&'))}, recursiveFileLookup 'true', pathGlobFilter '*.jsonl*')`,
  // `from_json` would take decimals through a double.
  members: (json) => `cast(parse_json(${json}) AS map<string, string>)`,
  get: (map, key) => `try_element_at(${map}, ${key})`,
  has: (map, key) => `map_contains_key(${map}, ${key})`,
  filter: (map, keep) => `map_filter(${map}, (k, v) -> ${keep('k', 'v')})`,
  overlay: (under, over) => `map_concat(map_filter(${under}, (n, x) -> NOT map_contains_key(${over}, n)), ${over})`,
  overlayAll: (map, order) =>
    `aggregate(array_sort(collect_list(struct(${order} AS o, ${map} AS m)), (a, b) -> if(a.o < b.o, -1, if(a.o > b.o, 1, 0))), cast(map() AS map<string, string>), (a, b) -> ${spark.overlay('a', 'b.m')})`,
  mapToJson: (map) => `to_json(${map})`,
  matches: (text, pattern) => `regexp_like(${text}, '${pattern}')`,
  extract: duckdb.extract,
  replace: (text, pattern, replacement) => `regexp_replace(${text}, '${pattern}', '${replacement}')`,
  text: 'string',
  timestamp: (text) => ({ sql: `try_cast(${text} AS timestamp)`, type: 'timestamp' }),
  json: (text) => ({ sql: `try_parse_json(${text})`, type: 'variant' }),
  strings: (json) => ({ sql: `from_json(${json}, 'array<string>')`, type: 'array<string>' }),
  struct: (fields) => ({
    sql: `named_struct(${listed(fields.map(({ name, sql }) => `'${name}', ${sql}`))})`,
    type: `struct<${fields.map(({ name, type }) => `${name}:${type}`).join(',')}>`,
  }),
};

const DECIMAL_MARK = 'lakemark decimal ';
const DECIMAL = String.raw`-?\d+[.eE][-+eE\d]+`;
const STRING_OR_DECIMAL = String.raw`("[^"\\]*(?:\\.[^"\\]*)*")|(${DECIMAL})`;
const MARKED_DECIMAL = String.raw`(?<!\\)"${DECIMAL_MARK}(${DECIMAL})"(?!:)`;

/** Athena's views can hold neither JSON nor a time zone, so those are text and UTC. */
const athena: Dialect = {
  identifier: doubleQuoted,
  literal: singleQuoted,
  createView: 'CREATE OR REPLACE VIEW',
  // Its DDL is Hive's, whose default field separator is a control character that no JSON text holds.
  lines: (name, folder) => `CREATE EXTERNAL TABLE IF NOT EXISTS ${name.replaceAll('"', '`')} (line string)
STORED AS TEXTFILE
LOCATION ${backslashed(folder)}`,
  // Its JSON type takes decimals through a double, so they cross it as marked strings.
  members(json) {
    const marked = `regexp_replace(${json}, '${STRING_OR_DECIMAL}', m -> coalesce(m[1], '"${DECIMAL_MARK}' || m[2] || '"'))`;
    const unmarked = `regexp_replace(json_format(v), '${MARKED_DECIMAL}', '$1')`;
    const values = `transform_values(CAST(json_parse(${marked}) AS map(varchar, json)), (k, v) -> ${unmarked})`;
    return `transform_values(${values}, (k, v) -> if(v LIKE '"%', CAST(json_parse(v) AS varchar), nullif(v, 'null')))`;
  },
  get: (map, key) => `element_at(${map}, ${key})`,
  has: (map, key) => `contains(map_keys(${map}), ${key})`,
  filter: spark.filter,
  overlay: duckdb.overlay,
  overlayAll: (map, order) =>
    `reduce(array_agg(${map} ORDER BY ${order}), CAST(map() AS map(varchar, varchar)), (a, b) -> map_concat(a, b), a -> a)`,
  mapToJson: (map) => `json_format(CAST(${map} AS json))`,
  matches: spark.matches,
  extract: duckdb.extract,
  replace: spark.replace,
  text: 'varchar',
  timestamp: (text) => ({
    sql: `CAST(try(from_iso8601_timestamp(${text})) AT TIME ZONE 'UTC' AS timestamp)`,
    type: 'timestamp',
  }),
  json: (text) => ({ sql: text, type: 'varchar' }),
  strings: (json) => ({ sql: `CAST(json_parse(${json}) AS array(varchar))`, type: 'array(varchar)' }),
  struct(fields) {
    const type = `row(${fields.map(({ name, type }) => `"${name}" ${type}`).join(', ')})`;
    return { sql: `CAST(ROW(${listed(fields.map(({ sql }) => sql))}) AS ${type})`, type };
  },
};

export const DIALECTS: Readonly<Record<Engine, Dialect>> = { athena, spark, duckdb };

/** Text as a value of a type, or NULL if it does not fit. A cast alone would round 1.5 to a whole number. */
export function cast(dialect: Dialect, text: string, type: ColumnType): Typed {
  const guarded = (pattern: string, name: string): Typed => ({
    sql: `CASE WHEN ${dialect.matches(text, `^${pattern}$`)} THEN try_cast(${text} AS ${name}) END`,
    type: name,
  });
  switch (type) {
    case 'string':
    case 'binary':
      return { sql: text, type: dialect.text };
    case 'variant':
      return dialect.json(text);
    case 'timestamp':
      return dialect.timestamp(text);
    case 'date':
    case 'double':
      return { sql: `try_cast(${text} AS ${type})`, type };
    case 'boolean':
      return guarded('(true|false)', 'boolean');
    case 'long':
      return guarded('-?[0-9]+', 'bigint');
    default:
      return guarded(`-?[0-9]+([.][0-9]{0,${Number.parseInt(type.split(',')[1] ?? '', 10)}}0*)?`, type);
  }
}
