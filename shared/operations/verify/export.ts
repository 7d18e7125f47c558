// Holds a table's state to an export of its source. The export has been through ingest under the table's flags, into a log
// of its own, so what those hide, rename or filter is the same on both sides.
import { addedColumns, includesColumn } from '../../flags/conflicts.ts';
import type { TableFlags } from '../../flags/schema.ts';
import { JsonObject } from '../../json/object.ts';
import { arrayOf, quote } from '../../json/text.ts';
import { ID_TYPE_KEY, isMetadataColumn, NULL_CELLS } from '../../model/columns.ts';
import { UsageError } from '../../model/errors.ts';
import { filterMarkOf } from '../../model/source.ts';
import { counted } from '../../model/wording.ts';
import { folded } from '../../schema/schema.ts';
import { erasedOf } from '../../state/erasures.ts';
import { isLoaded } from '../../state/file-order.ts';
import { rowOf } from '../../state/fold.ts';
import { requireKept } from '../../state/gaps.ts';
import { idOf, keyFinder, memberOf, metaOf } from '../../state/keys.ts';
import { lacksProducer, stampOf } from '../../state/stamp.ts';
import { isTruncate } from '../../state/steps.ts';
import { eachRow, type FoldedLog, foldLog, type TableLog } from '../../state/table-log.ts';
import type { ObjectStore } from '../../store/store.ts';
import { Join, type OnDifference } from './join.ts';
import { Comparer, type ExportFormat } from './values.ts';

export interface ExportOptions extends ExportFormat {
  readonly scratch: ObjectStore;
  readonly key?: readonly string[] | undefined;
  readonly asOf?: number | undefined;
}

export interface Compared {
  /** Of the state. */
  readonly rows: number;
  /** Rows of the export that the state lacks since they were erased. They are no difference. */
  readonly erased: number;
  /** Rows of the export that another with the same key has replaced. In an export of changes, none is counted. */
  readonly repeated: number;
  /** Epoch milliseconds: when the last backfill or reload came that `asOf` has left out. */
  readonly loadedLater: number | undefined;
  /** A cell of the export that stands where the state has null, and that some database writes for null. */
  readonly nullCell: string | undefined;
  /** The state's columns that the export lacks. */
  readonly uncompared: readonly string[];
}

export async function verifyExport(
  log: TableLog,
  exported: TableLog,
  options: ExportOptions,
  onDifference: OnDifference,
): Promise<Compared> {
  const { table } = log;
  const { scratch } = options;
  requireKept(log, options);
  const comparer = await Comparer.of(log);
  let loadedLater: number | undefined;
  const state = await foldLog(log, {
    ...options,
    onRow(row) {
      comparer.add(row);
      const stamp = stampOf(row, log.resyncs);
      const isUndated = isLoaded(stamp) || (isTruncate(row) && lacksProducer(row));
      if (isUndated && stamp.publishedAt > (loadedLater ?? options.asOf ?? Infinity)) loadedLater = stamp.publishedAt;
    },
  });
  const key = state.fold?.rules.key.columns.filter((column) => column !== ID_TYPE_KEY);
  if (!key) throw new UsageError(`No key is known for ${table.name}. Name its columns with --key, or set primaryKey`);

  const join = new Join<'state' | 'export'>(scratch);
  const seen = new Map<string, string>();
  const blanks = new Blanks(exported.table.flags, options);
  async function add(side: 'state' | 'export', { settled, fold }: FoldedLog): Promise<number> {
    const keyOf = fold && keyFinder({ ...fold.rules.key, columns: key ?? [] });
    let rows = 0;
    for await (const { state: row } of settled) {
      const own = row.deleted ? undefined : keyOf?.(row.last.row);
      if (!own) continue;
      const values = row.columns();
      const id = own.members().map(([name, logged]) => {
        const [column, value] = [comparer.spellingsOf(name), memberOf(values, name) ?? logged];
        return quote(side === 'state' ? column.ofStored(value) : column.ofExported(value)[0]);
      });
      if (side === 'export') {
        for (const name of values.names) seen.set(folded(name), name);
        blanks.add(values);
      }
      await join.add(arrayOf(id), side, `{"key":${own.text},"row":${values.text}}`);
      rows++;
    }
    return rows;
  }
  const rows = await add('state', state);
  const source = await foldLog(exported, { scratch, key });
  const { deletes = 0, others = 0, example } = source.fold?.keyless ?? {};
  if (example) {
    throw new UsageError(
      `The export has ${counted(deletes + others, 'row')} without the key ${key.join(', ')}. One has the columns ${example.columns.join(', ')}`,
    );
  }
  const keys = await add('export', source);
  const repeated = table.flags.orderBy ? 0 : Math.max(0, (await countCreated(exported)) - keys);

  const format = blanks.areToldApart ? { mayBeCsv: false } : options;
  const erasures = await erasedOf(log.store, table);
  let erased = 0;
  let nullCell: string | undefined;
  for await (const linesOf of join.groups()) {
    const [ours, theirs] = [linesOf('state').map(rowOf), linesOf('export').map(rowOf)];
    for (const [at, other] of theirs.entries()) {
      const [own, stored] = [other.object('key') ?? JsonObject.EMPTY, ours[at]?.object('row')];
      const columns = stored ? comparer.differing(stored, other.object('row'), [...seen.values()], format) : [];
      if (columns.length > 0) await onDifference({ kind: 'differing', key: own.text, columns });
      const forNulls = columns.filter((name) => memberOf(stored, name) === 'null');
      nullCell ??= NULL_CELLS.find((cell) =>
        forNulls.some((name) => memberOf(other.object('row'), name) === quote(cell)),
      );
      if (!stored && erasures?.hasKey(idOf(own))) erased++;
      else if (!stored) await onDifference({ kind: 'missing', key: own.text });
    }
    for (const extra of ours.slice(theirs.length)) await onDifference({ kind: 'extra', key: extra.get('key') ?? '' });
  }
  const uncompared =
    seen.size > 0 ? comparer.columns.filter((name) => !isMetadataColumn(name) && !seen.has(folded(name))) : [];
  return { rows, erased, repeated, loadedLater, nullCell, uncompared };
}

/** Whether a CSV export has one cell for null and another for empty text, by `csvNull` and by what its rows hold. */
class Blanks {
  readonly #flags: TableFlags;
  readonly #format: ExportFormat;
  #hasNull = false;
  #hasEmpty = false;

  constructor(flags: TableFlags, format: ExportFormat) {
    this.#flags = flags;
    this.#format = format;
  }

  get areToldApart(): boolean {
    const { csvNull, csvQuotedNull } = this.#flags;
    if (csvNull === '') return this.#hasEmpty && (this.#hasNull || csvQuotedNull === false);
    return csvNull !== undefined && this.#hasNull;
  }

  add(row: JsonObject): void {
    if (this.#flags.csvNull === undefined || this.areToldApart) return;
    const added = addedColumns(this.#flags);
    for (const [name, value] of row.members()) {
      if (includesColumn(added, name)) continue;
      this.#hasNull ||= value === 'null';
      this.#hasEmpty ||= value === '""' || value === this.#format.emptyIn?.(name);
    }
  }
}

/** Zero for a log of changes, in which keys repeat by right. A row that a filter keeps out is no change. */
async function countCreated(log: TableLog): Promise<number> {
  let [created, hasChanges] = [0, false];
  await eachRow(log, (row) => {
    const meta = metaOf(row);
    if (meta.string('op') === 'c') created++;
    else hasChanges ||= !filterMarkOf(meta.object('source'));
  });
  return hasChanges ? 0 : created;
}
