import type { JsonObject } from '../../../json/object.ts';
import { Decoding } from '../decoding.ts';
import { isKeyOf } from '../message-key.ts';
import type { Images, RowEvent } from './event.ts';
import { readKey } from './key.ts';
import { convert } from './schema.ts';
import { fillerIn, withoutPlaceholders } from './stand-ins.ts';

/** `image` is the new row, or the removed one. A delete without one stands on its message key, if it has that. */
export function relationalRow(event: RowEvent, image: JsonObject | undefined, before?: JsonObject): Images | undefined {
  const { op, struct } = event;
  const decoding = new Decoding();
  const key = readKey(event.message, struct, decoding);
  if (!image?.size && op === 'd') {
    return key && { columns: key, keyColumns: key.names, messageKey: key, repairs: decoding.repairs };
  }
  if (!image) return undefined;
  const present = withoutPlaceholders(image);
  // The connector's column filters apply to the value and not to the key. A key that shares no column may be anything.
  const isOwn = key && (event.flattened ? isKeyOf(image, key) : key.names.some((name) => image.has(name)));
  return {
    columns: convert(present, struct, decoding),
    before: before && convert(withoutPlaceholders(before), struct, decoding),
    keyColumns: isOwn ? key.names : undefined,
    messageKey: key,
    keyUnmatched: key !== undefined && !isOwn,
    filler: op === 'd' && mayBePostgres(event) ? fillerIn(present, struct) : undefined,
    partial: op !== 'd' && present !== image,
    repairs: decoding.repairs,
  };
}

/** An event that does not name its database may be PostgreSQL's, and a zero wrongly taken for filler destroys nothing. */
function mayBePostgres({ connector, source }: RowEvent): boolean {
  return connector ? connector.name === 'postgresql' : !source.has('connector');
}
