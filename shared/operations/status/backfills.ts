// A file does not say when its rows were exported, yet they may outrank what the source has sent: its snapshot, if they
// are loaded without `asSnapshot`, and all that came before a resync.
import { includesColumn } from '../../flags/conflicts.ts';
import type { JsonObject } from '../../json/object.ts';
import { POSITION_CLASS } from '../../model/position.ts';
import { commandLine, counted } from '../../model/wording.ts';
import { foldNewest } from '../../state/check.ts';
import type { LogFacts } from '../../state/facts.ts';
import { isLoaded } from '../../state/file-order.ts';
import type { StateRow } from '../../state/history.ts';
import { memberOf, rowKeysFinder } from '../../state/keys.ts';
import { isClearlyAfter } from '../../state/losses.ts';
import type { StateRules } from '../../state/rules.ts';
import { classOfRank, eraOf, type Rank, type Stamp, stampOf } from '../../state/stamp.ts';
import { isTruncate } from '../../state/steps.ts';
import type { TableLog } from '../../state/table-log.ts';
import { Comparer } from '../verify/values.ts';

/** What the rows of one class have in common within an era. */
interface Group {
  /** Of any of them. */
  readonly rank: Rank;
  /** Epoch milliseconds: when the last file was stored, or the last change was made. */
  latest: number;
}

export class Backfills {
  readonly #log: TableLog;
  readonly #loaded = new Map<string, Group>();
  readonly #sent = new Map<string, Group>();

  constructor(log: TableLog) {
    this.#log = log;
  }

  add(row: JsonObject): void {
    if (isTruncate(row)) return;
    const stamp = stampOf(row, this.#log.resyncs);
    if (isLoaded(stamp)) note(this.#loaded, stamp, stamp.publishedAt);
    // A source's clock may be ahead, but no change is made after it was published.
    else if (stamp.changedAt !== undefined) note(this.#sent, stamp, Math.min(stamp.changedAt, stamp.publishedAt));
  }

  async warnings(read: TableLog, facts: LogFacts, isSample: boolean): Promise<string[]> {
    const { name } = read.table;
    const rules = facts.rules();
    const counts = ({ rank }: Group): boolean => rank > facts.lastReload;
    const [loaded, sent] = [[...this.#loaded.values()].filter(counts), [...this.#sent.values()]];
    if (!rules || loaded.length === 0) return [];
    const cure = `Run ${commandLine('resync', name, '--reload')}, and load an export that is taken after that.`;

    const stored = Math.max(...loaded.map(({ latest }) => latest));
    const changed = Math.max(...sent.filter((each) => !counts(each)).map(({ latest }) => latest));
    const isSentAgain = sent.some((each) => counts(each) && classOfRank(each.rank) === POSITION_CLASS.snapshot);
    if (isClearlyAfter(changed, stored) && !isSentAgain) {
      const [from, to] = [stored, changed].map((time) => new Date(time).toISOString());
      return [`${name} was reloaded from a file of ${from}, so it lacks the changes from then to ${to}. ${cure}`];
    }

    const outranked = sent.filter((each) => counts(each) && loaded.some(({ rank }) => rank > each.rank));
    if (outranked.length === 0) return [];
    const { count, isWhole } = await overruled(read, rules);
    if (count > 0) {
      const rows = `${isWhole && !isSample ? '' : 'at least '}${counted(count, 'row')}`;
      return [
        `In ${name}, a backfill overrules what the source last sent for ${rows}. That is right only if the file is the newer. If it may not be: ${cure}`,
      ];
    }
    // Between two eras there may be a reload that the sample lacks.
    const mayOverrule = outranked.some((each) => loaded.some(({ rank }) => eraOf(rank) === eraOf(each.rank)));
    return isSample && mayOverrule
      ? [
          `In ${name}, a backfill without asSnapshot may overrule the snapshot. "lakemark status --exact" compares them.`,
        ]
      : [];
  }
}

function note(groups: Map<string, Group>, { rank }: Stamp, time: number): void {
  const id = `${eraOf(rank)} ${classOfRank(rank)}`;
  const group = groups.get(id) ?? { rank, latest: time };
  group.latest = Math.max(group.latest, time);
  groups.set(id, group);
}

/** Counts the loaded rows of the state that would be other rows, or none, by the source's changes alone. */
async function overruled(log: TableLog, rules: StateRules): Promise<{ count: number; isWhole: boolean }> {
  const keysOf = rowKeysFinder(rules.key);
  const idOf = (row: JsonObject): string => keysOf(row)?.id ?? '';
  const all = await foldNewest(log, rules);
  const loaded = new Map<string, StateRow>();
  for (const state of all.rows({ sorted: false }))
    if (!state.deleted && isLoaded(state.last)) loaded.set(idOf(state.last.row), state);

  const comparer = await Comparer.of(log);
  const sent = await foldNewest(log, rules, {
    takes(row) {
      if (isTruncate(row)) return true;
      if (!loaded.has(idOf(row)) || stampOf(row, log.resyncs).changedAt === undefined) return false;
      comparer.add(row);
      return true;
    },
  });
  const computed = Object.keys(log.table.flags.computedColumns);
  let count = 0;
  for (const { id, lines } of sent.drain()) {
    const { state, isEmptied } = sent.settle(id, lines);
    const [ours, theirs] = [state.columns(), loaded.get(id)?.columns()];
    if (isEmptied || !theirs) continue;
    const shared = theirs.names.filter((name) => memberOf(ours, name) && !includesColumn(computed, name));
    if (state.deleted || comparer.differing(ours, theirs, shared, { mayBeCsv: true }).length > 0) count++;
  }
  return { count, isWhole: all.isWhole && sent.isWhole };
}
