import type { JsonObject } from '../../json/object.ts';
import { firstRows, isLost, listLinesObjects, rowsIn } from '../../log/read.ts';
import { collect } from '../../model/collections.ts';
import { logPrefix } from '../../model/paths.ts';
import { metaOf } from '../../state/keys.ts';
import { CURRENT } from '../../tables/policy.ts';
import { datesInLog, type Search } from '../backlog.ts';
import type { Job } from '../job.ts';
import { readAhead } from '../read-ahead.ts';

/** A scheduled run looks for a key in this many objects. It does so each time, for as long as there is none. */
const SAMPLED_OBJECTS = 8;

export interface RowBatch {
  /** The first of the offered keys, as many as one commit takes. */
  readonly keys: readonly string[];
  /** Of those, the objects that could not be read. None of their rows is in the batch. */
  readonly unread: ReadonlyMap<string, Error>;
  readonly rows: JsonObject[];
}

export async function readRowBatch(job: Job, offered: readonly string[]): Promise<RowBatch> {
  const [keys, unread, rows] = [[] as string[], new Map<string, Error>(), [] as JsonObject[]];
  let bytes = 0;
  for await (const [key, blocks] of readAhead(job.store, offered.slice(0, job.batch.objects))) {
    const before = rows.length;
    try {
      for await (const block of blocks) {
        bytes += block.length;
        for (const row of rowsIn(job.store, key, block)) rows.push(row);
      }
    } catch (error) {
      unread.set(key, error as Error);
      rows.length = before;
    }
    keys.push(key);
    if (bytes >= CURRENT.batchBytes || job.isOutOfTime()) break;
  }
  return { keys, unread, rows };
}

/** The first rows of the newest object that names a key. They nearly always give the rules of the whole log. */
export async function newestKeyedRows(job: Job, search: Search): Promise<JsonObject[]> {
  let left = search === 'all' ? Infinity : SAMPLED_OBJECTS;
  for (const date of (await datesInLog(job)).reverse()) {
    for (const { key } of (
      await collect(listLinesObjects(job.store, `${logPrefix(job.report.table)}${date}/`))
    ).reverse()) {
      // An object that cannot be read is reported when its turn comes.
      const rows = await firstRows(job.store, key).catch((error) => (isLost(error) ? [] : Promise.reject(error)));
      if (job.flags.primaryKey || rows.some((row) => metaOf(row).has('key'))) return rows;
      if (--left === 0) return [];
    }
  }
  return [];
}
