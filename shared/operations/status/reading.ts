// What a check is given once a table's rows have passed by, and how it reads them again as a state.
import type { JsonObject } from '../../json/object.ts';
import { counted } from '../../model/wording.ts';
import type { StateRow } from '../../state/history.ts';
import type { StateRules } from '../../state/rules.ts';
import { foldUnder, type SettledKey, type Spilling } from '../../state/table-log.ts';
import type { Sample } from './tables.ts';

export interface Reading extends Sample {
  readonly spilling: Spilling;
  /** The last epoch that the lake knows to start with a reload, which a sample may not show. */
  readonly reloadEpoch: number;
}

/** Whether no reload is known to have removed an epoch's rows. */
export function mayHaveRowsOf({ facts, reloadEpoch }: Reading, epoch: number): boolean {
  return epoch >= reloadEpoch && !facts.showsReloadSince(epoch);
}

export async function* liveRows({ read, spilling }: Reading, rules: StateRules): AsyncIterable<StateRow> {
  for await (const { state } of (await foldUnder(read, rules, spilling)).settled) if (!state.deleted) yield state;
}

/** Each key, and what only some rows of the log make of it, if any of those has it. */
export async function* keysBeside(
  { read, spilling }: Reading,
  rules: StateRules,
  takes: (row: JsonObject) => boolean,
): AsyncIterable<[all: SettledKey, some: SettledKey | undefined]> {
  const some = (await foldUnder(read, rules, { ...spilling, takes })).settled[Symbol.asyncIterator]();
  let next = await some.next();
  for await (const all of (await foldUnder(read, rules, spilling)).settled) {
    const same = !next.done && next.value.id === all.id ? next.value : undefined;
    if (same) next = await some.next();
    yield [all, same];
  }
}

/** `3 rows`, or in a sample `at least 3 rows`. */
export function rowsCounted({ status }: Reading, count: number, isWhole = true): string {
  return `${isWhole && !status.sampled ? '' : 'at least '}${counted(count, 'row')}`;
}
