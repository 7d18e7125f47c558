// A fold in bounded memory, for whoever only looks for faults in a state and does not print it.
import { includesColumn } from '../flags/conflicts.ts';
import type { LogFacts } from './facts.ts';
import { Fold } from './fold.ts';
import { isSourceKey } from './keys.ts';
import type { StateRules } from './rules.ts';
import { eachRow, type TableLog } from './table-log.ts';
import { concerns } from './tally.ts';

const CHECKED_BYTES = 200 * 1024 * 1024;

/** Folds the keys that changed last, if the facts give cause. */
export async function checkLog(log: TableLog, facts: LogFacts, rules: StateRules): Promise<Fold | undefined> {
  if (!givesCause(log, facts, rules)) return undefined;
  const fold = new Fold(rules, { maxBytes: CHECKED_BYTES });
  await eachRow({ ...log, objects: log.objects.toReversed() }, (row) => fold.add(row));
  return fold;
}

/** Whether a fold could find anything. */
export function givesCause(log: TableLog, facts: LogFacts, rules: StateRules): boolean {
  const own = rules.key.columns.filter((column) => !isSourceKey(column));
  const mayLackKey =
    facts.hasKeylessRows || facts.loggedKeys.some((logged) => !own.every((column) => includesColumn(logged, column)));
  const hasDdl = log.ddl.some((note) => [...facts.scopes].some((scope) => concerns(note, scope)));
  const { mayRestartRowNumbers, mayLackValues, hasDeleteMarks, hasSinkTombstones } = facts;
  const mayBeMisordered = facts.clocks.mayHaveLosses || mayRestartRowNumbers || hasSinkTombstones;
  return mayBeMisordered || mayLackValues || hasDeleteMarks || mayLackKey || facts.blankDeletes.areAny || hasDdl;
}
