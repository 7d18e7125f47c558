import { randomUUID } from 'node:crypto';
import { parquetMetadataAsync, parquetReadObjects } from 'hyparquet';
import { OPEN_TABLE } from '../../compaction/job.ts';
import { isExcluded } from '../../flags/conflicts.ts';
import { newNameOf } from '../../flags/renames.ts';
import { objectOf } from '../../json/object.ts';
import { DamagedObjectError } from '../../log/read.ts';
import type { LakeTable } from '../../log/tables.ts';
import { groupBy } from '../../model/collections.ts';
import { COLUMN } from '../../model/columns.ts';
import { TABLE_FORMATS, type TableFormat, type TableKind, tablePrefix } from '../../model/paths.ts';
import { commandLine } from '../../model/wording.ts';
import { ofTable, rescuedOf, staleColumns } from '../../schema/advice.ts';
import { type Doubt, question } from '../../state/questions.ts';
import type { ObjectStore } from '../../store/store.ts';
import { readAgreement } from '../../tables/agreement.ts';
import { pathKey } from '../../tables/parquet/layout.ts';
import { DECOMPRESSORS } from '../../tables/parquet/page.ts';
import { openFile } from '../../tables/parquet/reader.ts';
import { DamagedTableError, type DataFile, exists, required, type TableLocation } from '../../tables/table.ts';

/** Of each table. Small files are merged, so these reach back some gigabytes. */
const NEWEST_FILES = 32;

/** Of each table. A stream may use its names as data. */
const SHOWN_NAMES = 10;

export interface RescuedValues {
  readonly format: TableFormat;
  readonly column: string;
  readonly values: number;
}

export interface ColumnsStatus {
  readonly rescued: readonly RescuedValues[];
  readonly warnings: readonly Doubt[];
}

/** What the Iceberg and Delta tables of one log have rescued, and which of their columns wait for a rebuild. */
export async function columnsStatus(store: ObjectStore, table: LakeTable, exact: boolean): Promise<ColumnsStatus> {
  const rescued: RescuedValues[] = [];
  const faults: { where: string; clause: string }[] = [];
  const changeColumns = new Set<string>();
  // Without the writers' flags, any format may be in use.
  const formats: readonly TableFormat[] =
    table.flags.tableFormats.length > 0 ? table.flags.tableFormats : TABLE_FORMATS;
  const kinds: readonly TableKind[] = table.flags.currentTables ? ['changes', 'current'] : ['changes'];
  for (const { format, kind } of kinds.flatMap((kind) => formats.map((format) => ({ format, kind })))) {
    const location = { store, prefix: tablePrefix(format, table.name, kind), now: Date.now, randomUuid: randomUUID };
    const note = (clause: string): number =>
      faults.push({ where: kind === 'current' ? `current ${format}` : format, clause });
    try {
      const version = await OPEN_TABLE[format](location);
      if (!exists(version)) continue;
      const { typing } = await readAgreement(store, table);
      const files = (await version.files()).sort((a, b) => a.to - b.to);
      const read = exact ? files : files.slice(-NEWEST_FILES);
      const counts = [...(await rescuedIn(location, read))]
        .filter(([name]) => !isExcluded(table.flags, name))
        .sort(([, a], [, b]) => b - a);
      const among = read.length < files.length ? 'among the newest rows ' : '';
      if (kind === 'changes') rescued.push(...counts.map(([column, values]) => ({ format, column, values })));
      // A current table is built again by itself.
      if (kind === 'changes') for (const { name } of version.schema.fields) changeColumns.add(name);
      for (const clause of staleColumns(version.schema, typing)) note(clause);
      for (const [name, count] of counts.slice(0, SHOWN_NAMES))
        note(among + rescuedOf(name, count, version.schema, typing));
      if (counts.length > SHOWN_NAMES)
        note(`_rescued has ${counts.length - SHOWN_NAMES} more names, which --json lists`);
    } catch (error) {
      if (!(error instanceof DamagedTableError || error instanceof DamagedObjectError)) throw error;
      note(error.message);
    }
  }
  const warnings = [...groupBy(faults, ({ clause }) => clause)].map(
    ([clause, alike]) =>
      `In ${table.name} (${alike.map(({ where }) => where).join(', ')}), ${ofTable(clause, table.name)}.`,
  );
  return { rescued, warnings: [...warnings, ...[...changeColumns].flatMap((name) => oldName(table, name))] };
}

/** Only a rebuild tells whether the column is left from before the rename, or holds the values of rows with both names. */
function oldName({ name: table, flags }: LakeTable, column: string): Doubt[] {
  const renamed = newNameOf(flags.renameColumns, column);
  if (renamed === column) return [];
  const text = `The change table of ${table} still has the column "${column}", which is now "${renamed}". Run ${commandLine('compact', '--rebuild', '--table', table)}.`;
  return [question(['old name', table, column, renamed], text, 'it stays after that, since some rows have both names')];
}

async function rescuedIn(location: TableLocation, files: readonly DataFile[]): Promise<Map<string, number>> {
  const counts = new Map<string, number>();
  for (const file of files) {
    for await (const names of rescuedNames(location, file))
      for (const name of names) counts.set(name, (counts.get(name) ?? 0) + 1);
  }
  return counts;
}

/** For each row group that has any. The footer tells which do, and hyparquet decodes their Variants. */
async function* rescuedNames(location: TableLocation, data: DataFile): AsyncIterable<string[]> {
  const slice = async (start: number, end = data.size): Promise<ArrayBuffer> =>
    new Uint8Array(await required(location, data.name, { start, end })).buffer;
  const file = { byteLength: data.size, slice };
  let metadata: Awaited<ReturnType<typeof parquetMetadataAsync>> | undefined;
  let rowEnd = 0;
  for (const { rows, chunks } of (await openFile(location, data)).groups) {
    rowEnd += rows;
    const chunk = chunks.get(COLUMN.rescued) ?? chunks.get(pathKey([COLUMN.rescued, 'value']));
    if (!chunk || chunk.nulls === rows) continue;
    metadata ??= await parquetMetadataAsync(file);
    const read = await parquetReadObjects({
      file,
      metadata,
      compressors: DECOMPRESSORS,
      columns: [COLUMN.rescued],
      rowStart: rowEnd - rows,
      rowEnd,
    });
    yield read.flatMap(({ [COLUMN.rescued]: value }) =>
      typeof value === 'string' ? (objectOf(value)?.names ?? []) : Object.keys(value ?? {}),
    );
  }
}
