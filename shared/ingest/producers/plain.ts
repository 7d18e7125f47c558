import { JsonObject } from '../../json/object.ts';
import type { Change } from '../../model/change.ts';
import type { Document } from '../../model/outcome.ts';
import { keyColumnsIn } from './message-key.ts';

/** Any object as a created row. Its source is `JsonObject.EMPTY` itself, by which later stages know a plain row. */
export function readPlain({ object, message }: Document): Change[] {
  const keyColumns = keyColumnsIn(object, message);
  return [{ op: 'c', columns: object, source: JsonObject.EMPTY, snapshot: false, keyColumns }];
}
