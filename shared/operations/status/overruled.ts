import { includesColumn } from '../../flags/conflicts.ts';
import { detach } from '../../json/cache.ts';
import type { JsonObject } from '../../json/object.ts';
import type { Json } from '../../json/text.ts';
import { isLoaded } from '../../state/file-order.ts';
import { rowOf } from '../../state/fold.ts';
import { memberOf, metaOf, rowKeysFinder } from '../../state/keys.ts';
import type { StateRules } from '../../state/rules.ts';
import { stampOf } from '../../state/stamp.ts';
import { isTruncate } from '../../state/steps.ts';
import { eachRow, type TableLog } from '../../state/table-log.ts';
import { Comparer } from '../verify/values.ts';
import { keysBeside, type Reading } from './reading.ts';

/** So many rows are looked for among the source's earlier ones. */
const SUSPECTS = 100_000;

interface Overruled {
  /** The source's last word on them is another row, or a delete. After a reload that is to be expected. */
  readonly differing: number;
  /** So it is for these, with a reload or without, and the source has sent just such a row before. */
  readonly outdated: number;
  readonly isWhole: boolean;
}

/** Holds the loaded rows of the state to what the source's changes alone would give. */
export async function overruled(reading: Reading, rules: StateRules): Promise<Overruled> {
  const { read: log } = reading;
  const comparer = await Comparer.of(log);
  const isSent = (row: JsonObject): boolean => stampOf(row, log.resyncs).changedAt !== undefined;
  function takes(row: JsonObject): boolean {
    if (isSent(row) && !isTruncate(row)) comparer.add(row);
    return isSent(row) || isTruncate(row);
  }

  const suspects = new Map<string, Json>();
  let differing = 0;
  for await (const [{ id, state }, sent] of keysBeside(reading, rules, takes)) {
    if (state.deleted || !sent || !isLoaded(state.last)) continue;
    if (sent.state.last.effect !== 'delete' && !differs(log, comparer, sent.state.columns(), state.columns())) continue;
    if (suspects.size < SUSPECTS) suspects.set(detach(id), detach(state.columns().text));
    if (!sent.isEmptied) differing++;
  }
  const isWhole = suspects.size < SUSPECTS;
  if (suspects.size === 0) return { differing, outdated: 0, isWhole };

  const keysOf = rowKeysFinder(rules.key);
  let outdated = 0;
  await eachRow(log, (row) => {
    const [id, meta] = [keysOf(row)?.id ?? '', metaOf(row)];
    const loaded = suspects.get(id);
    const isWholeRow = meta.string('op') !== 'd' && !meta.has('partial');
    if (!loaded || !isSent(row) || !isWholeRow || differs(log, comparer, row, rowOf(loaded))) return;
    suspects.delete(id);
    outdated++;
  });
  return { differing, outdated, isWhole };
}

/** In the source's own columns that both have. */
export function differs({ table }: TableLog, comparer: Comparer, sent: JsonObject, loaded: JsonObject): boolean {
  const computed = Object.keys(table.flags.computedColumns);
  const shared = loaded.names.filter((name) => memberOf(sent, name) && !includesColumn(computed, name));
  return comparer.differing(sent, loaded, shared, { mayBeCsv: true }).length > 0;
}
