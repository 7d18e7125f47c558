// One run of compaction on the current table alone, in a process of its own.
import { randomUUID } from 'node:crypto';
import { keepCurrent } from '../../shared/compaction/current/keep.ts';
import { jobOf } from '../../shared/compaction/job.ts';
import { Markers } from '../../shared/compaction/markers.ts';
import { Task } from '../../shared/compaction/task.ts';
import { resolveLakeTable } from '../../shared/log/tables.ts';
import type { TableFormat } from '../../shared/model/paths.ts';
import { FolderStore } from '../../shared/store/folder.ts';
import type { ByteRange } from '../../shared/store/store.ts';
import { type Encoding, flagsFor, TABLE } from './workload.ts';

export interface Cost {
  readonly rows: number;
  readonly cpuSeconds: number;
  readonly requests: number;
  readonly bytesWritten: number;
  readonly peakBytes: number;
}

/** A listing counts once, as it would on S3 for up to a thousand keys. */
class CountingStore extends FolderStore {
  requests = 0;
  bytesWritten = 0;

  override get(key: string, range?: ByteRange) {
    this.requests++;
    return super.get(key, range);
  }

  override open(key: string) {
    this.requests++;
    return super.open(key);
  }

  override list(prefix: string, startAfter?: string) {
    this.requests++;
    return super.list(prefix, startAfter);
  }

  override put(key: string, body: Uint8Array) {
    this.#wrote(body);
    return super.put(key, body);
  }

  override putIfAbsent(key: string, body: Uint8Array) {
    this.#wrote(body);
    return super.putIfAbsent(key, body);
  }

  #wrote({ length }: Uint8Array): void {
    this.requests++;
    this.bytesWritten += length;
  }
}

const [folder = '', encoding] = process.argv.slice(2);
const [store, flags] = [new CountingStore(folder), flagsFor(encoding as Encoding)];
const run = { store, flags, now: Date.now, randomUuid: randomUUID };
const job = jobOf(run, await resolveLakeTable(store, flags, TABLE), flags.tableFormats[0] as TableFormat, 'current');

const before = process.cpuUsage();
for await (const _ of keepCurrent(new Task(run, job, new Markers(store, [], [job]), Date.now())));
const { user, system } = process.cpuUsage(before);
for (const failure of job.report.failures) throw failure;
const { requests, bytesWritten } = store;
const cost: Cost = {
  rows: job.report.rows,
  cpuSeconds: (user + system) / 1e6,
  requests,
  bytesWritten,
  peakBytes: 1024 * process.resourceUsage().maxRSS,
};
console.log(JSON.stringify(cost));
