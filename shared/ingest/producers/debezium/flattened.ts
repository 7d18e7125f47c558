// A row that `ExtractNewRecordState` took out of its envelope. What `add.fields` kept has the prefix `__`.

import { JsonObject } from '../../../json/object.ts';
import { textOf } from '../../../json/text.ts';
import { isRowOp } from './event.ts';

/** The source fields that may be added by their own name. Any may be added as `__source_<name>`. */
const ADDED_FIELD =
  /^__(?:source_(.+)|(version|connector|name|snapshot|db|sequence|schema|table|collection|txId|lsn|xmin|server_id|gtid|file|pos|row|thread|query|change_lsn|commit_lsn|event_serial_no|scn|commit_scn|rs_id|ssn|row_id|redo_sql|ord|rs))$/;
const ENVELOPE_FIELD = /^__(?:op|deleted|ts_[mun]s|transaction_(?:id|total_order|data_collection_order))$/;

export function isFlattened(row: JsonObject): boolean {
  const deleted = row.get('__deleted');
  return (deleted !== undefined && /^"?(?:true|false)"?$/.test(deleted)) || isRowOp(row.string('__op'));
}

export function unflatten(row: JsonObject): { op: string; image: JsonObject; source: JsonObject } {
  const source = JsonObject.from(
    row.members().flatMap(([name, value]) => {
      const field = ADDED_FIELD.exec(name);
      return field ? [[field[1] ?? field[2] ?? name, value] as const] : [];
    }),
  );
  const image = row.filter((name) => !ADDED_FIELD.test(name) && !ENVELOPE_FIELD.test(name));
  const deleted = textOf(row.get('__deleted') ?? 'false') === 'true';
  return { op: deleted ? 'd' : (row.string('__op') ?? 'c'), image, source };
}
