// The MongoDB connector sends each document as a string of extended JSON, and its key as `{"id": "<JSON>"}`.

import { JsonObject } from '../../../json/object.ts';
import { quote } from '../../../json/text.ts';
import { Decoding } from '../decoding.ts';
import { namesIn } from '../producer.ts';
import type { Images, RowEvent } from './event.ts';
import { plainDocument, plainValue } from './extended-json.ts';
import { readKey } from './key.ts';

const KEY = ['_id'];

/** Undefined when the event does not tell which document changed, or how. */
export function mongodbRow(event: RowEvent, envelope: JsonObject): Images | undefined {
  const decoding = new Decoding();
  const messageKey = idOf(readKey(event.message, undefined, decoding), decoding);
  const before = documentIn(envelope, 'before', decoding);
  if (event.op === 'd') {
    // Before 2.0 the oplog's own filter stood in place of the document.
    const columns = before ?? documentIn(envelope, 'filter', decoding) ?? messageKey;
    return columns && { columns, keyColumns: KEY, messageKey, repairs: decoding.repairs };
  }
  const after = documentIn(envelope, 'after', decoding);
  const columns = after ?? changedFields(envelope, messageKey ?? before, decoding);
  return columns && { columns, before, keyColumns: KEY, messageKey, partial: !after, repairs: decoding.repairs };
}

function documentIn(holder: JsonObject, name: string, decoding: Decoding): JsonObject | undefined {
  const text = holder.string(name);
  const scanned = text === undefined ? undefined : decoding.scan(text);
  const document = scanned?.ok ? scanned.object : holder.object(name);
  return document && plainDocument(document, decoding);
}

function idOf(key: JsonObject | undefined, decoding: Decoding): JsonObject | undefined {
  const text = key?.string('id');
  if (text === undefined) return undefined;
  const scanned = decoding.scan(text);
  return JsonObject.from([['_id', scanned.ok ? plainValue(scanned.text, decoding) : quote(text)]]);
}

/** An update without the whole document is a partial row, as long as it sets or removes whole top-level fields. */
function changedFields(
  envelope: JsonObject,
  known: JsonObject | undefined,
  decoding: Decoding,
): JsonObject | undefined {
  const id = known?.get('_id');
  const description = envelope.object('updateDescription');
  if (id === undefined || !description || description.array('truncatedArrays')?.length) return undefined;
  const updated = documentIn(description, 'updatedFields', decoding);
  if (!updated && description.string('updatedFields') !== undefined) return undefined;
  const removed = (namesIn(description, 'removedFields') ?? []).map((name) => [name, 'null'] as const);
  const fields = JsonObject.from([['_id', id], ...(updated?.members() ?? []), ...removed]);
  return fields.names.some((name) => name.includes('.')) ? undefined : fields;
}
