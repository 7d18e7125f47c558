import type { JsonObject } from '../../json/object.ts';
import type { Json } from '../../json/text.ts';
import { isLost, linesIn, readRows, rowIn } from '../../log/read.ts';
import { rowRenamer } from '../../log/renames.ts';
import { collect } from '../../model/collections.ts';
import { metaOf } from '../../state/keys.ts';
import type { StateRules } from '../../state/rules.ts';
import type { Rank } from '../../state/stamp.ts';
import { isTruncate, StepReader, standsAlone } from '../../state/steps.ts';
import type { Truncate } from '../../state/truncates.ts';
import { CURRENT } from '../../tables/policy.ts';
import { datesInLog, type Search } from '../backlog.ts';
import type { Job } from '../job.ts';
import { readAhead } from '../read-ahead.ts';
import { objectsOfDate } from '../receipts.ts';
import type { Root } from './root.ts';
import { readEvidence, type Terms, termsOf } from './terms.ts';

/** A scheduled run looks for a key in this many objects. It does so each time, for as long as there is none. */
const SAMPLED_OBJECTS = 8;

/** Rows of the log, sorted by what they do. They are kept as text, which the garbage collector need not look into. */
export class Changes {
  /** By key. A line that is not in a list is the key's only one, and `standsAlone`. */
  readonly byKey = new Map<string, Json | Json[]>();
  readonly truncates: Truncate[] = [];
  keyless = 0;
  lastKeyless: Rank = '';
  readonly #reader: StepReader;

  constructor(rules: StateRules) {
    this.#reader = new StepReader(rules);
  }

  add(row: JsonObject): void {
    if (isTruncate(row)) {
      this.truncates.push(this.#reader.placeOf(row));
      return;
    }
    const ids = this.#reader.idsOf(row);
    if (ids.length === 0) {
      const { rank } = this.#reader.placeOf(row);
      this.keyless++;
      if (rank > this.lastKeyless) this.lastKeyless = rank;
    }
    for (const id of ids) {
      const known = this.byKey.get(id);
      if (Array.isArray(known)) known.push(row.text);
      else this.byKey.set(id, known ? [known, row.text] : standsAlone(row) ? row.text : [row.text]);
    }
  }
}

export interface RowBatch {
  /** The first of the offered keys, as many as one commit takes. */
  readonly keys: readonly string[];
  /** Of those, the objects that could not be read. None of their rows is in the batch. */
  readonly unread: ReadonlyMap<string, Error>;
  /** With these rows. If one has `changed`, the changes were sorted by rules that no longer hold. */
  readonly terms: Terms;
  readonly changes: Changes;
}

/** Undefined if no key is known, which a resync can bring about. */
export async function readRowBatch(job: Job, root: Root, offered: readonly string[]): Promise<RowBatch | undefined> {
  const unread = new Map<string, Error>();
  for (;;) {
    const evidence = await readEvidence(job, root);
    const rules = evidence.rules();
    if (!rules) return undefined;
    const changes = new Changes(rules);
    const keys = await tryReading(job, offered.slice(0, job.batch.objects), unread, (row) => {
      evidence.add(row);
      changes.add(row);
    });
    if (!keys) continue;
    return {
      keys,
      unread: new Map([...unread].filter(([key]) => keys.includes(key))),
      terms: termsOf(job, root, evidence) as Terms,
      changes,
    };
  }
}

/** Returns the keys that it has used up. It gives up if an object fails part-way, since its first rows may be damaged too. */
async function tryReading(
  job: Job,
  keys: readonly string[],
  unread: Map<string, Error>,
  take: (row: JsonObject) => void,
): Promise<readonly string[] | undefined> {
  let bytes = 0;
  for await (const [key, blocks] of readAhead(
    job,
    keys.filter((each) => !unread.has(each)),
  )) {
    const before = bytes;
    try {
      for await (const block of blocks) {
        bytes += block.length;
        for (const line of linesIn(block)) take(rowIn(job.store, key, line));
      }
    } catch (error) {
      unread.set(key, error as Error);
      if (bytes > before) return undefined;
    }
    if (bytes >= CURRENT.batchBytes || job.isOutOfTime()) return keys.slice(0, keys.indexOf(key) + 1);
  }
  return keys;
}

/** A row of the newest object that names a key, unless `primaryKey` does. It nearly always has the whole log's. */
export async function newestKeyedRows(job: Job, search: Search): Promise<JsonObject[]> {
  if (job.flags.primaryKey) return [];
  let left = search === 'all' ? Infinity : SAMPLED_OBJECTS;
  for (const date of (await datesInLog(job)).reverse()) {
    for (const { key } of (await collect(objectsOfDate(job, date))).reverse()) {
      // An object that cannot be read is reported when its turn comes.
      const row = await keyedRowIn(job, key).catch((error) => (isLost(error) ? undefined : Promise.reject(error)));
      if (row) return [row];
      if (--left === 0) return [];
    }
  }
  return [];
}

async function keyedRowIn({ store, flags }: Job, key: string): Promise<JsonObject | undefined> {
  for await (const rows of readRows(store, key)) {
    const row = rows.find((each) => metaOf(each).has('key'));
    if (row) return rowRenamer(flags)?.(row) ?? row;
  }
  return undefined;
}
