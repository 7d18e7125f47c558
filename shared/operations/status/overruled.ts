import { includesColumn } from '../../flags/conflicts.ts';
import type { JsonObject } from '../../json/object.ts';
import { foldNewest } from '../../state/check.ts';
import { isLoaded } from '../../state/file-order.ts';
import type { StateRow } from '../../state/history.ts';
import { memberOf, metaOf, rowKeysFinder } from '../../state/keys.ts';
import type { StateRules } from '../../state/rules.ts';
import { stampOf } from '../../state/stamp.ts';
import { isTruncate } from '../../state/steps.ts';
import { eachRow, type TableLog } from '../../state/table-log.ts';
import { Comparer } from '../verify/values.ts';

interface Overruled {
  /** The source's last word on them is another row, or a delete. After a reload that is to be expected. */
  readonly differing: number;
  /** So it is for these, with a reload or without, and the source has sent just such a row before. */
  readonly outdated: number;
  readonly isWhole: boolean;
}

/** Holds the loaded rows of the state to what the source's changes alone would give. */
export async function overruled(log: TableLog, rules: StateRules): Promise<Overruled> {
  const keysOf = rowKeysFinder(rules.key);
  const idOfRow = (row: JsonObject): string => keysOf(row)?.id ?? '';
  const all = await foldNewest(log, rules);
  const loaded = new Map<string, StateRow>();
  for (const state of all.rows({ sorted: false }))
    if (!state.deleted && isLoaded(state.last)) loaded.set(idOfRow(state.last.row), state);
  const isSent = (row: JsonObject): boolean =>
    loaded.has(idOfRow(row)) && stampOf(row, log.resyncs).changedAt !== undefined;

  const comparer = await Comparer.of(log);
  const sent = await foldNewest(log, rules, {
    takes(row) {
      if (!isSent(row)) return isTruncate(row);
      comparer.add(row);
      return true;
    },
  });
  const computed = Object.keys(log.table.flags.computedColumns);
  function differs(id: string, ours: JsonObject): boolean {
    const theirs = loaded.get(id)?.columns();
    const shared = theirs?.names.filter((name) => memberOf(ours, name) && !includesColumn(computed, name)) ?? [];
    return comparer.differing(ours, theirs, shared, { mayBeCsv: true }).length > 0;
  }

  const suspects = new Set<string>();
  let differing = 0;
  for (const { id, lines } of sent.drain()) {
    const { state, isEmptied } = sent.settle(id, lines);
    if (!loaded.has(id) || (state.last.effect !== 'delete' && !differs(id, state.columns()))) continue;
    suspects.add(id);
    if (!isEmptied) differing++;
  }
  let outdated = 0;
  if (suspects.size > 0) {
    await eachRow(log, (row) => {
      const [id, meta] = [idOfRow(row), metaOf(row)];
      const isWhole = meta.string('op') !== 'd' && !meta.has('partial');
      if (suspects.has(id) && isSent(row) && isWhole && !differs(id, row)) outdated += Number(suspects.delete(id));
    });
  }
  return { differing, outdated, isWhole: all.isWhole && sent.isWhole };
}
