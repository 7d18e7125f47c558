// Views that read a table's Parquet files in place of its log. They have the columns of the log's views.

import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { jobOf } from '../../shared/compaction/job.ts';
import { type Preview, preview } from '../../shared/compaction/preview.ts';
import { newNameOf } from '../../shared/flags/renames.ts';
import type { JsonObject } from '../../shared/json/object.ts';
import type { Shape } from '../../shared/json/shape.ts';
import { COLUMN, isMetadataColumn, OPTIONAL_COLUMNS } from '../../shared/model/columns.ts';
import type { TableKind } from '../../shared/model/paths.ts';
import { isNested } from '../../shared/schema/conversion.ts';
import { canBeColumn } from '../../shared/schema/evolve.ts';
import { META_ORDER_IN_VIEWS, SOURCE_REST } from '../../shared/schema/meta.ts';
import { type Field, folded, type Schema } from '../../shared/schema/schema.ts';
import { DIALECTS, duckdbFiles } from '../../shared/sql/dialects.ts';
import { metaOf } from '../../shared/state/keys.ts';
import { rowsOf, type TableLog } from '../../shared/state/table-log.ts';
import type { FolderStore } from '../../shared/store/folder.ts';
import { OverlayStore } from '../../shared/store/overlay.ts';
import { ParquetWriter } from '../../shared/tables/parquet/writer.ts';
import { onDisk } from './files.ts';

const { duckdb } = DIALECTS;

/** DuckDB's own names for a row's place. A column of the user's would hide them. */
const PLACE = ['file_index', 'file_row_number'];

const SAMPLED_OBJECTS = 16;

export interface TableView extends Pick<Preview, 'root'> {
  readonly select: string;
}

/**
 * Of the first format that has such a table, with the log's tail in it. Undefined if there is none, or if its rows or
 * types could differ from those of the log's views.
 */
export async function tableView(log: TableLog, kind: TableKind, scratch: FolderStore): Promise<TableView | undefined> {
  const { flags } = log.table;
  const hasAllRows = kind === 'current' ? flags.currentTables : !flags.notBefore && !flags.notAfter;
  if (!hasAllRows || !flags.sourceTypes || !flags.tableEvolveSchemaEnabled) return undefined;
  // A column with an old name may wait for a rebuild.
  const isUnfit = (name: string): boolean =>
    PLACE.includes(name.toLowerCase()) || newNameOf(flags.renameColumns, name) !== name;
  for (const format of flags.tableFormats) {
    const store = new OverlayStore(log.store, scratch);
    const job = jobOf({ store, now: Date.now, randomUuid: randomUUID }, log.table, format, kind);
    const found = await preview(job);
    if (!found || found.schema.fields.some(({ name }) => isUnfit(name))) continue;

    const keys = found.files.map(({ name }) => job.prefix + name);
    const folder = await onDisk(
      log.store,
      keys.filter((key) => store.holderOf(key) === log.store),
      scratch,
    );
    const paths = keys.map((key) => join((store.holderOf(key) === log.store ? folder : scratch).uri, key));
    const columns = columnsOf(found.schema, await newestNames(log));
    return { root: found.root, select: `SELECT ${columns.join(', ')} FROM ${await relationOf(found, paths, scratch)}` };
  }
  return undefined;
}

async function relationOf(
  { schema, files, dead }: Preview,
  paths: readonly string[],
  scratch: FolderStore,
): Promise<string> {
  async function stored(bytes: Buffer): Promise<string> {
    const name = randomUUID();
    await scratch.put(name, bytes);
    return join(scratch.uri, name);
  }
  // A file without rows gives the columns that are newer than all others.
  const all = [...paths, await stored(new ParquetWriter(schema, 'GZIP').finish().bytes)];
  const rows = `read_parquet(${duckdbFiles(all)}, union_by_name = true, hive_partitioning = false) AS t`;
  if (dead.size === 0) return rows;
  const lines = files.map(({ name }, at) =>
    Buffer.from(
      dead
        .get(name)
        ?.rows()
        .map((row) => `${at},${row}\n`)
        .join('') ?? '',
    ),
  );
  const listed = `read_csv(${duckdbFiles([await stored(Buffer.concat(lines))])}, header = false, columns = {file: 'UBIGINT', place: 'BIGINT'})`;
  return `${rows} ANTI JOIN ${listed} AS dead ON t.file_index = dead.file AND t.file_row_number = dead.place`;
}

/** A column that has had only nulls is in no table, but the newest whole row has it, or else the first snapshot. */
async function newestNames(log: TableLog): Promise<readonly string[]> {
  const { objects } = log;
  const shapes = new Set<Shape>();
  for (const object of new Set([...objects.slice(-SAMPLED_OBJECTS).reverse(), ...objects.slice(0, 1)])) {
    let hasWholeRow = false;
    for await (const rows of rowsOf({ ...log, objects: [object] })) {
      for (const { shape } of rows) shapes.add(shape);
      hasWholeRow ||= rows.some(isWhole);
    }
    if (hasWholeRow) break;
  }
  return [...shapes].flatMap(({ names }) => names);
}

function isWhole(row: JsonObject): boolean {
  const meta = metaOf(row);
  return meta.get('op') !== '"d"' && !meta.has('partial') && !meta.has('truncate');
}

function columnsOf({ fields }: Schema, logged: readonly string[]): string[] {
  const named = (name: string): Field[] => fields.filter((field) => field.name === name);
  const stored = new Set(fields.map(({ name }) => folded(name)));
  const empty = new Map(
    logged.filter((name) => canBeColumn(name) && !stored.has(folded(name))).map((name) => [folded(name), name]),
  );
  const select = (field: Field): string => `${cellOf('t', field)} AS ${duckdb.identifier(field.name)}`;
  return [
    ...fields.filter(({ name }) => !isMetadataColumn(name)).map(select),
    ...[...empty.values()].map((name) => `NULL::VARCHAR AS ${duckdb.identifier(name)}`),
    ...[COLUMN.publishedAt, ...OPTIONAL_COLUMNS.keys(), COLUMN.meta, COLUMN.rescued].flatMap(named).map(select),
  ];
}

function cellOf(parent: string, field: Field): string {
  const own = `${parent}.${duckdb.identifier(field.name)}`;
  if (field.type !== 'struct') {
    const json = isNested(field.type) ? `${own}::JSON` : own;
    return field.name === COLUMN.rescued ? `${duckdb.mapToJson(duckdb.members(json))}::JSON` : json;
  }
  const place = ({ name }: Field): number => (field.name === COLUMN.meta ? META_ORDER_IN_VIEWS.indexOf(name) : 0);
  const members = field.fields
    .toSorted((a, b) => place(a) - place(b))
    .map((each) => ({
      name: each.name,
      type: each.type,
      sql: each.name === SOURCE_REST ? wholeSource(own, field.fields) : cellOf(own, each),
    }));
  return duckdb.struct(members).sql;
}

/** In a view, `extra` has the common fields too. The two are joined as text, which respells no number. */
function wholeSource(source: string, fields: readonly Field[]): string {
  const common = fields
    .filter(({ name }) => name !== SOURCE_REST)
    .map(({ name }) => `'"${name}":' || to_json(${source}."${name}")`);
  return `('{' || concat_ws(',', ${common.join(', ')}, (${source}.${SOURCE_REST}::JSON::VARCHAR)[2:-2]) || '}')::JSON`;
}
