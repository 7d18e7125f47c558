// A table that changes rows which it has never been sent, and has had no snapshot, lacks its other rows. Either its
// stream began late, or it is a new name: PostgreSQL does not say that it has renamed a table.
import { detach } from '../../json/cache.ts';
import type { JsonObject } from '../../json/object.ts';
import { sameNames } from '../../json/shape.ts';
import { isTableRename } from '../../log/notes.ts';
import { flagCommand } from '../../model/wording.ts';
import { erasedOf } from '../../state/erasures.ts';
import { metaOf, type RowKeys, rowKeysFinder } from '../../state/keys.ts';
import { type Doubt, question } from '../../state/questions.ts';
import { namedScopes } from '../../state/scope.ts';
import { stampOf } from '../../state/stamp.ts';
import { eachRow, rowsOf } from '../../state/table-log.ts';
import { isSnapshotRow } from '../creates.ts';
import type { Sample } from './tables.ts';

/** Of the tables that might be the earlier name, so many are read: those that ended last. */
const SUSPECTS = 3;

/** Of the keys that were updated or deleted, the first so many are looked for among the creates. */
const WATCHED_KEYS = 20_000;

type KeysOf = (row: JsonObject) => RowKeys | undefined;

export async function unseenRows(own: Sample, others: readonly Sample[], hasTransform: boolean): Promise<Doubt[]> {
  const { read, facts, status } = own;
  const { name, flags, sourceNames } = read.table;
  const key = facts.rules()?.key;
  // A row's create may also be outside a sample, or have expired, been filtered out or gone to another route.
  const mayLackCreates =
    status.sampled || read.rewrites.expired || flags.where || flags.routeTo || sourceNames.length > 0;
  if (!key || !facts.hasUpdatesOrDeletes || read.ddl.some(isTableRename) || mayLackCreates) return [];
  const ended = endedBefore(own, others);
  // Whoever keeps only changes may want no more than those.
  if (ended.length === 0 && !flags.currentTables) return [];
  const keysOf = rowKeysFinder(key);
  const unseen = await neverCreated(own, keysOf);
  if (unseen.size === 0) return [];

  const renames: Doubt[] = [];
  for (const earlier of ended) {
    let hasThem = false;
    await eachRow(earlier.read, (row) => {
      hasThem ||= unseen.has(keysOf(row)?.id ?? '');
    });
    if (!hasThem) continue;
    renames.push(
      `${name} began when ${earlier.status.name} ended, and changes rows that only that one has. If the table was renamed, run ${flagCommand(name, `renamedFrom=${earlier.status.name}`)}. If not, have ${name} sent whole, as by a snapshot.`,
    );
  }
  // A transform may have filtered a create out.
  if (renames.length > 0 || !flags.currentTables || hasTransform) return renames;
  // A delete says little, and `erase` removes a create too. Most readers may not read what it has removed.
  const erased = read.rewrites.turn > 0 ? await erasedOf(read.store, read.table).catch(() => undefined) : undefined;
  if (![...unseen].some(([id, op]) => op === 'u' && !erased?.hasKey(id))) return [];
  const text = `${name} has had no snapshot, and changes rows that are older than its stream, so it lacks those that have not changed. Unless their inserts are in the quarantine, have it sent whole, by a snapshot or a backfill with asSnapshot.`;
  return [question(['unseen', name], text, 'it needs only the rows that change')];
}

/** Those with the columns that this one began with. */
function endedBefore({ read: { table }, facts, layouts }: Sample, others: readonly Sample[]): Sample[] {
  const [start] = layouts.toSorted((a, b) => a.first - b.first);
  const endOf = (other: Sample): number => other.layouts.at(-1)?.last ?? Infinity;
  const isAlike = (other: Sample): boolean =>
    !!start &&
    endOf(other) <= start.first &&
    sameNames(other.layouts.at(-1)?.names ?? [], start.names) &&
    !table.logs.includes(other.status.name) &&
    other.read.table.presentName === undefined &&
    namedScopes(other.facts.scopes)[0]?.db === namedScopes(facts.scopes)[0]?.db;
  return others
    .filter(isAlike)
    .sort((a, b) => endOf(b) - endOf(a))
    .slice(0, SUSPECTS);
}

/** By key, the `op` of its first change. None if the table has had a snapshot. */
async function neverCreated({ read }: Sample, keysOf: KeysOf): Promise<Map<string, string | undefined>> {
  const ids = new Map<string, string | undefined>();
  const isCreate = (row: JsonObject): boolean => metaOf(row).string('op') === 'c';
  for await (const rows of rowsOf(read)) {
    for (const row of rows) {
      if (isSnapshotRow(row, stampOf(row, read.resyncs))) return new Map();
      const keys = isCreate(row) || ids.size === WATCHED_KEYS ? undefined : keysOf(row);
      const id = keys?.formerId ?? keys?.id;
      if (id !== undefined && !ids.has(id)) ids.set(detach(id), metaOf(row).string('op'));
    }
  }
  await eachRow(read, (row) => {
    const keys = keysOf(row);
    if (keys && (isCreate(row) || keys.formerId !== undefined)) ids.delete(keys.id);
  });
  return ids;
}
