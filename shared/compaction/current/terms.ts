// What a current table's entries were settled under. Under other terms they would have kept other rows, so when any of
// these changes, the table is built again.
import type { JsonObject } from '../../json/object.ts';
import { readNotes } from '../../log/notes.ts';
import { Evidence, type StateRules } from '../../state/rules.ts';
import { resyncsIn } from '../../state/table-log.ts';
import type { Job } from '../job.ts';
import type { Root } from './root.ts';

export interface Terms {
  readonly rules: StateRules;
  readonly terms: Root['terms'];
  readonly evidence: Root['evidence'];
  /** The name of one that the root was not settled under. */
  readonly changed: string | undefined;
}

export const RESYNCS = 'the list of resyncs';
const MERGED = 'the set of tables that are merged into it';

/** What the root's rows have shown, to which more can be added. After a resync none of that holds. */
export async function readEvidence(job: Job, root: Root | undefined): Promise<Evidence> {
  const resyncs = resyncsIn(await readNotes(job.store, job.related, ['resync']));
  return new Evidence(job.flags, resyncs, root?.terms[RESYNCS] === JSON.stringify(resyncs) ? root.evidence : undefined);
}

/** For a table that has had the root's rows and these. Undefined if no key is known. */
export async function readTerms(
  job: Job,
  root: Root | undefined,
  rows: Iterable<JsonObject> = [],
): Promise<Terms | undefined> {
  const evidence = await readEvidence(job, root);
  for (const row of rows) evidence.add(row);
  return termsOf(job, root, evidence);
}

export function termsOf({ flags }: Job, root: Root | undefined, evidence: Evidence): Terms | undefined {
  const rules = evidence.rules();
  if (!rules) return undefined;
  const named = {
    [RESYNCS]: rules.resyncs,
    'its key': [rules.key.columns, ...rules.key.formerNames],
    keepDeletedRows: flags.keepDeletedRows,
    partialUpdates: rules.partialUpdates,
    nullMeansUnchanged: rules.nullMeansUnchanged,
    renameColumns: Object.entries(flags.renameColumns).sort(),
    renamedFrom: flags.renamedFrom,
    [MERGED]: rules.assumedTable ?? null,
  };
  const terms = Object.fromEntries(Object.entries(named).map(([name, value]) => [name, JSON.stringify(value)]));
  // Only truncates ask which table a row is of.
  const matters = (name: string): boolean => name !== MERGED || Boolean(root?.truncates.length);
  const changed = root && Object.keys(terms).find((name) => terms[name] !== root.terms[name] && matters(name));
  return { rules, terms, evidence: evidence.stored, changed };
}
