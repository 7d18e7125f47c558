import { randomUUID } from 'node:crypto';
import { gunzipSync } from 'node:zlib';
import { parquetReadObjects } from 'hyparquet';
import { uuidsIn } from '../../shared/compaction/changes/ledger.ts';
import { type TableFormat, tablePrefix } from '../../shared/model/paths.ts';
import type { ObjectStore } from '../../shared/store/store.ts';
import { OPEN } from '../../shared/tables/open.ts';
import { required, type Site } from '../../shared/tables/table.ts';

/** The uuid of every row in the latest version of a table, repeats included. None if there is no such table. */
export async function tableUuids(store: ObjectStore, format: TableFormat, table: string): Promise<string[]> {
  const site = siteOf(store, format, table);
  const groups: string[][] = [];
  for (const file of await (await OPEN[format](site)).files()) {
    for await (const group of uuidsIn(site, file, () => true)) groups.push(group);
  }
  return groups.flat();
}

/**
 * The rows themselves, as hyparquet reads them: for a look at a small table, since decimals become doubles and times
 * lose their microseconds. A column that is newer than a row's file is absent.
 */
export async function tableRows(
  store: ObjectStore,
  format: TableFormat,
  table: string,
): Promise<Record<string, unknown>[]> {
  const site = siteOf(store, format, table);
  const rows: Record<string, unknown>[][] = [];
  for (const { name } of await (await OPEN[format](site)).files()) {
    const file = new Uint8Array(await required(site, name)).buffer;
    rows.push(await parquetReadObjects({ file, utf8: false, compressors: { GZIP: (page) => gunzipSync(page) } }));
  }
  return rows.flat();
}

function siteOf(store: ObjectStore, format: TableFormat, table: string): Site {
  return { store, prefix: tablePrefix(format, table), now: Date.now, randomUuid: randomUUID };
}
