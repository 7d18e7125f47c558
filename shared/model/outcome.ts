import type { JsonObject } from '../json/object.ts';
import type { Repair } from '../json/repairs.ts';
import type { Alteration, Change, InputDoubt } from './change.ts';
import type { Message } from './message.ts';
import type { Declaration } from './types.ts';

/** Why something went to the quarantine. The list is short and fixed; the detail goes in the message. */
export const REFUSAL_CODES = [
  'invalid_json',
  'invalid_encoding',
  'invalid_csv',
  'not_an_object',
  'corrupt_wrapper',
  'unsupported_format',
  'wrong_format',
  'invalid_event',
  'excluded_key',
  'limit_exceeded',
  'object_missing',
  'expression_failed',
  'transform_failed',
  'incomplete_event',
  'invalid_avro',
  'invalid_parquet',
  'schema_unknown',
] as const;

export type RefusalCode = (typeof REFUSAL_CODES)[number];

/** Why something that was read rightly gives no row. */
export type SkipReason =
  | 'tombstone'
  | 'heartbeat'
  | 'transaction_marker'
  | 'schema_change'
  | 'control_message'
  | 'logical_message'
  | 'acknowledgement'
  | 'test_event'
  | 'manifest'
  | 'empty_object'
  | 'empty_row'
  | 'title_row'
  | 'repeated_header'
  | 'sink_keys_or_headers'
  | 'object_removed'
  | 'object_replaced'
  | 'lifecycle_expiry'
  | 'other_notification'
  | 'own_output'
  | 'table_skipped'
  | 'erased'
  | 'filtered';

/** Rows that were written, but that deserve a look. */
export type WarningCode =
  | InputDoubt['code']
  | 'delete_without_key'
  | 'key_missing'
  | 'key_not_in_row'
  | 'key_changed'
  | 'hash_secret_changed'
  | 'unreadable_position'
  | 'position_went_back'
  | 'order_unknown'
  | 'partial_key_change'
  | 'update_not_applied'
  | 'ddl_not_applied'
  | 'rule_not_applied'
  | 'delete_not_applied'
  | 'rename_clash'
  | 'export_misnamed'
  | 'order_mixed'
  | 'order_shows_excluded'
  | 'route_unknown'
  | 'transform_lacked_columns'
  | 'transform_copied_row'
  | 'transform_left_column';

export interface Skip {
  readonly kind: 'skip';
  readonly reason: SkipReason;
  /** Present if decoding skipped the event. Its path tells where a large object may be cut into batches. */
  readonly message?: Message;
  /** For a run of blank lines, how many there are. */
  readonly count?: number;
  /** What a schema change did. These are kept as notes, from which readers warn. */
  readonly alterations?: readonly Alteration[];
  /** Has the `types` of a table's definition, and stands at its place in that table. It is not written. */
  readonly definition?: Change;
}

/** Bad data. The message names the cause and the fix. */
export interface Refusal {
  readonly kind: 'refusal';
  readonly code: RefusalCode;
  readonly message: string;
}

export function skip(reason: SkipReason): Skip {
  return { kind: 'skip', reason };
}

export function refuse(code: RefusalCode, message: string): Refusal {
  return { kind: 'refusal', code, message };
}

/** One event, as a JSON object. `message.data` is its original, should a later stage refuse it. */
export interface Document {
  readonly kind: 'document';
  readonly message: Message;
  readonly object: JsonObject;
  readonly repairs: readonly Repair[];
  /** Present when the event is a line of a CSV file: the object then maps column names to cells. */
  readonly csv?: CsvLine;
  /** What a schema in Avro or Parquet says of the object's members. */
  readonly types?: readonly Declaration[] | undefined;
  /** What a replay must decode again, if `message.data` alone would not give the event. */
  readonly scope?: Rejection['scope'];
}

export interface CsvLine {
  readonly leading?: LeadingCells | undefined;
  readonly hasHeader?: boolean;
  /** It is not UTF-8, nothing said what it is, and it was read as Windows-1252. */
  readonly encodingAssumed?: boolean | undefined;
  /** `csvNull` in quotes was taken for text, and may have been null. */
  readonly mayHaveQuotedNull?: boolean | undefined;
}

/** What AWS DMS writes before a row's columns. Only a file that mixes tables names them. */
export interface LeadingCells {
  readonly operation: string;
  readonly schema?: string;
  readonly table?: string;
}

/** An event with no content: no bytes, or the text `null`. */
export interface Tombstone {
  readonly kind: 'tombstone';
  readonly message: Message;
  readonly scope?: Rejection['scope'];
  /** Why its key, which seems to be in Avro, could not be decoded. */
  readonly unreadKey?: Refusal;
}

/** A refusal with its original: one line of the quarantine. */
export interface Rejection {
  readonly kind: 'rejection';
  readonly code: RefusalCode;
  readonly reason: string;
  readonly message: Message;
  /**
   * Where a replay takes it up. A `record` is unwrapped and split again; an `event` is one JSON value; for an
   * `object`, `message.data` is empty and the origin points to the object, which is read again whole.
   */
  readonly scope: 'record' | 'event' | 'object';
  /** A replay keeps to them, or an event from before a resync would beat all that came after it. */
  readonly epochs?: Epochs | undefined;
  /** What `--set` said of the input, which a replay keeps to as well. */
  readonly inputFlags?: object | undefined;
}

/** The flags' epochs at one time: the global one, and those of the rules in `tables`. */
export interface Epochs {
  readonly epoch: number;
  readonly tables: Readonly<Record<string, number>>;
}

export function reject(scope: Rejection['scope'], message: Message, why: Pick<Refusal, 'code' | 'message'>): Rejection {
  const original = scope === 'object' ? { ...message, data: '' } : message;
  return { kind: 'rejection', code: why.code, reason: why.message, message: original, scope };
}

/** The same refusal, for an event that a replay can only get by reading its whole object again. */
export function rejectObject({ code, reason, message }: Rejection): Rejection {
  return reject('object', message, { code, message: reason });
}

/** What decoding gives for each event. Each counts as one event read. */
export type Decoded = Document | Tombstone | Skip | Rejection;
