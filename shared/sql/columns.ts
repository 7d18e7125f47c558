// The typed columns that every view ends in, from maps of text.
import { COLUMN } from '../model/columns.ts';
import type { ViewColumn } from '../schema/view-schema.ts';
import { cast, type Dialect, type SqlField } from './dialects.ts';

/** The typed columns of a row, from the maps `f` (the row), `meta` and `src`. */
export function project(d: Dialect, columns: readonly ViewColumn[]): SqlField[] {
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

export function selectFrom(d: Dialect, relation: string, columns: readonly SqlField[]): string {
  const list = columns.map(({ name, sql }) => `${sql} AS ${d.identifier(name)}`).join(',\n');
  return `SELECT\n  ${list.replaceAll('\n', '\n  ')}\nFROM ${relation}`;
}

export function at(d: Dialect, map: string, name: string): string {
  return d.get(map, d.literal(name));
}

export function isIn(d: Dialect, text: string, names: readonly string[]): string {
  return names.length === 0 ? 'false' : `${text} IN (${names.map(d.literal).join(', ')})`;
}
