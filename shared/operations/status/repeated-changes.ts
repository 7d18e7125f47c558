// After a reload every change is a new row, also one that the lake has had before. If old changes come again, as when
// their files are run again, they beat the export that the table was reloaded from, though that is the newer.
import type { JsonObject } from '../../json/object.ts';
import type { StateRules } from '../../state/rules.ts';
import { type Stamp, stampOf } from '../../state/stamp.ts';
import { Comparer } from '../verify/values.ts';
import { differs } from './overruled.ts';
import { keysBeside, type Reading } from './reading.ts';

/** How many keys would have another row, or none, or one at all, without the changes that were made up to this time. */
export async function undoneByRepeats(reading: Reading, rules: StateRules, until: number): Promise<number> {
  const { read: log } = reading;
  const comparer = await Comparer.of(log);
  const isOld = ({ changedAt }: Stamp): boolean => changedAt !== undefined && changedAt <= until;
  function takes(row: JsonObject): boolean {
    const stamp = stampOf(row, log.resyncs);
    if (stamp.changedAt !== undefined) comparer.add(row);
    return !isOld(stamp);
  }
  let count = 0;
  for await (const [{ state }, without] of keysBeside(reading, rules, takes)) {
    if (!isOld(state.last)) continue;
    const [now, otherwise] = [state, without?.state].map((row) => (row && !row.deleted ? row.columns() : undefined));
    if (now && otherwise ? differs(log, comparer, now, otherwise) : now !== otherwise) count++;
  }
  return count;
}
