// The values that name the rows are needed only until the erasure is stored and the quarantine is clear. From then on its
// fingerprints say what goes, here as in ingest.
import { ColumnRules } from '../../ingest/changes/column-rules.ts';
import { elementsOf, type JsonObject } from '../../json/object.ts';
import { textOf } from '../../json/text.ts';
import { listKnownTables } from '../../log/inventory.ts';
import { editTypesNotes } from '../../log/notes.ts';
import { rowRenamer } from '../../log/renames.ts';
import { WriterTerms } from '../../log/writers.ts';
import { type Erased, Erasures } from '../../state/erasures.ts';
import { metaOf } from '../../state/keys.ts';
import { blurred, positionOf } from '../../state/stamp.ts';
import { eachRow, type TableLog } from '../../state/table-log.ts';
import type { Operator } from '../rewrite/operator.ts';
import { type Rewritten, rewrite } from '../rewrite/rewrite.ts';
import { removeFromTables } from '../rewrite/tables.ts';
import { requireSecret, secretsOf } from '../secrets.ts';
import { StoredRules } from '../stored-rules.ts';
import { searchQuarantine } from './quarantine.ts';
import { type EraseRequest, readRequest } from './request.ts';
import { type Found, NO_KEY, search, type Wanted } from './search.ts';
import { Selection, storedTextsAt } from './selection.ts';

export interface ErasedRows extends Rewritten {
  /** The key's columns, and the values of every key that loses rows. */
  readonly keyColumns: readonly string[];
  readonly keys: readonly (readonly string[])[];
  /** In a dry run, those of them whose row is live and has met a match only in the past. */
  readonly formerMatches: readonly (readonly string[])[];
  /** Those under which a row was made again with other values, and both go. */
  readonly unlikeKeys: readonly (readonly string[])[];
  /** Those that keep a later row, which may be the same person's. */
  readonly laterKeys: readonly (readonly string[])[];
  /** Rows of the log that lack the key, and stay. */
  readonly keylessLeft: number;
  /** How many of all the keys keep the rows of another that has had the same key. */
  readonly sharedKeys: number;
  /** The places in the request, keys first, of what no row of the log has. */
  readonly notFound: readonly number[];
  readonly quarantined: number;
  /** Originals in the quarantine that could not be searched. */
  readonly unreadable: number;
  /** Some rows were hashed under other flags or another secret, and may be among the wanted. */
  readonly mayMissHashes: boolean;
}

export async function erase(operator: Operator, log: TableLog, request: EraseRequest): Promise<ErasedRows> {
  const { lake, flags, hashSecret } = operator;
  const { table } = log;
  const columnRules = ColumnRules.of(table.flags, hashSecret);
  const stored = new StoredRules(flags, table);
  operator.onProgress?.('searching');
  const { rules, keyColumns, wanted, notFound } = await readRequest(log, request, columnRules, stored);
  const found = await search(log, rules, wanted, operator.now());
  const ids = new Set(found.rows.flatMap(({ id }) => (id === NO_KEY ? [] : id)));

  const valuesOf = (id: string): string[] => (elementsOf(id) ?? []).slice(0, keyColumns.length).map(textOf);
  const asked = [...request.keys, ...request.matches];
  const ofKeys = [...found.keys.keys()].map(
    (id) => new Map(valuesOf(id).map((text, at) => [keyColumns[at] ?? '', text])),
  );
  const all = new Selection([...asked, ...ofKeys], table.flags, columnRules);
  const secrets = secretsOf(await new WriterTerms(lake).refresh(), table);
  if (all.namesHashedColumn) requireSecret(table, secrets, hashSecret);
  const missed = notFound(ids);
  const mayMissHashes = all.namesHashedColumn
    ? new Set(secrets).size > 1
    : secrets.length > 0 && table.flags.hashColumns.length === 0 && missed.length > 0;
  const until = [...asked.map(() => Infinity), ...found.keys.values()];
  const quarantine = await searchQuarantine(lake, {
    flags,
    table,
    tables: await listKnownTables(lake),
    registry: operator.registry,
    isErased: (textsOf, time) =>
      all
        .metBy((column) => textsOf(column).flatMap((text) => all.formsOf(column, text)))
        .some((number) => time <= (until[number] ?? 0) + 1),
  });

  const matches = new Selection(request.matches, table.flags, columnRules);
  const former = operator.dryRun && request.matches.length > 0 ? await formerMatches(log, found, wanted, matches) : [];

  const uuids = new Set(found.rows.map(({ uuid }) => uuid));
  const rename = rowRenamer(table.flags) ?? ((row: JsonObject) => row);
  let erased: Erased | undefined;
  const isErased = (row: JsonObject): boolean => erased?.has(row) ?? uuids.has(metaOf(row).string('uuid') ?? '');
  const done = await rewrite(operator, log, {
    command: 'erase',
    async prepare() {
      const erasures = new Erasures(lake);
      await erasures.add({ ...found, logs: table.logs, key: rules?.key, messages: quarantine.messages });
      erased = await erasures.of(table.logs, table.flags);
      await quarantine.remove();
      const positions = new Set(found.rows.map(({ rank }) => positionOf(rank).split(' ')[0]));
      await editTypesNotes(lake, table.logs, (note) =>
        positions.has(note.position) ? { ...note, position: blurred(note.position) } : note,
      );
    },
    edit: (rows) => rows.map((row) => (isErased(rename(row)) ? undefined : row)),
    mendTables: (jobs, { removals }) =>
      removeFromTables(operator, jobs, removals, { isErased, isErasedKey: (id) => erased?.hasKey(id) === true }),
  });
  return {
    ...done,
    keyColumns,
    keys: [...ids].map(valuesOf),
    formerMatches: former.map(valuesOf),
    unlikeKeys: found.unlikeKeys.map(valuesOf),
    laterKeys: found.laterKeys.map(valuesOf),
    keylessLeft: found.keylessLeft,
    sharedKeys: found.sharedKeys.length,
    notFound: missed,
    quarantined: quarantine.events,
    unreadable: quarantine.unreadable,
    mayMissHashes,
  };
}

/** Such a row may be the same person's under a new address, or an invoice that has passed to someone else. */
async function formerMatches(log: TableLog, found: Found, wanted: Wanted, matches: Selection): Promise<string[]> {
  const inOrder = found.rows.toSorted((a, b) => (a.rank < b.rank ? -1 : 1));
  const last = new Map(inOrder.map((trace) => [trace.id, trace]));
  for (const id of [NO_KEY, ...wanted.ids]) last.delete(id);
  const live = new Map([...last.values()].flatMap(({ uuid, id, op }) => (op === 'd' ? [] : [[uuid, id]])));
  const ids = new Set<string>();
  await eachRow(log, (row) => {
    const id = live.get(metaOf(row).string('uuid') ?? '');
    if (id === undefined || matches.metBy((column) => storedTextsAt(log.table.flags, row, column)).length > 0) return;
    // A partial update may just have left the column out.
    if (!metaOf(row).has('partial') || matches.columns.every((column) => row.has(column))) ids.add(id);
  });
  return [...ids];
}
