import type { JsonObject } from '../json/object.ts';
import type { Repair } from '../json/repairs.ts';

export type Op = 'c' | 'u' | 'd';

/** One change to one row, in terms that no longer depend on who produced it. */
export interface Change {
  readonly op: Op;
  /** The new values; for a delete, whatever it says of the removed row. */
  readonly columns: JsonObject;
  /** The earlier image of an updated row. It may hold only some columns. */
  readonly before?: JsonObject | undefined;
  /**
   * The producer's own source fields, with `ts_ms`, `db`, `schema`, `table` or `collection`, and `tag` where known.
   * The table's name and the time of the change are read from these. `snapshot` is filled in later.
   */
  readonly source: JsonObject;
  readonly snapshot: boolean;
  /** The place in the source's log, from `sourcePosition`. Absent when the event has none. */
  readonly position?: string | undefined;
  /** The producer should have sent a position, but it could not be read. */
  readonly positionUnreadable?: boolean | undefined;
  /** With no position: the source's time in epoch microseconds, if that orders better than `source.ts_ms`. */
  readonly micros?: number | undefined;
  /** No producer's envelope came with it. */
  readonly plain?: boolean | undefined;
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
  /** Absent columns keep their earlier values. */
  readonly partial?: boolean | undefined;
  /** A keyless `d` that removes every earlier row. */
  readonly truncate?: boolean | undefined;
  /** A valid version 1 uuid that came with the event. */
  readonly uuid?: string | undefined;
  /** The version of the attached schema. */
  readonly schemaVersion?: number | undefined;
  /** Members of the event that have no place in a row. They are kept in `_meta.shadowed`. */
  readonly shadowed?: JsonObject | undefined;
  /** Repairs made to values that the format decoded, beyond those made to the document. */
  readonly repairs?: readonly Repair[] | undefined;
}
