// DuckDB reads a table's Parquet files beside the view of its log, and says where they differ.
import { randomUUID } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { OPEN_TABLE } from '../../shared/compaction/job.ts';
import { isMetadataColumn } from '../../shared/model/columns.ts';
import { tablePrefix } from '../../shared/model/paths.ts';
import { queryLines } from '../state/read.ts';
import { scratch } from '../support/cli.ts';
import { parseByValue } from '../tables/values.ts';

/**
 * For the view and for each format: `types` by column, and `rows` in the order of `id`, each with the names in its
 * `_rescued`. A column that has only nulls is in no table, and so is left out.
 */
export async function readAll(lake, table, flags) {
  const relations = { view: table };
  const columns = {};
  for (const format of flags.tableFormats) {
    const prefix = tablePrefix(format, table);
    const version = await OPEN_TABLE[format]({ store: lake, prefix, now: Date.now, randomUuid: randomUUID });
    const folder = scratch();
    mkdirSync(join(folder, 'data'));
    for (const { name } of await version.files()) writeFileSync(join(folder, name), await lake.get(prefix + name));
    relations[format] = `read_parquet('${folder}/data/*', union_by_name = true)`;
    for (const { name, type } of version.schema.fields) if (!isMetadataColumn(name)) columns[name] = type;
  }
  const cells = Object.entries(columns).map(([name, type]) =>
    type === 'json' ? `"${name}"::JSON AS "${name}"` : `"${name}"`,
  );
  const queries = Object.values(relations).flatMap((from) => [
    `SELECT column_name, column_type FROM (DESCRIBE SELECT ${cells} FROM ${from})`,
    `SELECT ${cells}, list_sort(json_keys(_rescued)) AS rescued FROM ${from} ORDER BY id, _meta.uuid`,
  ]);
  const results = await queryLines(lake, queries, flags);
  const read = (at) => ({
    types: Object.fromEntries(results[2 * at].map((line) => Object.values(JSON.parse(line)))),
    rows: results[2 * at + 1].map(parseByValue),
  });
  return Object.fromEntries(Object.keys(relations).map((name, at) => [name, read(at)]));
}
