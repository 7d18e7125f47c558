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

const RESYNCS = 'the list of resyncs';
const MERGED = 'the set of tables that are merged into it';

/** For a table that has had the root's rows and is to have these. Undefined if no key is known. */
export async function readTerms(
  job: Job,
  root: Root | undefined,
  rows: Iterable<JsonObject>,
): Promise<Terms | undefined> {
  const resyncs = resyncsIn(await readNotes(job.store, job.report.table, ['resync']));
  const stored = root?.terms[RESYNCS] === JSON.stringify(resyncs) ? root.evidence : undefined;
  const evidence = new Evidence(job.flags, resyncs, stored);
  for (const row of rows) evidence.add(row);
  const rules = evidence.rules();
  if (!rules) return undefined;

  const named = {
    [RESYNCS]: resyncs,
    'its key': [rules.key.columns, ...rules.key.formerNames],
    keepDeletedRows: job.flags.keepDeletedRows,
    partialUpdates: rules.partialUpdates,
    nullMeansUnchanged: rules.nullMeansUnchanged,
    [MERGED]: rules.assumedTable ?? null,
  };
  const terms = Object.fromEntries(Object.entries(named).map(([name, value]) => [name, JSON.stringify(value)]));
  // Only truncates ask which table a row is of.
  const matters = (name: string): boolean => name !== MERGED || Boolean(root?.truncates.length);
  const changed = root && Object.keys(terms).find((name) => terms[name] !== root.terms[name] && matters(name));
  return { rules, terms, evidence: evidence.stored, changed };
}
