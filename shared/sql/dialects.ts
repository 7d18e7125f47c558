// All that differs between the engines. Each reads a line of the log as text and makes of it a map from name to text,
// so no engine's own JSON reader gets to fold case, guess types or round numbers.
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
  /**
   * The members of a JSON object as a map: a string's content, any other value's JSON, and NULL for null. Where
   * `keepsQuotes` holds for its name, a string is JSON too.
   */
  members(json: string, keepsQuotes?: (key: string) => string): string;
  /** The content of a JSON string. */
  unquoted(json: string): string;
  /** Also an array's element, counted from 1. */
  get(map: string, key: string): string;
  has(map: string, key: string): string;
  filter(map: string, keep: (key: string, value: string) => string): string;
  mapValues(map: string, change: (key: string, value: string) => string): string;
  mapKeys(map: string, change: (key: string) => string): string;
  /** Computes a value once, for an expression that uses it several times. */
  bind(name: string, value: string, use: (name: string) => string): string;
  /** The second map's entries win. */
  overlay(under: string, over: string): string;
  /** An aggregate that overlays a group's maps in an order. */
  overlayAll(map: string, order: string): string;
  mapOf(keys: readonly string[], values: readonly string[]): string;
  /** The last value in a window that is not null. */
  lastValue(value: string, window: string): string;
  mapToJson(map: string): string;
  matches(text: string, pattern: string): string;
  /** What the pattern's first group matches. */
  extract(text: string, pattern: string): string;
  /** Every match. The replacement names groups as `$1`. */
  replace(text: string, pattern: string, replacement: string): string;
  readonly text: string;
  /** A time from RFC 3339 text, or NULL. */
  timestamp(text: string): Typed;
  /** From a bigint of microseconds since 1970. */
  instant(micros: string): Typed;
  wallClock(micros: string): Typed;
  daysSince1970(date: string): string;
  binary(base64: string): Typed;
  /** In upper case. */
  hex(binary: string): string;
  /** A bigint from up to 15 hex digits. */
  fromHex(hex: string): string;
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
  return duckdbLines(name, duckdbFiles(files));
}

export function duckdbFiles(paths: readonly string[]): string {
  return `[${paths.map((path) => singleQuoted(escapeGlob(path))).join(', ')}]`;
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
  members(json, keepsQuotes) {
    // DuckDB keeps the text of numbers only when the structure that it is asked for has a decimal somewhere.
    const map = (type: string) =>
      `json_transform('{"m":' || ${json} || '}', '{"m":"MAP(VARCHAR,${type})","exact":"DECIMAL"}').m`;
    if (!keepsQuotes) return map('VARCHAR');
    return duckdb.mapValues(
      `CAST(${map('JSON')} AS map(varchar, varchar))`,
      (k, v) => `CASE WHEN ${v} LIKE '"%' AND NOT (${keepsQuotes(k)}) THEN ${duckdb.unquoted(v)} ELSE ${v} END`,
    );
  },
  unquoted: (json) => `json_extract_string(${json}, '$')`,
  get: (map, key) => `${map}[${key}]`,
  has: (map, key) => `map_contains(${map}, ${key})`,
  filter: (map, keep) => `map_from_entries(list_filter(map_entries(${map}), lambda e: ${keep('e.key', 'e.value')}))`,
  mapValues: (map, change) =>
    `map_from_entries(list_transform(map_entries(${map}), lambda p: {key: p.key, value: ${change('p.key', 'p.value')}}))`,
  mapKeys: (map, change) =>
    `map_from_entries(list_transform(map_entries(${map}), lambda r: {key: ${change('r.key')}, value: r.value}))`,
  bind: (name, value, use) => `list_transform([${value}], lambda ${name}: ${use(name)})[1]`,
  overlay: (under, over) => `map_concat(${under}, ${over})`,
  overlayAll: (map, order) => `list_reduce(list(${map} ORDER BY ${order}), lambda a, b: map_concat(a, b))`,
  mapOf: (keys, values) => `map([${keys.join(', ')}], [${listed(values)}])`,
  lastValue: (value, window) => `last_value(${value} IGNORE NULLS) OVER (${window})`,
  mapToJson: (map) => `to_json(${map})::VARCHAR`,
  matches: (text, pattern) => `regexp_matches(${text}, '${pattern}')`,
  extract: (text, pattern) => `regexp_extract(${text}, '${pattern}', 1)`,
  replace: (text, pattern, replacement) =>
    `regexp_replace(${text}, '${pattern}', '${replacement.replaceAll('$', '\\')}', 'g')`,
  text: 'varchar',
  timestamp: (text) => ({ sql: `try_cast(${text} AS timestamptz)`, type: 'timestamptz' }),
  instant: (micros) => ({ sql: `make_timestamptz(${micros})`, type: 'timestamptz' }),
  wallClock: (micros) => ({ sql: `make_timestamp(${micros})`, type: 'timestamp' }),
  daysSince1970: (date) => `date_diff('day', DATE '1970-01-01', ${date})`,
  binary: (base64) => ({ sql: `from_base64(${base64})`, type: 'blob' }),
  hex: (binary) => `hex(${binary})`,
  fromHex: (hex) => `CAST('0x' || ${hex} AS bigint)`,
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
  members(json, keepsQuotes) {
    if (!keepsQuotes) return `cast(parse_json(${json}) AS map<string, string>)`;
    return spark.mapValues(
      `cast(parse_json(${json}) AS map<string, variant>)`,
      (k, v) => `if(${keepsQuotes(k)}, nullif(to_json(${v}), 'null'), cast(${v} AS string))`,
    );
  },
  unquoted: (json) => `cast(parse_json(${json}) AS string)`,
  get: (map, key) => `try_element_at(${map}, ${key})`,
  has: (map, key) => `map_contains_key(${map}, ${key})`,
  filter: (map, keep) => `map_filter(${map}, (k, v) -> ${keep('k', 'v')})`,
  mapValues: (map, change) => `transform_values(${map}, (k, v) -> ${change('k', 'v')})`,
  mapKeys: (map, change) => `transform_keys(${map}, (r, x) -> ${change('r')})`,
  bind: (name, value, use) => `transform(array(${value}), ${name} -> ${use(name)})[0]`,
  overlay: (under, over) => `map_concat(map_filter(${under}, (n, x) -> NOT map_contains_key(${over}, n)), ${over})`,
  overlayAll: (map, order) =>
    `aggregate(array_sort(collect_list(struct(${order} AS o, ${map} AS m)), (a, b) -> if(a.o < b.o, -1, if(a.o > b.o, 1, 0))), cast(map() AS map<string, string>), (a, b) -> ${spark.overlay('a', 'b.m')})`,
  mapOf: (keys, values) => `map_from_arrays(array(${keys.join(', ')}), array(${listed(values)}))`,
  lastValue: (value, window) => `last_value(${value}) IGNORE NULLS OVER (${window})`,
  mapToJson: (map) => `to_json(${map})`,
  matches: (text, pattern) => `regexp_like(${text}, ${backslashed(pattern)})`,
  extract: duckdb.extract,
  replace: (text, pattern, replacement) => `regexp_replace(${text}, '${pattern}', '${replacement}')`,
  text: 'string',
  timestamp: (text) => ({ sql: `try_cast(${text} AS timestamp)`, type: 'timestamp' }),
  instant: (micros) => ({ sql: `timestamp_micros(${micros})`, type: 'timestamp' }),
  wallClock: (micros) => ({
    sql: `TIMESTAMP_NTZ '1970-01-01 00:00:00' + make_dt_interval(0, 0, 0, CAST(${micros} AS decimal(18,0)) * 0.000001)`,
    type: 'timestamp_ntz',
  }),
  daysSince1970: (date) => `CAST(unix_date(${date}) AS bigint)`,
  binary: (base64) => ({ sql: `unbase64(${base64})`, type: 'binary' }),
  hex: duckdb.hex,
  fromHex: (hex) => `CAST(conv(${hex}, 16, 10) AS bigint)`,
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

/** Athena's views can hold neither JSON nor a time zone, so those are text and UTC. Their times have milliseconds. */
const athena: Dialect = {
  identifier: doubleQuoted,
  literal: singleQuoted,
  createView: 'CREATE OR REPLACE VIEW',
  // Its DDL is Hive's, whose default field separator is a control character that no JSON text holds.
  lines: (name, folder) => `CREATE EXTERNAL TABLE IF NOT EXISTS ${name.replaceAll('"', '`')} (line string)
STORED AS TEXTFILE
LOCATION ${backslashed(folder)}`,
  // Its JSON type takes decimals through a double, so they cross it as marked strings.
  members(json, keepsQuotes) {
    const marked = `regexp_replace(${json}, '${STRING_OR_DECIMAL}', m -> coalesce(m[1], '"${DECIMAL_MARK}' || m[2] || '"'))`;
    const unmarked = `regexp_replace(json_format(v), '${MARKED_DECIMAL}', '$1')`;
    const values = `transform_values(CAST(json_parse(${marked}) AS map(varchar, json)), (k, v) -> ${unmarked})`;
    const isUnquoted = `v LIKE '"%'${keepsQuotes ? ` AND NOT (${keepsQuotes('k')})` : ''}`;
    return `transform_values(${values}, (k, v) -> if(${isUnquoted}, ${athena.unquoted('v')}, nullif(v, 'null')))`;
  },
  unquoted: (json) => `CAST(json_parse(${json}) AS varchar)`,
  get: (map, key) => `element_at(${map}, ${key})`,
  has: (map, key) => `contains(map_keys(${map}), ${key})`,
  filter: spark.filter,
  mapValues: spark.mapValues,
  mapKeys: spark.mapKeys,
  bind: (name, value, use) => `transform(ARRAY[${value}], ${name} -> ${use(name)})[1]`,
  overlay: duckdb.overlay,
  overlayAll: (map, order) =>
    `reduce(array_agg(${map} ORDER BY ${order}), CAST(map() AS map(varchar, varchar)), (a, b) -> map_concat(a, b), a -> a)`,
  mapOf: (keys, values) => `map(ARRAY[${keys.join(', ')}], ARRAY[${listed(values)}])`,
  lastValue: spark.lastValue,
  mapToJson: (map) => `json_format(CAST(${map} AS json))`,
  matches: (text, pattern) => `regexp_like(${text}, '${pattern}')`,
  extract: duckdb.extract,
  replace: spark.replace,
  text: 'varchar',
  timestamp: (text) => ({
    sql: `CAST(try(from_iso8601_timestamp(${text})) AT TIME ZONE 'UTC' AS timestamp)`,
    type: 'timestamp',
  }),
  instant: (micros) => ({
    sql: `CAST(from_unixtime(floor(CAST(${micros} AS decimal(18,0)) * 0.001) / 1e3, 'UTC') AS timestamp)`,
    type: 'timestamp',
  }),
  wallClock: (micros) => athena.instant(micros),
  daysSince1970: duckdb.daysSince1970,
  binary: (base64) => ({ sql: `from_base64(${base64})`, type: 'varbinary' }),
  hex: (binary) => `to_hex(${binary})`,
  fromHex: (hex) => `from_base(${hex}, 16)`,
  json: (text) => ({ sql: `nullif(${text}, '')`, type: 'varchar' }),
  strings: (json) => ({ sql: `CAST(json_parse(${json}) AS array(varchar))`, type: 'array(varchar)' }),
  struct(fields) {
    const type = `row(${fields.map(({ name, type }) => `"${name}" ${type}`).join(', ')})`;
    return { sql: `CAST(ROW(${listed(fields.map(({ sql }) => sql))}) AS ${type})`, type };
  },
};

export const DIALECTS: Readonly<Record<Engine, Dialect>> = { athena, spark, duckdb };
