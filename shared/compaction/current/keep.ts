import { counted } from '../../model/wording.ts';
import { staleColumns } from '../../schema/advice.ts';
import { exists, type TableVersion } from '../../tables/table.ts';
import { busy, MAX_ATTEMPTS, type TableReport } from '../job.ts';
import type { Task } from '../task.ts';
import { readRoot } from './root.ts';
import type { Terms } from './terms.ts';
import { firstTerms, startAgain, upsert } from './upsert.ts';

export const NO_KEY_WARNING = 'no key is known, so there is no current table. Set primaryKey';

/** Brings a current table up to date. It yields between commits. */
export async function* keepCurrent(task: Task): AsyncGenerator<void> {
  const { run, job } = task;
  // It waits for the types that the change tables' rebuild will choose.
  if (run.rebuild) yield;
  let table = await job.open();
  if (job.presentName && !exists(table)) return task.release([...task.waiting.keys()]);
  let isAsked = run.rebuild === true && exists(table);
  for (let attempt = 1; attempt <= MAX_ATTEMPTS; attempt++) {
    const root = isAsked ? undefined : await readRoot(job, table);
    const terms = await firstTerms(job, root, run.search ?? 'all');
    if (!terms) {
      job.report.warnings.push(
        exists(table) ? 'no key is known any more, so the table stands still. Set primaryKey' : NO_KEY_WARNING,
      );
      return task.release([...task.waiting.keys()]);
    }
    const { generation } = table;
    if (isAsked || terms.changed) {
      table = await startAgain(job, table, terms, isAsked ? undefined : `${terms.changed} has changed`);
      isAsked &&= table.generation === generation;
      continue;
    }
    const other = yield* catchUp(task, table, terms, root?.isRebuilding === true);
    if (!other) return;
    table = other;
  }
  throw busy(job);
}

/** Returns the table if it has got another generation meanwhile. */
async function* catchUp(
  task: Task,
  opened: TableVersion,
  terms: Terms,
  isRebuilding: boolean,
): AsyncGenerator<void, TableVersion | undefined> {
  const { job } = task;
  let table = opened;
  let keys = await task.findBacklog(table, isRebuilding ? 'all' : undefined);
  let isWhole = isRebuilding && !job.isOutOfTime();
  for (;;) {
    const before = table;
    const done = yield* upsert(job, before, { keys, isWhole }, terms);
    table = done.table;
    if (table.generation !== before.generation && done.length === 0) return table;
    keys = keys.slice(done.length);
    isWhole &&= done.settled.length === done.length;
    await task.settle(table, done.settled, keys.length);
    await task.publish(before, table);
    if (keys.length === 0 && !done.leavesUpkeep) {
      const stale = done.root ? staleColumns(done.root.schema, (await job.readAgreement()).typing) : [];
      job.report.warnings.push(...stale);
      return undefined;
    }
    yield;
  }
}

/** What a run has found that may leave a current table unlike its source. */
export function doubtsIn({ losses, keyless }: TableReport): string[] {
  const faults = [
    losses > 0 && `the last change to ${counted(losses, 'row')} lost to a clearly older one`,
    keyless > 0 && `${counted(keyless, 'change')} without the key could not be applied`,
  ];
  return faults.flatMap((fault) => (fault ? `${fault}. "lakemark status --exact" names the cure` : []));
}
