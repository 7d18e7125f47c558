import { compact } from '../../shared/compaction/compact.ts';
import { OPEN_TABLE } from '../../shared/compaction/job.ts';
import { parseFlags } from '../../shared/flags/parse.ts';
import { tablePrefix } from '../../shared/model/paths.ts';
import { MemoryStore } from '../../shared/store/memory.ts';
import { deployment, NOW } from '../support/lake.ts';
import { tableRows, tableUuids } from '../support/tables.ts';

export const FORMATS = ['iceberg', 'delta'];
export const VARIANT = { variantTypeEnabled: true, allowIcebergV3: true };
export const MINUTE = 60_000;
export const DAY = 1440 * MINUTE;

let uuids = 0;
const randomUuid = () => `00000000-0000-4000-8000-${String(++uuids).padStart(12, '0')}`;

/** A deployment with a clock of its own and one table format. Plain events land in the table `changes`. */
export function lakeWith(format, flags = {}, store = undefined, transform = undefined) {
  const clock = { time: NOW };
  const now = () => clock.time;
  const self = deployment({
    flags: { tableFormats: [format], ...flags },
    lake: store ?? new MemoryStore(undefined, now),
    transform,
    now,
  });
  const prefix = tablePrefix(format, 'changes');

  /** Never throws for a table's failure: look at `failures`. */
  const attempt = (options = {}) =>
    compact({ store: self.lake, flags: parseFlags(self.flags), now, randomUuid, ...options });
  const table = () => OPEN_TABLE[format]({ store: self.lake, prefix, now, randomUuid });

  return Object.assign(self, {
    clock,
    prefix,
    attempt,
    table,
    /** The report of the first table. */
    async compact(options = {}) {
      const { tables } = await attempt(options);
      for (const { failures } of tables) if (failures.length > 0) throw failures[0];
      return tables[0];
    },
    /** Sends the events at the clock's time, compacts, and lets time pass. */
    async tick(events, pause = 5 * MINUTE) {
      await self.send(events, { time: clock.time });
      const report = await self.compact({ search: 'sample' });
      clock.time += pause;
      return report;
    },
    /** The same lake, flags and time in a store of their own, at another address if one is given. */
    async copy(uri = self.lake.uri) {
      const other = lakeWith(format, self.flags, new MemoryStore(uri, () => other.clock.time));
      other.clock.time = clock.time;
      for (const key of await self.keys()) await other.lake.put(key, await self.lake.get(key));
      return other;
    },
    tableRows: (name = 'changes') => tableRows(self.lake, format, name),
    tableUuids: async (name = 'changes') => (await tableUuids(self.lake, format, name)).sort(),
    logUuids: async (name = 'changes') => [...new Set((await self.rows(name)).map((row) => row._meta.uuid))].sort(),
    types: async () => Object.fromEntries((await table()).schema.fields.map(({ name, type }) => [name, type])),
  });
}

/** The store, with `around(method, key, call)` in place of each of its requests but listings. */
export function intercepted(store, around) {
  const wrapped = ['get', 'open', 'putIfAbsent', 'put', 'delete'].map((method) => [
    method,
    (...args) => around(method, args[0], () => store[method](...args)),
  ]);
  return {
    uri: store.uri,
    list: store.list.bind(store),
    folders: store.folders.bind(store),
    ...Object.fromEntries(wrapped),
  };
}

export const isWrite = (method) => method !== 'get' && method !== 'open';
export const isCommit = (method, key) => method === 'putIfAbsent' && key.endsWith('.json');

export const ids = (from, to) => Array.from({ length: to - from + 1 }, (_, at) => ({ id: from + at }));
