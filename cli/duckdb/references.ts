// Which views a query reads. Each costs a reading of its table, so no other is made.
import type { DuckDBConnection } from '@duckdb/node-api';
import type { Place } from './places.ts';

/** Tells whether the query may read the view of this name in this place. */
export type Reads = (place: Place, view: string) => boolean;

const LISTS_TABLES = /\b(?:show|describe|information_schema|duckdb_\w+)\b/i;

/** These take a table's name, or a whole query, as text. */
const INDIRECT = /^(?:query|query_table|pragma_\w+|duckdb_\w+)$/i;

/** A node of DuckDB's syntax tree. */
interface Node {
  readonly type?: unknown;
  readonly catalog_name?: string;
  readonly schema_name?: string;
  readonly table_name?: string;
  readonly function_name?: string;
  readonly query?: unknown;
  readonly cte_map?: { readonly map: readonly { readonly key: string; readonly value: unknown }[] };
}

/** `lists` says that the query may list all tables. */
export async function referencesIn(
  connection: DuckDBConnection,
  sql: string,
): Promise<{ reads: Reads; lists: boolean }> {
  const [[json] = []] = (await connection.runAndReadAll('SELECT json_serialize_sql($1::VARCHAR)', [sql])).getRows();
  const tree = JSON.parse(String(json)) as { readonly error: boolean };
  const nodes = [...walk(tree, [])];
  const isIndirect = (node: Node): boolean =>
    (node.type === 'SHOW_REF' && !node.query) ||
    INDIRECT.test(node.function_name ?? '') ||
    INDIRECT.test(node.table_name ?? '') ||
    /^(?:information_schema|pg_catalog)$/i.test(node.schema_name ?? '');
  // Only a SELECT has a tree. Of any other statement, every view whose name is somewhere in the text is taken.
  if (tree.error || nodes.some(isIndirect)) {
    const mentions = (name: string): boolean => sql.toLowerCase().includes(name.toLowerCase().replaceAll('"', '""'));
    return { reads: (_, view) => mentions(view), lists: LISTS_TABLES.test(sql) };
  }
  const tables = nodes.filter(({ type }) => type === 'BASE_TABLE');
  const isSame = (a = '', b: string): boolean => a.toLowerCase() === b.toLowerCase();
  const isIn = ({ catalog, schema }: Place, { catalog_name, schema_name }: Node): boolean =>
    [catalog_name, schema_name].every((part) => !part || isSame(part, catalog) || isSame(part, schema));
  return {
    reads: (place, view) => tables.some((table) => isSame(table.table_name, view) && isIn(place, table)),
    lists: false,
  };
}

/** Every node, but for those that name one of the query's own `WITH` tables. */
function* walk(value: unknown, own: readonly string[]): Iterable<Node> {
  if (typeof value !== 'object' || value === null) return;
  const { cte_map: ctes, ...node } = value as Node;
  const visible = [...own];
  for (const { key, value: cte } of ctes?.map ?? []) {
    yield* walk(cte, visible);
    visible.push(key.toLowerCase());
  }
  if (node.type !== 'BASE_TABLE' || node.schema_name || !own.includes(node.table_name?.toLowerCase() ?? '')) yield node;
  for (const child of Object.values(node)) yield* walk(child, visible);
}
