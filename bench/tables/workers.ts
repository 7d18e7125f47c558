// The same busy tables, compacted by one function without a queue and by several workers through it.
import { fork } from 'node:child_process';
import { cpSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { FolderStore } from '../../shared/store/folder.ts';
import { ON_LOOPBACK, reply } from '../runner.ts';
import { feed, flagsFor, START } from './feed.ts';
import type { Worked } from './worker.ts';

const TABLES = 50;
const OBJECTS_PER_TABLE = 4;
const ROWS_PER_OBJECT = 5000;

export async function compareWorkers(counts: readonly number[]): Promise<void> {
  const folder = mkdtempSync(join(tmpdir(), 'lakemark-'));
  try {
    const send = feed(new FolderStore(join(folder, 'log')), flagsFor('iceberg'));
    for (let at = 0; at < TABLES * OBJECTS_PER_TABLE; at++) {
      await send(ROWS_PER_OBJECT, START + 1000 * at, `orders_${at % TABLES}`);
    }
    console.log(`\n${TABLES} tables with ${OBJECTS_PER_TABLE * ROWS_PER_OBJECT} new rows each`);
    const before = await cpuOf(folder, undefined);
    const measured: [number, number][] = [];
    for (const count of counts) measured.push([count, await cpuOf(folder, count)]);
    // Before and after, since a shared machine changes its pace.
    const alone = (before + (await cpuOf(folder, undefined))) / 2;
    console.log(`  one function without a queue: ${alone.toFixed(1)} CPU-seconds`);
    for (const [count, cpu] of measured) console.log(`  ${count} workers: ${(cpu / alone).toFixed(2)} times that`);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** Of a tick and all that it sets off, in environments that start cold. */
async function cpuOf(folder: string, count: number | undefined): Promise<number> {
  const lake = join(folder, 'lake');
  rmSync(lake, { recursive: true, force: true });
  cpSync(join(folder, 'log'), lake, { recursive: true });
  const script = fileURLToPath(new URL('worker.ts', import.meta.url));
  const execArgv = [...ON_LOOPBACK, ...process.execArgv];
  const workers = Array.from({ length: count ?? 1 }, () => fork(script, [lake, count ? 'queue' : ''], { execArgv }));
  const events: object[] = [{}];
  let [rows, cpuSeconds] = [0, 0];
  async function work(worker: (typeof workers)[number]): Promise<void> {
    for (let event = events.shift(); event; event = events.shift()) {
      worker.send(event);
      const worked = (await reply(worker)) as Worked;
      rows += worked.rows;
      cpuSeconds += worked.cpuSeconds;
      events.push(...worked.sent.map((body) => ({ Records: [{ body }] })));
      if (worked.sent.length > 0) return;
    }
  }
  try {
    await Promise.all(workers.map(reply));
    while (events.length > 0) await Promise.all(workers.map(work));
  } finally {
    for (const worker of workers) worker.disconnect();
  }
  if (rows !== TABLES * OBJECTS_PER_TABLE * ROWS_PER_OBJECT) throw new Error(`The tables have ${rows} rows`);
  return cpuSeconds;
}
