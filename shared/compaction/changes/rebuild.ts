import { listLog } from '../../log/read.ts';
import { collect } from '../../model/collections.ts';
import { MAX_COLUMNS } from '../../model/columns.ts';
import type { Schema } from '../../schema/schema.ts';
import { earliest } from '../../schema/times.ts';
import type { DataFile, NewFile, TableVersion } from '../../tables/table.ts';
import { isRecent, type Job, tryCommit } from '../job.ts';
import { addReceipts } from '../receipts.ts';
import { busy, MAX_ATTEMPTS } from './append.ts';
import { type Draft, reportDraft, writeDraft } from './draft.ts';
import type { FileFinder } from './ledger.ts';

/**
 * Writes the whole log again under the current flags, and swaps it in with one commit: readers see the old table or the
 * new. After a lost race only the objects that have arrived meanwhile are added, so it ends beside a busy compactor.
 */
export async function rebuild(job: Job, opened: TableVersion): Promise<TableVersion> {
  const generation = job.randomUuid();
  const added: NewFile[] = [];
  const files: FileFinder = async (wanted) => added.filter(wanted);
  const drafts: [Draft, string[]][] = [];
  const done = new Set<string>();
  const mayAddColumn = (name: string): boolean =>
    job.flags.tableEvolveSchemaEnabled || opened.schema.fields.some((field) => field.name === name);
  // Field ids are never used twice, so room is left for all the columns that a racing compactor could add.
  let schema: Schema = { fields: [], lastId: opened.schema.lastId + 2 * MAX_COLUMNS };
  let table = opened;

  for (let attempt = 1; attempt <= MAX_ATTEMPTS; attempt++) {
    // Listed after the table was opened, so that nothing in that version is missed.
    let keys = (await collect(listLog(job.store, job.report.table)))
      .map(({ key }) => key)
      .filter((key) => !done.has(key));
    while (keys.length > 0 || schema.fields.length === 0) {
      const draft = await writeDraft(job, { schema, files, mayAddColumn }, keys);
      for (const error of draft.unread.values()) throw error;
      if (draft.file) added.push(draft.file);
      schema = draft.schema;
      drafts.push([draft, keys.slice(0, draft.length)]);
      for (const key of keys.slice(0, draft.length)) done.add(key);
      keys = keys.slice(draft.length);
    }
    const removed = await table.files();
    refuseLoss(job, removed, added);
    table =
      (await tryCommit(job, table, { kind: 'rebuild', generation, schema, added, removed }, opened.seenAt)) ??
      (await job.open());
    if (table.generation === generation) {
      await addReceipts(
        job,
        table,
        drafts.flatMap(([draft, read]) => reportDraft(job, draft, read)),
      );
      return table;
    }
    if (table.generation !== opened.generation) throw new Error('Another rebuild of this table has finished first');
    if (!isRecent(job, opened.seenAt))
      throw new Error(`The rebuild took too long to be safe. Move ${job.prefix} out of the lake instead, and compact`);
  }
  throw busy(job);
}

/** A lifecycle rule may have expired log objects whose rows now live only in the table. */
function refuseLoss({ flags, prefix }: Job, old: readonly DataFile[], rebuilt: readonly DataFile[]): void {
  const from = flags.notBefore === undefined ? -Infinity : Date.parse(flags.notBefore);
  const to = flags.notAfter === undefined ? Infinity : Date.parse(flags.notAfter);
  const rowsIn = (files: readonly DataFile[]): number => files.reduce((sum, { rows }) => sum + rows, 0);
  const startOf = (files: readonly DataFile[]): number => earliest(files.map((file) => file.from));
  const wanted = old.filter((file) => file.from > from && file.to < to);
  // The count alone would not do: rows that were still waiting for the table can make up for those that have gone.
  if (rowsIn(rebuilt) < rowsIn(wanted) || startOf(rebuilt) > startOf(wanted)) {
    throw new Error(
      `A rebuild would drop rows that the log no longer holds. To give them up, set notBefore, or move ${prefix} out of the lake`,
    );
  }
}
