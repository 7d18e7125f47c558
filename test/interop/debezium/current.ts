import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { cpSync, mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { compact } from '../../../shared/compaction/compact.ts';
import { parseFlags } from '../../../shared/flags/parse.ts';
import { FolderStore } from '../../../shared/store/folder.ts';
import { COMMIT_LIMITS } from '../../../shared/tables/policy.ts';
import { limitTo, readCurrent } from '../../compaction/current/read.ts';
import { tableReaders } from '../../support/tools.ts';
import { askSpark } from '../state/spark.ts';
import { parseExactly } from './cells.ts';

/** Dead rows and several files of hashes, in a table of any size. */
const SMALL_FILES = { segmentBytes: 1_000_000, smallTableBytes: 0, keysPerFile: 256, deadShare: 0.5 };

const TIMES = `map('timestampFormat', "yyyy-MM-dd'T'HH:mm:ss.SSSSSSX", 'timestampNTZFormat', "yyyy-MM-dd'T'HH:mm:ss.SSSSSS")`;

/**
 * Keeps current tables of a copy of these logs in all three encodings. Returns, for each encoding and each of two
 * readers, every table's rows as JSON lines.
 */
export async function readCurrentTables(parent, lake, tables) {
  const copy = mkdtempSync(join(parent, 'current-'));
  cpSync(join(lake.uri, 'lakemark.json'), join(copy, 'lakemark.json'));
  for (const table of tables) {
    for (const suffix of ['', '_v3'])
      cpSync(join(lake.uri, 'log', table), join(copy, 'log', table + suffix), { recursive: true });
  }
  const store = new FolderStore(copy);
  const flags = parseFlags({
    currentTables: true,
    tableFormats: ['iceberg', 'delta'],
    tables: { '*_v3': { tableFormats: ['iceberg'], allowIcebergV3: true } },
  });
  let commits = 0;
  const restore = limitTo(SMALL_FILES);
  const onProgress = ({ kind }) => (commits += kind === 'current');
  const run = { store, flags, now: Date.now, randomUuid: randomUUID, batch: { ...COMMIT_LIMITS, objects: 3 } };
  const report = await compact({ ...run, onProgress }).finally(restore);
  expect(report.tables.flatMap(({ failures, warnings }) => [...failures, ...warnings])).toEqual([]);
  expect(commits / tables.length / 3).toBeGreaterThan(10);

  const encodings = [
    ['Iceberg 2', 'iceberg', ''],
    ['Iceberg 3', 'iceberg', '_v3'],
    ['Delta', 'delta', ''],
  ];
  const all = encodings.flatMap(([, format, suffix]) =>
    tables.map((table) => ({
      format,
      table: table + suffix,
      path: `${copy}/tables/${format}/current/${table}${suffix}`,
    })),
  );
  const dead = await Promise.all(all.map(async ({ format, table }) => (await readCurrent(store, format, table)).dead));
  const ofEncoding = (list, at) => list.slice(at * tables.length, (at + 1) * tables.length);
  for (const at of encodings.keys()) expect(Math.max(...ofEncoding(dead, at))).toBeGreaterThan(0);

  const from = ({ format, table, path }) => (format === 'delta' ? `delta.\`${path}\`` : `lake.current.\`${table}\``);
  const selects = all.map(
    (each) =>
      `SELECT to_json(struct(*), ${TIMES}) FROM (SELECT * EXCEPT (_meta, flow_published_at) FROM ${from(each)})`,
  );
  const script = [join(import.meta.dirname, 'current.py'), ...all.map(({ path }) => path)];
  const readers = {
    Spark: await askSpark(parent, '', selects, copy),
    Python: JSON.parse(execFileSync(join(tableReaders(), 'bin/python'), script, { maxBuffer: 2 ** 30 })),
  };
  return Object.entries(readers).flatMap(([reader, read]) =>
    encodings.map(([encoding], at) => [`${encoding} in ${reader}`, ofEncoding(read, at)]),
  );
}

/** For any column of a table: JSON text counts as its value, and a time as the same without trailing zeros. */
export function asStored(cell) {
  if (typeof cell !== 'string') return cell;
  if (/^\d{4}-\d\d-\d\dT/.test(cell))
    return cell.replace(/\.(\d*?)0*(Z?)$/, (_, digits, zone) => (digits ? `.${digits}${zone}` : zone));
  try {
    return asStored(parseExactly(cell));
  } catch {
    return cell;
  }
}
