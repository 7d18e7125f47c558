import { JsonObject, objectOf } from '../json/object.ts';
import { bytesOf, type Message, type Origin } from '../model/message.ts';
import type { RefusalCode, Rejection } from '../model/outcome.ts';
import { LAKE } from '../model/paths.ts';
import type { ObjectStore, StoredObject } from '../store/store.ts';
import { listLinesObjects, readLines } from './read.ts';

/** A line of the quarantine. It holds all of the `Message`, so that a replay gives the same uuid and position. */
interface Line
  extends Pick<Message, 'sequence' | 'path' | 'aggregated' | 'publishTime' | 'eventTime' | 'topic' | 'sinkOrder'> {
  readonly code: RefusalCode;
  readonly message: string;
  readonly scope: Rejection['scope'];
  readonly epochs?: Rejection['epochs'];
  readonly inputFlags?: Rejection['inputFlags'];
  readonly origin: Origin;
  /** Base64. */
  readonly key?: string | undefined;
  /** JSON text, so that its numbers stay as they were. */
  readonly properties: string;
  /** The original in base64, or where it lies. */
  readonly data: string | { readonly uri: string };
}

export function quarantineLine({ code, reason, scope, epochs, inputFlags, message }: Rejection): string {
  const { key, keyAsJson: _, properties, data, ...rest } = message;
  const line: Line = {
    code,
    message: reason,
    scope,
    epochs,
    inputFlags,
    ...rest,
    key: key === undefined ? undefined : bytesOf(key).toString('base64'),
    properties: properties.text,
    data: scope === 'object' ? { uri: message.origin.label } : bytesOf(data).toString('base64'),
  };
  return JSON.stringify(line);
}

export function listQuarantine(store: ObjectStore): AsyncIterable<StoredObject> {
  return listLinesObjects(store, LAKE.quarantine);
}

export async function* readQuarantine(store: ObjectStore, key: string): AsyncIterable<Rejection> {
  for await (const lines of readLines(store, key)) yield* lines.map(rejectionOf);
}

export function rejectionOf(text: string): Rejection {
  const line = JSON.parse(text) as Line;
  const message: Message = {
    origin: line.origin,
    sequence: line.sequence,
    path: line.path,
    aggregated: line.aggregated,
    publishTime: line.publishTime,
    eventTime: line.eventTime,
    topic: line.topic,
    ...(line.sinkOrder && { sinkOrder: line.sinkOrder }),
    key: line.key === undefined ? undefined : Buffer.from(line.key, 'base64'),
    properties: objectOf(line.properties) ?? JsonObject.EMPTY,
    data: typeof line.data === 'string' ? Buffer.from(line.data, 'base64') : '',
  };
  const { code, scope, epochs, inputFlags } = line;
  return { kind: 'rejection', code, reason: line.message, scope, epochs, inputFlags, message };
}
