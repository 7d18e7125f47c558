// Rows leave the log first and the change tables after. A list of their ids is stored before either, so that whoever comes
// next can finish what an interrupted command began. It holds no value of any row.
import { gunzipSync, gzipSync } from 'node:zlib';
import * as z from 'zod';
import { alreadyStored } from '../../compaction/changes/ledger.ts';
import type { Job } from '../../compaction/job.ts';
import type { JsonObject } from '../../json/object.ts';
import { parseVital } from '../../log/vital.ts';
import { collect } from '../../model/collections.ts';
import { COLUMN } from '../../model/columns.ts';
import { rewritesPrefix } from '../../model/paths.ts';
import { rowId } from '../../model/position.ts';
import { earliest, type Span } from '../../schema/times.ts';
import { metaOf } from '../../state/keys.ts';
import type { ObjectStore } from '../../store/store.ts';
import type { DataFile } from '../../tables/table.ts';

const removal = z.object({
  /** The objects that hold the rows. */
  keys: z.array(z.string()),
  /** Of those, the ones that hold no other row, and are deleted. */
  deleted: z.array(z.string()),
  ids: z.array(z.string()),
  /** When the rows were published, in epoch milliseconds. */
  times: z.array(z.number()),
});

export type Removal = z.output<typeof removal>;

export function idOfRow(row: JsonObject): string {
  const meta = metaOf(row);
  return rowId(meta.string('uuid') ?? '', meta.string('position') ?? '');
}

export function publishTimeOf(row: JsonObject): number {
  return Date.parse(row.string(COLUMN.publishedAt) ?? '');
}

/** Returns its key, which has the span of its times, so that it is read only for the files that may hold its rows. */
export async function storeRemoval(store: ObjectStore, table: string, id: string, list: Removal): Promise<string> {
  const [from, to] = [earliest(list.times), -earliest(list.times.map((time) => -time))];
  const key = `${folderOf(table)}${id}_${from}_${to}.gz`;
  await store.putIfAbsent(key, gzipSync(JSON.stringify(list), { level: 1 }));
  return key;
}

export async function listRemovals(store: ObjectStore, table: string): Promise<string[]> {
  return (await collect(store.list(folderOf(table)))).map(({ key }) => key);
}

/** Undefined if another command has finished it. */
export async function readRemoval(store: ObjectStore, key: string): Promise<Removal | undefined> {
  const bytes = await store.get(key);
  return bytes && parseVital(store, key, () => removal.parse(JSON.parse(gunzipSync(bytes).toString())));
}

/** The ids in these lists that a file of a change table holds. */
export async function removedFrom(job: Job, file: DataFile, lists: readonly string[]): Promise<Set<string>> {
  const found = new Set<string>();
  for (const key of lists) {
    const { from, to } = spanOfList(key);
    const list = from <= file.to && to >= file.from ? await readRemoval(job.store, key) : undefined;
    if (!list) continue;
    const rows = {
      ids: new Set(list.ids),
      times: new Set(list.times),
      hasOwnUuids: list.ids.some((id) => id.includes(' ')),
    };
    for (const id of await alreadyStored(job, async (wanted) => [file].filter(wanted), rows)) found.add(id);
  }
  return found;
}

function spanOfList(key: string): Span {
  const [, from, to] = /_([^_]+)_([^_]+)\.gz$/.exec(key) ?? [];
  return { from: Number(from), to: Number(to) };
}

function folderOf(table: string): string {
  return `${rewritesPrefix(table)}removed/`;
}
