// A lake in memory with Debezium's changes to the table t, and what `status` says of it.
import { expect } from 'vitest';
import { parseFlags } from '../../shared/flags/parse.ts';
import { applySettings } from '../../shared/flags/settings.ts';
import { ingest } from '../../shared/index.ts';
import { collect } from '../../shared/model/collections.ts';
import { formatPublishedAt } from '../../shared/model/uuid.ts';
import { dismiss as dismissAll } from '../../shared/operations/dismiss.ts';
import { resyncSince, writeTruncate } from '../../shared/operations/resync.ts';
import { lakeStatus } from '../../shared/operations/status/lake.ts';
import { foldLog, openLog } from '../../shared/state/table-log.ts';
import { MemoryStore } from '../../shared/store/memory.ts';
import { CHANGED } from '../support/events.ts';
import { deployment, NOW } from '../support/lake.ts';

export const change = (op, lsn, row, source = {}) => ({
  op,
  before: op === 'd' ? row : null,
  after: op === 'd' ? null : row,
  source: { connector: 'postgresql', table: 't', lsn, ts_ms: CHANGED + (lsn ?? 0), ...source },
});

export async function lakeWith(events, flags = {}) {
  const lakemark = deployment({ flags: { primaryKey: ['id'], ...flags } });
  await lakemark.send(events);
  const warnings = async ({ exact = false, ofWriters = true } = {}) =>
    (
      await lakeStatus(lakemark.lake, parseFlags(lakemark.flags), {
        exact,
        ofWriters,
        scratch: new MemoryStore(),
        runBytes: 1,
      })
    ).warnings;
  const set = (...settings) => {
    lakemark.flags = applySettings(lakemark.flags, settings);
  };
  async function reload(epoch = 1) {
    set(`epoch=${epoch}`);
    await writeTruncate(lakemark.lake, (await openLog(lakemark.lake, parseFlags(lakemark.flags), 't')).table, NOW);
  }
  /** Types the `resync --since` that a warning quotes. */
  async function follow(warning) {
    const [, time, options] = /"lakemark resync t --since ([^ "]+)([^"]*)"/.exec(warning);
    const clock = options.includes('--source-clock') ? 'source' : 'publish';
    const resync = { kind: 'resync', since: formatPublishedAt(Date.parse(time)), clock };
    await resyncSince(
      await openLog(lakemark.lake, parseFlags(lakemark.flags), 't'),
      resync,
      options.includes('--reload'),
    );
  }
  /** Types the `dismiss` of the one warning that there is, which must match. */
  async function dismiss(pattern) {
    const found = await warnings();
    expect(found).toEqual(only(pattern));
    const ids = /"lakemark dismiss ([^"]+)"/.exec(found[0])[1].split(' ');
    await dismissAll(lakemark.lake, parseFlags(lakemark.flags), ids, { ofWriters: true, scratch: new MemoryStore() });
    expect(await warnings()).toEqual([]);
  }
  async function state() {
    const log = await openLog(lakemark.lake, parseFlags(lakemark.flags), 't');
    const rows = await collect((await foldLog(log, { scratch: new MemoryStore() })).settled);
    return rows.flatMap(({ state: { deleted, columns } }) => (deleted ? [] : JSON.parse(columns().text)));
  }
  return { lakemark, warnings, set, reload, follow, dismiss, state };
}

export const only = (pattern) => [expect.stringMatching(pattern)];
export const [ANN, BO] = [
  { id: 1, shop: 7, name: 'Ann' },
  { id: 2, shop: 7, name: 'Bo' },
];

export const AGAIN = { ...ANN, name: 'Anne' };

export const inU = (op, lsn, row) => change(op, lsn, row, { table: 'u' });

export const HOUR = 3_600_000;

export function backfill({ lake, flags }, rows, { publishTime = NOW, ...more } = {}) {
  return ingest(`id,shop,name\n${rows}\n`, { name: 't.csv', lake, publishTime, flags: { ...flags, ...more } });
}

export const ago = (hours) => ({ ts_ms: CHANGED - hours * HOUR });
export const CY = { id: 3, shop: 7, name: 'Cy' };

export const inMysql = (op, pos, row) =>
  change(op, pos, row, { connector: 'mysql', file: 'b.1', pos, lsn: undefined, server_id: 1 });
export const ddl = (pos, statement) => ({ source: inMysql('c', pos, {}).source, ddl: `ALTER TABLE t ${statement}` });
