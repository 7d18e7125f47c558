import { collect, groupBy, mapConcurrently } from '../model/collections.ts';
import { isLinesObject, LAKE, logKeyOfMarker, pendingPrefix, tableOfKey } from '../model/paths.ts';
import { counted } from '../model/wording.ts';
import { earliest } from '../schema/times.ts';
import type { ObjectStore, StoredObject } from '../store/store.ts';
import type { Waiting } from './backlog.ts';
import type { Job } from './job.ts';

/** The markers in `pending/`, by table. Each stands for a log object that waits for compaction. */
export async function listMarkers(store: ObjectStore, only?: readonly string[]): Promise<Map<string, StoredObject[]>> {
  const prefixes = only?.map(pendingPrefix) ?? [LAKE.pending];
  const listed = (await collect(mapConcurrently(prefixes, (prefix) => collect(store.list(prefix))))).flat();
  return groupBy(
    listed.filter(({ key }) => isLinesObject(logKeyOfMarker(key))),
    ({ key }) => tableOfKey(key),
  );
}

/** A sentence on the markers of a table without a format, if it has any. */
export function untakenMarkers(table: string, markers: ReadonlyMap<string, readonly StoredObject[]>): string[] {
  const count = markers.get(table)?.length;
  if (!count) return [];
  return [
    `${table} has ${counted(count, 'marker')} for compaction, but no tableFormats. Set it in a rule for "${table}", or delete ${pendingPrefix(table)} if no table is wanted.`,
  ];
}

/**
 * The markers of one table, as they were listed before it was opened. Only these are ever deleted, each once every
 * job's table holds its object's rows. A crash before that leaves the marker, and the next run finds the rows stored.
 */
export class Markers {
  readonly marked: Waiting;
  readonly #store: ObjectStore;
  readonly #byObject: Map<string, StoredObject[]>;
  readonly #settled: ReadonlyMap<Job, Set<string>>;

  constructor(store: ObjectStore, markers: readonly StoredObject[], jobs: readonly Job[]) {
    this.#store = store;
    this.#byObject = groupBy(markers, ({ key }) => logKeyOfMarker(key));
    this.#settled = new Map(jobs.map((job) => [job, new Set()]));
    this.marked = new Map(
      [...this.#byObject].map(([key, own]) => [key, earliest(own.map((each) => each.lastModified))]),
    );
  }

  async release(job: Job, keys: readonly string[]): Promise<void> {
    for (const key of keys) this.#settled.get(job)?.add(key);
    const done = keys.filter((key) => [...this.#settled.values()].every((settled) => settled.has(key)));
    const markers = done.flatMap((key) => this.#byObject.get(key) ?? []);
    if (markers.length > 0) await this.#store.delete(markers.map(({ key }) => key));
  }
}
