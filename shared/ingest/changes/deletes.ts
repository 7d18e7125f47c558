import type { JsonObject } from '../../json/object.ts';
import type { Change } from '../../model/change.ts';

/** Whether a delete says anything about the removed row beside its key. */
export function carriesValues({ columns, filler }: Change, key: JsonObject): boolean {
  const standIns = filler?.length ? new Set(filler) : undefined;
  return columns.names.some((name, at) => columns.values[at] !== 'null' && !key.has(name) && !standIns?.has(name));
}

/** A delete that holds only filler beside its message key, as that key. A `primaryKey` of other columns would else name the row 0. */
export function withoutFiller(change: Change): Change {
  const { op, messageKey } = change;
  return op === 'd' && messageKey && !carriesValues(change, messageKey) ? { ...change, columns: messageKey } : change;
}
