// What a CloudWatch Logs subscription sends, once it is decompressed.
import { JsonObject, type Member, objectOf } from '../../json/object.ts';
import type { Json } from '../../json/text.ts';
import { LIMITS } from '../../model/limits.ts';
import { type Message, partOf } from '../../model/message.ts';
import type { Refusal } from '../../model/outcome.ts';
import { type Allowance, RECORD_TOO_LARGE, TOO_MANY_EVENTS } from './allowance.ts';
import { withWrapperFields } from './wrapper.ts';

const CONTEXT = ['owner', 'logGroup', 'logStream'];

export interface LogEvent {
  /** Its data is the logged text. */
  readonly message: Message;
  /** The row to write when that text is no JSON object. */
  readonly asRow: () => Json;
}

/** The events of a log batch. A control message, which only checks that the stream can be reached, has none. */
export function logEvents(
  batch: JsonObject,
  container: Message,
  allowance: Allowance,
): LogEvent[] | Refusal | undefined {
  const type = batch.string('messageType');
  if (type !== 'DATA_MESSAGE' && type !== 'CONTROL_MESSAGE') return undefined;
  const events = eventsIn(batch.array('logEvents'));
  if (!events || batch.string('logGroup') === undefined || !batch.has('logStream')) return undefined;
  if (type === 'CONTROL_MESSAGE') return [];
  if (events.length > LIMITS.eventsPerRecord) return TOO_MANY_EVENTS;

  const context = batch.members().filter(([name]) => CONTEXT.includes(name));
  // Every event gets a copy of what the batch says once, which expands the record as gzip does.
  const copied = JsonObject.from(context).text.length + container.properties.text.length;
  if (!allowance.take(copied * events.length)) return RECORD_TOO_LARGE;
  return events.map((event, index) => {
    const properties: Member[] = [...context, ['id', event.get('id') ?? 'null']];
    const part = partOf(container, index, event.string('message') ?? '');
    return {
      message: withWrapperFields(part, { properties, eventTime: event.integer('timestamp') }),
      asRow: () => JsonObject.from([...event.members(), ...context]).text,
    };
  });
}

/** It stops at the first that is none, and just past the limit, since millions of empty objects fit into one event. */
function eventsIn(sent: readonly Json[] | undefined): JsonObject[] | undefined {
  const events: JsonObject[] = [];
  for (const text of sent ?? []) {
    const event = objectOf(text);
    if (event?.string('message') === undefined) return undefined;
    if (events.push(event) > LIMITS.eventsPerRecord) break;
  }
  return sent && events;
}
