import type { JsonObject } from '../json/object.ts';
import type { Repair } from '../json/repairs.ts';
import type { Declaration } from './types.ts';

export type Op = 'c' | 'u' | 'd';

/** One change to one row, in terms that no longer depend on who produced it. */
export interface Change {
  readonly op: Op;
  /** The new values; for a delete, whatever it says of the removed row. */
  readonly columns: JsonObject;
  /** The earlier image of an updated row. It may hold only some columns. */
  readonly before?: JsonObject | undefined;
  /** `before` holds every column that changed, and no other. */
  readonly beforeIsDiff?: boolean | undefined;
  /**
   * The producer's own source fields, with `ts_ms`, `db`, `schema`, `table` or `collection`, and `tag` where known.
   * The table's name and the time of the change are read from these. `snapshot` is filled in later.
   */
  readonly source: JsonObject;
  readonly snapshot: boolean;
  /** The place in the source's log, from `sourcePosition`. Absent when the event has none. */
  readonly position?: string | undefined;
  /** The producer's own order, from `sourcePosition`, among changes that share a position or a time. */
  readonly order?: string | undefined;
  /** The row's number at its position, from `sourcePosition`. It may start again, so `order` decides before it. */
  readonly row?: string | undefined;
  /** The producer should have sent a position, but it could not be read. */
  readonly positionUnreadable?: boolean | undefined;
  /** With no position: the source's time in epoch microseconds, if that orders better than `source.ts_ms`. */
  readonly micros?: number | undefined;
  /** No producer's envelope came with it. */
  readonly plain?: boolean | undefined;
  /** It is a line of CSV, where null is only what `csvNull` says. */
  readonly lacksNull?: boolean | undefined;
  /** A create that may replace a row, as any plain row may. */
  readonly upsert?: boolean | undefined;
  /** The event is a flattened row, whose delete may come as an empty message. */
  readonly flattened?: boolean | undefined;
  /** Neither a position nor the source's time is to order it. */
  readonly byArrival?: boolean | undefined;
  /** The key's columns, if the event names them. */
  readonly keyColumns?: readonly string[] | undefined;
  /** The columns of a key that the message key gave, decoded as `columns` are. */
  readonly messageKey?: JsonObject | undefined;
  /** On a delete: columns whose value only stands in for one that the producer did not have. Nulls always do. */
  readonly filler?: readonly string[] | undefined;
  /** On a delete: a column that the producer put beside the row's own. It stays even if all else is filler. */
  readonly added?: string | undefined;
  /** The message key names columns, but too little of it is in the row to take it for the row's key. */
  readonly keyUnmatched?: boolean | undefined;
  /** Absent columns keep their earlier values. */
  readonly partial?: boolean | undefined;
  /** A keyless `d` that removes every earlier row. */
  readonly truncate?: boolean | undefined;
  /** The truncate was read from a DDL statement. */
  readonly fromDdl?: boolean | undefined;
  /** A valid version 1 uuid that came with the event. */
  readonly uuid?: string | undefined;
  /** The version of the attached schema. */
  readonly schemaVersion?: number | undefined;
  /** What the event says of its columns' types. */
  readonly types?: readonly Declaration[] | undefined;
  /** Members of the event that have no place in a row. They are kept in `_meta.shadowed`. */
  readonly shadowed?: JsonObject | undefined;
  /** Repairs made to values that the producer decoded, beyond those made to the document. */
  readonly repairs?: readonly Repair[] | undefined;
  readonly doubts?: readonly InputDoubt[] | undefined;
}

export const INPUT_DOUBTS = [
  'null_as_text',
  'null_in_quotes',
  'folders_merged',
  'encoding_assumed',
  'unknown_producer',
] as const;

/** A way in which the input may have been misread, though no row shows it. */
export interface InputDoubt {
  readonly code: (typeof INPUT_DOUBTS)[number];
  /** The producer or the folder in question. It never holds a row's values. */
  readonly detail?: string | undefined;
}

/** What a DDL statement does to rows that exist, though no change is sent for them. */
export const DDL_EFFECTS = [
  'columns',
  'rounded',
  'partitions',
  'emptied',
  'renamed_to',
  'renamed_from',
  'database_dropped',
] as const;

export type DdlEffect = (typeof DDL_EFFECTS)[number];

/** DDL that alters a table's state in a way that the event does not spell out. */
export interface Alteration {
  readonly effect: DdlEffect;
  /** The table's other name in a rename, the database that was dropped, or a column's two names as a JSON array. */
  readonly other?: string | undefined;
  /** Stands at the statement's place in the table. It is not written. */
  readonly change: Change;
  /** A first load starts this way too, so it is no news unless the table had rows. */
  readonly isRoutine?: boolean | undefined;
}
