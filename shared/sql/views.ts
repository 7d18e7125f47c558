// The one SQL template. Its state views say in SQL what fold.ts says in TypeScript, and the tests hold them to it.
import { COLUMN, TAG_KEY } from '../model/columns.ts';
import type { ViewColumn, ViewSchema } from '../schema/view-schema.ts';
import { cast, type Dialect, type SqlField } from './dialects.ts';

/** The names of a table's relations, as they are written in SQL. */
export interface Names {
  readonly lines: string;
  readonly log: string;
  readonly withDeleted: string;
  readonly current: string;
}

export interface View {
  readonly role: Exclude<keyof Names, 'lines'>;
  readonly columns: readonly SqlField[];
  readonly select: string;
}

export function createView(dialect: Dialect, name: string, select: string): string {
  return `${dialect.createView} ${name} AS\n${select}`;
}

/** The view of the log and, if there is a key, those of the state. Each may read from the ones before it. */
export function viewsOf(d: Dialect, names: Names, schema: ViewSchema, keyColumns?: readonly string[]): View[] {
  const log = logView(d, names.lines, schema);
  if (!keyColumns) return [log];
  const withDeleted = stateView(d, names.lines, schema, keyColumns);
  const columns = withDeleted.columns.filter(({ name }) => name !== COLUMN.delete);
  const select = `SELECT ${columns.map(({ name }) => d.identifier(name)).join(', ')}
FROM ${names.withDeleted}
WHERE NOT ${d.identifier(COLUMN.delete)}`;
  return [log, withDeleted, { role: 'current', columns, select }];
}

/** Each uuid once. If `lines` holds several tables, `tableColumn` is its column that tells them apart. */
export function logView(d: Dialect, lines: string, schema: ViewSchema, tableColumn?: string): View {
  const also = tableColumn ? `, ${tableColumn}` : '';
  const table = tableColumn ? [{ name: tableColumn, sql: tableColumn, type: d.text }] : [];
  const columns = [...table, ...project(d, schema.columns)];
  const select = `WITH parsed AS (
  SELECT ${d.members('line')} AS f${also} FROM ${lines}
), described AS (
  SELECT *, ${d.members(at(d, 'f', COLUMN.meta))} AS meta FROM parsed
), numbered AS (
  SELECT *, row_number() OVER (PARTITION BY ${at(d, 'meta', 'uuid')}${also} ORDER BY ${at(d, 'meta', 'position')} DESC) AS nth
  FROM described
), chosen AS (
  SELECT *, ${d.members(at(d, 'meta', 'source'))} AS src FROM numbered WHERE nth = 1
)
${selectFrom(d, 'chosen', columns)}`;
  return { role: 'log', columns, select };
}

/** Up to `keyed` it finds keys as keys.ts does; from `steps` on it keeps the rows that count, and overlays them. */
function stateView(d: Dialect, lines: string, schema: ViewSchema, keyColumns: readonly string[]): View {
  const keys = keyColumns.map((column, n) => keyPart(d, column, n + 1, schema));
  const ids = keys.map(({ id }) => id).join(', ');
  const shard = keys[keyColumns.indexOf(TAG_KEY)]?.id;
  const is = (map: string, name: string, value: string) => `coalesce(${at(d, map, name)}, '') = '${value}'`;
  const rank = `${at(d, 'meta', 'position')} || ' ' || ${at(d, 'meta', 'uuid')}`;
  const last = (condition: string) =>
    `coalesce(max(CASE WHEN ${condition} THEN ord END) OVER (PARTITION BY ${ids}), '')`;

  const keyNames = keys.flatMap(({ spellings }) => spellings);
  const kept = (k: string) => isIn(d, k, [...keyNames, ...Object.values(COLUMN)]);
  const withoutNulls = (map: string) => d.filter(map, (_, v) => `${v} IS NOT NULL`);
  const oldKey = d.filter('earlier', (k, v) => `${isIn(d, k, keyNames)} AND ${v} IS NOT NULL`);
  const flags: readonly string[] = [COLUMN.delete, COLUMN.onlySetDelete];
  const deleted = { name: COLUMN.delete, sql: 'deleted', type: 'boolean' };
  const columns = [...project(d, schema.columns).filter(({ name }) => !flags.includes(name)), deleted];

  const select = `WITH parsed AS (
  SELECT ${d.members('line')} AS f FROM ${lines}
), described AS (
  SELECT f, ${d.members(at(d, 'f', COLUMN.meta))} AS meta FROM parsed
), events AS (
  SELECT f, meta, ${at(d, 'meta', 'op')} AS op, ${rank} AS ord,
    ${d.members(at(d, 'meta', 'key'))} AS logged,
    ${d.members(`CASE WHEN ${is('meta', 'op', 'u')} THEN ${at(d, 'meta', 'before')} END`)} AS earlier
  FROM described
  WHERE NOT ${is('meta', 'truncate', 'true')}
), keyed AS (
  SELECT *, ${keys.map(({ id, value, old }) => `${value} AS ${id}, ${old} AS old_${id}`).join(',\n    ')}
  FROM events
  WHERE ${keys.map(({ present }) => present).join('\n    AND ')}
), marked AS (
  SELECT *, ${keys.map(({ id }) => `(old_${id} IS NOT NULL AND old_${id} IS DISTINCT FROM ${id})`).join(' OR ')} AS moved
  FROM keyed
  WHERE ${keys.map(({ id }) => `${id} IS NOT NULL`).join(' OR ')}
), steps AS (
  -- An update that changes the key also deletes the old one. A delete adds only the values that are really its own.
  SELECT ord, ${keys.map(({ id }) => `CASE WHEN leaves THEN coalesce(old_${id}, ${id}) ELSE ${id} END AS ${id}`).join(', ')},
    leaves OR op = 'd' AS removes,
    NOT leaves AND op <> 'd' AND (op = 'c' OR moved OR NOT ${is('meta', 'partial', 'true')}) AS replaces,
    CASE
      WHEN leaves THEN ${d.overlay(d.filter('f', kept), oldKey)}
      WHEN moved AND ${is('meta', 'partial', 'true')} THEN ${d.overlay(withoutNulls('earlier'), 'f')}
      WHEN op <> 'd' THEN f
      WHEN ${is('f', COLUMN.onlySetDelete, 'false')} AND NOT ${is('meta', 'inherited', 'true')} THEN ${withoutNulls('f')}
      ELSE ${d.filter('f', kept)}
    END AS f
  FROM marked JOIN (VALUES (false), (true)) AS sides (leaves) ON moved OR NOT leaves
), truncates AS (
  SELECT ${shard ? tagIn(d) : `CAST(NULL AS ${d.text})`} AS tag, ${rank} AS ord
  FROM (SELECT ${d.members(at(d, d.members('line'), COLUMN.meta))} AS meta FROM ${lines} WHERE line LIKE '%"truncate":true%') AS candidates
  WHERE ${is('meta', 'truncate', 'true')}
), bounded AS (
  SELECT steps.*,
    ${last('replaces')} AS last_start,
    ${last('NOT removes')} AS last_write,
    greatest(${last('removes')}, coalesce(all_emptied, '')${shard ? ", coalesce(shard_emptied, '')" : ''}) AS last_removal
  FROM steps
  CROSS JOIN (SELECT max(ord) AS all_emptied FROM truncates WHERE tag IS NULL) AS whole${
    shard
      ? `\n  LEFT JOIN (SELECT tag, max(ord) AS shard_emptied FROM truncates GROUP BY tag) AS shards ON tag = ${shard}`
      : ''
  }
), merged AS (
  SELECT ${d.overlayAll('f', 'ord')} AS f, max(last_removal) > max(last_write) AS deleted
  FROM bounded
  WHERE ord >= last_start AND (ord > last_removal OR last_removal > last_write)
  GROUP BY ${ids}
), redescribed AS (
  SELECT *, ${d.members(at(d, 'f', COLUMN.meta))} AS meta FROM merged
), chosen AS (
  SELECT *, ${d.members(at(d, 'meta', 'source'))} AS src FROM redescribed
)
${selectFrom(d, 'chosen', columns)}`;
  return { role: 'withDeleted', columns, select };
}

/** One key column, as keys.ts reads it. */
function keyPart(d: Dialect, column: string, number: number, schema: ViewSchema) {
  const id = `key${number}`;
  const nothing = `CAST(NULL AS ${d.text})`;
  if (column === TAG_KEY) return { id, spellings: [], value: tagIn(d), old: nothing, present: 'true' };
  const spellings = [
    ...new Set([column, ...schema.names.filter((name) => name.toLowerCase() === column.toLowerCase())]),
  ];
  const first = (...maps: string[]) => {
    const values = maps.flatMap((map) => spellings.map((name) => at(d, map, name)));
    return values.length === 1 ? (values[0] as string) : `coalesce(${values.join(', ')})`;
  };
  const has = (map: string) => spellings.map((name) => d.has(map, d.literal(name))).join(' OR ');
  const present = `(${has('logged')} OR ${first('f')} IS NOT NULL OR (op <> 'd' AND (${has('f')})))`;
  // An engine may respell `1.10` or an object, but not the text in `_meta.key`, so like is compared with like.
  const old = `nullif(${first('earlier')}, ${first('f')})`;
  return { id, spellings, value: first('logged', 'f'), old, present };
}

/** The typed columns of a row, from the maps `f` (the row), `meta` and `src`. */
function project(d: Dialect, columns: readonly ViewColumn[]): SqlField[] {
  const field = (map: string, name: string, type: ViewColumn['type']) => ({ name, ...cast(d, at(d, map, name), type) });
  const source = d.struct([
    field('src', 'ts_ms', 'long'),
    ...['db', 'schema', 'table', 'collection', 'tag'].map((name) => field('src', name, 'string')),
    field('src', 'snapshot', 'boolean'),
    { ...field('meta', 'source', 'variant'), name: 'extra' },
  ]);
  const meta = d.struct([
    ...['uuid', 'op', 'position'].map((name) => field('meta', name, 'string')),
    { name: 'source', ...source },
    ...['key', 'before', 'shadowed'].map((name) => field('meta', name, 'variant')),
    ...['partial', 'inherited', 'truncate'].map((name) => field('meta', name, 'boolean')),
    ...['nulls', 'repairs'].map((name) => ({ name, ...d.strings(at(d, 'meta', name)) })),
  ]);
  const misfits = d.filter('f', (k, v) => {
    const tests = [...new Set(columns.map(({ type }) => type))].map((type) => {
      const names = columns.filter((column) => column.type === type).map(({ name }) => name);
      return `WHEN ${isIn(d, k, names)} THEN ${cast(d, v, type).sql} IS NULL`;
    });
    return `${v} IS NOT NULL AND CASE\n  ${tests.join('\n  ')}\n  ELSE ${k} <> '${COLUMN.meta}'\nEND`;
  });
  return [
    ...columns.map(({ name, type }) => field('f', name, type)),
    { name: COLUMN.meta, ...meta },
    { name: COLUMN.rescued, ...d.json(`nullif(${d.mapToJson(misfits)}, '{}')`) },
  ];
}

function selectFrom(d: Dialect, relation: string, columns: readonly SqlField[]): string {
  const list = columns.map(({ name, sql }) => `${sql} AS ${d.identifier(name)}`).join(',\n');
  return `SELECT\n  ${list.replaceAll('\n', '\n  ')}\nFROM ${relation}`;
}

function tagIn(d: Dialect): string {
  return at(d, d.members(at(d, 'meta', 'source')), 'tag');
}

function at(d: Dialect, map: string, name: string): string {
  return d.get(map, d.literal(name));
}

function isIn(d: Dialect, text: string, names: readonly string[]): string {
  return names.length === 0 ? 'false' : `${text} IN (${names.map(d.literal).join(', ')})`;
}
