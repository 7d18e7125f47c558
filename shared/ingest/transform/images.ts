// What an event tells of its row, before and after the change. Many tell only a part, and a step that took a missing
// value for a null would put a row in the wrong place.
import { includesColumn } from '../../flags/conflicts.ts';
import type { TableFlags } from '../../flags/schema.ts';
import { JsonObject } from '../../json/object.ts';
import type { Change } from '../../model/change.ts';
import { memberOf } from '../../state/keys.ts';

export interface Image {
  readonly columns: JsonObject;
  /** Whether the row may have a value in a column that is absent here. Undefined for a whole row. */
  readonly mayHave?: ((column: string) => boolean) | undefined;
}

const anyColumn = (): boolean => true;

/** What a source writes where it has logged no value. */
const BLANK = /^(?:null|false|0(?:\.0+)?|""|\[\]|\{\})$/;

/** Whether a null in an update leaves this column as it was. */
export function outlastsNull({ nullMeansUnchanged = [] }: TableFlags, column: string): boolean {
  return nullMeansUnchanged.includes('*') || includesColumn(nullMeansUnchanged, column);
}

/** The row that a create or an update leaves. */
export function laterImage({ op, columns, partial }: Change, flags: TableFlags): Image {
  if (op !== 'u' || !flags.nullMeansUnchanged?.length) return { columns, mayHave: partial ? anyColumn : undefined };
  const lasts = (column: string): boolean => outlastsNull(flags, column);
  const sent = columns.filter((name, value) => value !== 'null' || !lasts(name));
  const isWhole = !partial && flags.nullMeansUnchanged.every((column) => memberOf(sent, column) !== undefined);
  return { columns: sent, mayHave: isWhole ? undefined : partial ? anyColumn : lasts };
}

/** The row that a change replaces or removes. Its key, at least, is known. */
export function earlierImage(change: Change, key: readonly string[], later: Image): Image {
  const { op, columns, before, messageKey } = change;
  if (op === 'u' && before && change.beforeIsDiff) return { ...later, columns: later.columns.merge(before) };
  const isKey = (name: string): boolean => includesColumn(key, name) || messageKey?.has(name) === true;
  const image = (op === 'd' ? columns : before) ?? JsonObject.EMPTY;
  const ofKey = (messageKey ?? JsonObject.EMPTY).merge(columns.filter(isKey));
  return { columns: ofKey.merge(logged(image, isKey, change)), mayHave: anyColumn };
}

/**
 * An image that is mostly blank may be a replica identity, filled up. Its blanks then say nothing, and in a delete from
 * PostgreSQL nor do its other values, which may be the columns' defaults. Other databases log the key or the whole row.
 */
function logged(
  image: JsonObject,
  isKey: (name: string) => boolean,
  { filler, source, beforeIsDiff }: Change,
): JsonObject {
  const others = image.filter((name) => !isKey(name));
  const real = others.filter((name, value) => !BLANK.test(value) && !filler?.includes(name));
  const logsAllOrNone = beforeIsDiff || (source.string('connector') ?? 'postgresql') !== 'postgresql';
  if (logsAllOrNone ? others.values.some((value) => value !== 'null') : 2 * real.size > others.size) return image;
  return image.filter((name, value) => (isKey(name) ? value !== 'null' : !filler && real.has(name)));
}
