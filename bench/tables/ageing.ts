import { randomUUID } from 'node:crypto';
import { compact } from '../../shared/compaction/compact.ts';
import type { TableFormat } from '../../shared/model/paths.ts';
import { MemoryStore } from '../../shared/store/memory.ts';
import type { ObjectStore } from '../../shared/store/store.ts';
import { feed, flagsFor, START } from './feed.ts';

const INTERVAL_MS = 5 * 60_000;
const KEYS_PER_REQUEST = 1000;

export interface Cost {
  requests: number;
  /** Read and written under `tables/`, data files aside. */
  metadataBytes: number;
}

/** What each of so many scheduled runs costs, with one new log object for each. Merges and sweeps are included. */
export async function costsByAge(format: TableFormat, runs: number): Promise<Cost[]> {
  let time = START;
  const now = (): number => time;
  const lake = new MemoryStore('s3://lake', now);
  const flags = flagsFor(format);
  const send = feed(lake, flags);
  const costs: Cost[] = [];
  for (; costs.length < runs; time += INTERVAL_MS) {
    await send(10, time);
    const cost = { requests: 0, metadataBytes: 0 };
    const { tables } = await compact({
      store: metered(lake, cost),
      flags,
      now,
      randomUuid: randomUUID,
      search: 'sample',
    });
    if (tables[0]?.rows !== 10 || tables[0].failures.length > 0) throw new Error(`Run ${costs.length + 1} failed`);
    costs.push(cost);
  }
  return costs;
}

/** Counts requests as S3 bills them. */
function metered(store: ObjectStore, cost: Cost): ObjectStore {
  function count(key: string, body?: Uint8Array): void {
    cost.requests++;
    if (key.startsWith('tables/') && !key.includes('/data/')) cost.metadataBytes += body?.length ?? 0;
  }
  return {
    uri: store.uri,
    async get(key, range) {
      const body = await store.get(key, range);
      count(key, body);
      return body;
    },
    open(key, pin) {
      count(key);
      return store.open(key, pin);
    },
    async *list(prefix, startAfter) {
      let keys = 0;
      cost.requests++;
      for await (const object of store.list(prefix, startAfter)) {
        if (++keys % KEYS_PER_REQUEST === 0) cost.requests++;
        yield object;
      }
    },
    folders(prefix) {
      cost.requests++;
      return store.folders(prefix);
    },
    putIfAbsent(key, body) {
      count(key, body);
      return store.putIfAbsent(key, body);
    },
    put(key, body) {
      count(key, body);
      return store.put(key, body);
    },
    delete(keys) {
      cost.requests += Math.ceil(keys.length / KEYS_PER_REQUEST);
      return store.delete(keys);
    },
  };
}
