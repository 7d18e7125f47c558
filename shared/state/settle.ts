// The definition of current state, last part: one key's steps in their final order. It needs nothing of any other key,
// so `state` can take keys one at a time, and a current table can keep for each key the few rows that still count.
import type { JsonObject } from '../json/object.ts';
import { POSITION_CLASS } from '../model/position.ts';
import { KeyHistory, type StateRow, type Step } from './history.ts';
import {
  classOfRank,
  eraOf,
  higher,
  lacksOrder,
  mayTie,
  type Stamp,
  tieOf,
  tieSettler,
  withoutTwins,
} from './stamp.ts';
import type { Truncates } from './truncates.ts';

export interface Settled {
  readonly state: StateRow;
  /** The rows of the log that give this key's state, now and after any further rows or truncates. */
  readonly kept: () => JsonObject[];
  /** A truncate is above all of them. */
  readonly isEmptied: boolean;
}

export function settle(all: readonly Step[], truncates: Truncates): Settled {
  const emptying = [...new Set(all.flatMap(({ scope }) => truncates.of(scope)))];
  const mayMix = all.length + emptying.length > 1 && [...all, ...emptying].some(({ rank }) => lacksOrder(rank));
  const single = mayMix ? withoutTwins(all) : all;
  const settled = mayMix ? tieSettler([...single, ...emptying]) : <T>(stamp: T): T => stamp;
  const steps = single.map(settled);
  const truncatesOf = ({ scope }: Pick<KeyHistory, 'scope'>): Stamp[] =>
    scope ? truncates.of(scope).map(settled) : [];

  const unplaced = steps.filter(isUnplaced);
  const history = new KeyHistory(unplaced.length > 0 ? steps.filter((step) => !isUnplaced(step)) : steps);
  const { unbeaten, steps: placed } = history;
  for (const step of unplaced) history.add(anchored(step, [...placed, ...truncatesOf(step)]));
  const state = history.settle(truncatesOf(history).reduce<Stamp | undefined>(higher, undefined));
  const { last } = state;
  return {
    state,
    // A change that comes late may be a new anchor for a row without a position, so those are kept as if by themselves.
    kept: () => (all.length === 1 ? [last.row] : withTied([...unbeaten, ...new KeyHistory(unplaced).unbeaten], all)),
    isEmptied:
      state.deleted && truncatesOf(last).some(({ rank }) => rank > last.rank && tieOf(rank) !== tieOf(last.rank)),
  };
}

function isUnplaced({ rank, changedAt }: Stamp): boolean {
  return changedAt !== undefined && classOfRank(rank) === POSITION_CLASS.unpositioned;
}

/** A row without a position follows the last change to its key that has one and is no later by the source's clock. */
function anchored(step: Step, others: readonly Stamp[]): Step {
  const anchor = others
    .filter(
      ({ rank, changedAt }) =>
        classOfRank(rank) === POSITION_CLASS.streamed && (changedAt ?? Infinity) <= (step.changedAt ?? 0),
    )
    .reduce<Stamp | undefined>(higher, undefined);
  return anchor && eraOf(anchor.rank) === eraOf(step.rank) ? { ...step, rank: `${anchor.rank} ${step.rank}` } : step;
}

/** With the rows that tie with these, each once: a row of release 1 may yet come and change their order. */
function withTied(unbeaten: readonly Step[], all: readonly Step[]): JsonObject[] {
  const rows = new Set(unbeaten.map(({ row }) => row));
  const ties = new Set(unbeaten.flatMap(({ rank }) => (mayTie(rank) ? tieOf(rank) : [])));
  const kept = new Map<string, JsonObject>();
  for (const { rank, row } of all) {
    if (!kept.has(rank) && (rows.has(row) || (mayTie(rank) && ties.has(tieOf(rank))))) kept.set(rank, row);
  }
  return [...kept.values()];
}
