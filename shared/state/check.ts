// A fold in bounded memory, for whoever only looks for faults in a state and does not print it.
import { includesColumn } from '../flags/conflicts.ts';
import type { JsonObject } from '../json/object.ts';
import type { LogFacts } from './facts.ts';
import { Fold } from './fold.ts';
import { isSourceKey } from './keys.ts';
import type { StateRules } from './rules.ts';
import { eachRow, type TableLog } from './table-log.ts';
import { concerns } from './tally.ts';

const CHECKED_BYTES = 200 * 1024 * 1024;

/** It reads the log again only if the facts give cause. */
export async function checkLog(
  log: TableLog,
  facts: LogFacts,
  rules: StateRules | undefined,
  maxBytes = CHECKED_BYTES,
): Promise<Fold | undefined> {
  if (!rules) return undefined;
  const own = rules.key.columns.filter((column) => !isSourceKey(column));
  const mayLackKey =
    facts.hasKeylessRows || facts.loggedKeys.some((logged) => !own.every((column) => includesColumn(logged, column)));
  const hasDdl = log.ddl.some((note) => [...facts.scopes].some((scope) => concerns(note, scope)));
  const { mayRestartRowNumbers, mayLackValues, hasDeleteMarks, hasSinkTombstones } = facts;
  const mayBeMisordered = facts.clocks.mayHaveLosses || mayRestartRowNumbers || hasSinkTombstones;
  if (!(mayBeMisordered || mayLackValues || hasDeleteMarks || mayLackKey || hasDdl)) return undefined;
  return foldNewest(log, rules, { maxBytes });
}

interface FoldLimits {
  readonly maxBytes?: number;
  readonly takes?: (row: JsonObject) => boolean;
}

/** Newest first, so that the keys which are checked are those that changed last. */
export async function foldNewest(
  log: TableLog,
  rules: StateRules,
  { maxBytes = CHECKED_BYTES, takes }: FoldLimits = {},
): Promise<Fold> {
  const fold = new Fold(rules, { maxBytes });
  await eachRow({ ...log, objects: log.objects.toReversed() }, (row) => {
    if (takes?.(row) ?? true) fold.add(row);
  });
  return fold;
}
