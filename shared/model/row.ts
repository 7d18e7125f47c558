import type { JsonObject } from '../json/object.ts';
import type { Repair } from '../json/repairs.ts';
import type { Op } from './change.ts';
import type { Message } from './message.ts';

/** What makes a row itself, however often it is delivered. */
export interface Identity {
  readonly uuid: string;
  readonly publishedAt: string;
  readonly position: string;
}

/** A change with every decision made: it only remains to be written. */
export interface LogRow {
  readonly identity: Identity;
  readonly op: Op;
  readonly columns: JsonObject;
  readonly source: JsonObject;
  /** `db.schema.table` before any renaming, without the parts that are unknown. */
  readonly sourceTable: string;
  /** When the source changed, in epoch milliseconds. */
  readonly changedAt: number | undefined;
  /** The key's columns in name order, with their values as they stand in `columns`. */
  readonly key: JsonObject | undefined;
  readonly before: JsonObject | undefined;
  readonly partial: boolean;
  readonly inherited: boolean;
  readonly truncate: boolean;
  /** A delete that carries nothing to apply but the fact. */
  readonly onlySetDelete: boolean;
  readonly shadowed: JsonObject | undefined;
  readonly repairs: readonly Repair[];
  readonly schemaVersion: number | undefined;
  readonly message: Message;
}
