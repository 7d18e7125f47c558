import { randomBytes } from 'node:crypto';
import { createGzip } from 'node:zlib';
import type { ResolvedTable } from '../flags/tables.ts';
import { collect } from '../model/collections.ts';
import { LAKE, logPrefix, markerKey, objectName } from '../model/paths.ts';
import type { ObjectStore } from '../store/store.ts';
import type { Lines } from './lines.ts';

/** docs/performance.md weighs this against the other levels. */
export const GZIP_LEVEL = 4;

export interface WrittenObject {
  readonly key: string;
  /** False when these very lines were stored before. */
  readonly created: boolean;
}

/**
 * The object's name comes from the rows in it, so a taken name means that they are stored. A name made of offsets
 * would not: a retry may be cut differently.
 */
export async function writeLog(store: ObjectStore, table: ResolvedTable, rows: Lines): Promise<WrittenObject> {
  const written = await writeLines(store, logPrefix(table.name), rows, table.flags.compression === 'gzip');
  // Also when the object was there: its writer may have died before leaving a marker. The suffix is random so that a
  // compactor which is about to delete an earlier marker cannot take this one with it.
  if (table.flags.tableFormats.length > 0) {
    await store.putIfAbsent(markerKey(written.key, randomBytes(8).toString('hex')), Buffer.alloc(0));
  }
  return written;
}

export function writeQuarantine(store: ObjectStore, lines: Lines): Promise<WrittenObject> {
  return writeLines(store, LAKE.quarantine, lines, true);
}

async function writeLines(store: ObjectStore, prefix: string, lines: Lines, gzipped: boolean): Promise<WrittenObject> {
  const key = prefix + objectName(lines.firstPublishTime, lines.hash(), gzipped);
  const body = await lines.drain(gzipped ? compress : (runs) => Buffer.concat(runs));
  return { key, created: await store.putIfAbsent(key, body) };
}

async function compress(runs: readonly Buffer[]): Promise<Buffer> {
  const gzip = createGzip({ level: GZIP_LEVEL, chunkSize: 64 * 1024 });
  for (const run of runs) gzip.write(run);
  return Buffer.concat(await collect<Buffer>(gzip.end()));
}
