import { exists, type TableVersion } from '../../tables/table.ts';
import { type Job, tryCommit } from '../job.ts';
import { reportDraft, writeDraft } from './draft.ts';

/** Each lost race is another compactor's progress, so this many in a row means that something else is wrong. */
export const MAX_ATTEMPTS = 20;

export interface Appended {
  readonly table: TableVersion;
  /** How many of the keys were used up, from the first. */
  readonly length: number;
  /** Those of them whose rows the table now holds. */
  readonly settled: readonly string[];
}

/** Commits one batch of these log objects. After a lost race it starts over, because the winner may have had the same rows. */
export async function append(job: Job, opened: TableVersion, keys: readonly string[]): Promise<Appended> {
  let table = opened;
  for (let attempt = 1; attempt <= MAX_ATTEMPTS; attempt++) {
    const isNew = !exists(table);
    const mayAddColumn = (): boolean => isNew || job.flags.tableEvolveSchemaEnabled;
    const draft = await writeDraft(job, { schema: table.schema, files: table.files, mayAddColumn }, keys);
    const { length, schema, file } = draft;
    const isNeeded = isNew
      ? length > draft.unread.size
      : file || schema !== table.schema || table.isOutdated(job.flags);
    const generation = isNew ? job.randomUuid() : table.generation;
    const next = isNeeded
      ? await tryCommit(job, table, { kind: 'append', generation, schema, added: file ? [file] : [], removed: [] })
      : table;
    if (next) return { table: next, length, settled: reportDraft(job, draft, keys) };
    if (job.isOutOfTime()) return { table, length: 0, settled: [] };
    table = await job.open();
  }
  throw busy(job);
}

export function busy({ store, prefix }: Job): Error {
  return new Error(
    `Lost ${MAX_ATTEMPTS} races in a row to commit to ${store.uri}/${prefix}. Run fewer compactors at once`,
  );
}
