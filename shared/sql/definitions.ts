import type { Flags } from '../flags/schema.ts';
import { Shape } from '../json/shape.ts';
import { readLog } from '../log/read.ts';
import { resolveLakeTable } from '../log/tables.ts';
import { catalogName, logPrefix } from '../model/paths.ts';
import { SchemaInference, type ViewSchema } from '../schema/view-schema.ts';
import { keyColumnsOf } from '../state/key-columns.ts';
import { keyOf, metaOf } from '../state/keys.ts';
import type { ObjectStore } from '../store/store.ts';
import { DIALECTS, type Engine } from './dialects.ts';
import { createView, type Names, viewsOf } from './views.ts';

/** All that the views of a table depend on. */
export interface Definition {
  readonly table: string;
  /** The folder of its log, with a slash at the end. */
  readonly location: string;
  readonly schema: ViewSchema;
  readonly keyColumns: readonly string[] | undefined;
  /** How many rows the state views leave out because they lack the key. */
  readonly keyless: number;
}

interface DefineOptions {
  readonly key?: readonly string[] | undefined;
  /** Is given the rows too, for a view of several tables. */
  readonly alsoInfer?: SchemaInference | undefined;
}

/** Reads a table's whole log: a type that was inferred from a part would not hold the rest. */
export async function defineTable(
  lake: ObjectStore,
  flags: Flags,
  table: string,
  { key, alsoInfer }: DefineOptions = {},
): Promise<Definition> {
  const resolved = await resolveLakeTable(lake, flags, table);
  const keyColumns = key ?? (await keyColumnsOf(lake, resolved.flags, table));
  const inference = new SchemaInference();
  let keyless = 0;
  for await (const rows of readLog(lake, table)) {
    for (const row of rows) {
      inference.add(row);
      alsoInfer?.add(row);
      if (keyColumns && !keyOf(row, Shape.of(keyColumns)) && !metaOf(row).has('truncate')) keyless++;
    }
  }
  const schema = inference.schema(resolved.flags.columnTypes);
  return { table, location: `${lake.uri}/${logPrefix(table)}`, schema, keyColumns, keyless };
}

/** Three underscores, since `orders_log` may well be another table, and the bare name is the Iceberg table's. */
export function catalogNames(table: string, write: (name: string) => string = (name) => name): Names {
  const name = (role: string) => write(`${catalogName(table)}___${role}`);
  return { lines: name('lines'), log: name('log'), withDeleted: name('with_deleted'), current: name('current') };
}

/** The statements that define a table and its views, in the order in which to run them. */
export function statementsOf(engine: Engine, { table, location, schema, keyColumns }: Definition): string[] {
  const dialect = DIALECTS[engine];
  const names = catalogNames(table, dialect.identifier);
  const views = viewsOf(dialect, names, schema, keyColumns);
  return [
    dialect.lines(names.lines, location),
    ...views.map(({ role, select }) => createView(dialect, names[role], select)),
  ];
}
