// Compacts a backlog in a process of its own, so that its CPU time and peak memory are those of compaction alone.
import { randomUUID } from 'node:crypto';
import { compact } from '../../shared/compaction/compact.ts';
import { listLog, readLines } from '../../shared/log/read.ts';
import type { TableFormat } from '../../shared/model/paths.ts';
import { FolderStore } from '../../shared/store/folder.ts';
import { flagsFor, TABLE } from './feed.ts';

export interface Measured {
  readonly rows: number;
  readonly cpuSeconds: number;
  readonly peakBytes: number;
}

const [folder = '', work] = process.argv.slice(2);
const store = new FolderStore(folder);

async function compactAll(format: TableFormat): Promise<number> {
  const { tables } = await compact({ store, flags: flagsFor(format), now: Date.now, randomUuid: randomUUID });
  for (const { failures } of tables) for (const failure of failures) throw failure;
  return tables.reduce((sum, { rows }) => sum + rows, 0);
}

/** A yardstick that is as fast or slow as the machine. */
async function parseAll(): Promise<number> {
  let rows = 0;
  for await (const { key } of listLog(store, TABLE)) {
    for await (const lines of readLines(store, key)) rows += lines.map((line) => JSON.parse(line)).length;
  }
  return rows;
}

const before = process.cpuUsage();
const rows = work === 'parse' ? await parseAll() : await compactAll(work as TableFormat);
const { user, system } = process.cpuUsage(before);
const measured: Measured = {
  rows,
  cpuSeconds: (user + system) / 1e6,
  peakBytes: 1024 * process.resourceUsage().maxRSS,
};
console.log(JSON.stringify(measured));
