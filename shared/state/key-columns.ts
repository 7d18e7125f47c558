import type { TableFlags } from '../flags/schema.ts';
import { listLog, readRows } from '../log/read.ts';
import { collect } from '../model/collections.ts';
import type { ObjectStore } from '../store/store.ts';
import { metaOf } from './keys.ts';

export async function keyColumnsOf(
  store: ObjectStore,
  flags: TableFlags,
  table: string,
): Promise<readonly string[] | undefined> {
  return flags.primaryKey ?? (await loggedKeyColumns(store, table));
}

/** The columns of the newest `_meta.key` in a table's log. They also key the rows that were written without one. */
async function loggedKeyColumns(store: ObjectStore, table: string): Promise<readonly string[] | undefined> {
  for (const { key } of (await collect(listLog(store, table))).reverse()) {
    let columns: readonly string[] | undefined;
    for await (const rows of readRows(store, key)) {
      for (const row of rows) columns = metaOf(row).object('key')?.names ?? columns;
    }
    if (columns) return columns;
  }
  return undefined;
}
