import type { JsonObject } from '../../../json/object.ts';
import type { Message } from '../../../model/message.ts';
import { jsonKey } from '../message-key.ts';
import type { ValueRepairer } from '../repairer.ts';
import { convert, isWrapper, type Struct, unwrap } from './schema.ts';

/** Added to the key by the router that sends several tables to one topic. It is no column. */
const ROUTED_FROM = '__dbz__physicalTableIdentifier';

/** The columns in the message's key. A key sent without a schema is decoded by the row's, so that the two agree. */
export function readKey(
  message: Message,
  rowSchema: Struct | undefined,
  repairer: ValueRepairer,
): JsonObject | undefined {
  const sent = jsonKey(message)?.object;
  if (!sent) return undefined;
  const { payload, schema } = unwrap(sent);
  // The wrapper is still on only if its payload is null or a bare value, which names no columns.
  if (payload.size === 2 && isWrapper(payload)) return undefined;
  const key = payload.without(ROUTED_FROM);
  return key.size > 0 ? convert(key, schema ?? rowSchema, repairer) : undefined;
}
