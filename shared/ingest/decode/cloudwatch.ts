// What a CloudWatch Logs subscription sends, once it is decompressed.
import { JsonObject, type Member, objectOf } from '../../json/object.ts';
import type { Json } from '../../json/text.ts';
import { type Message, partOf } from '../../model/message.ts';
import type { Refusal } from '../../model/outcome.ts';
import { type Allowance, RECORD_TOO_LARGE } from './allowance.ts';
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
  const events = batch.array('logEvents')?.map(objectOf);
  if (!events?.every(isLogEvent) || batch.string('logGroup') === undefined || !batch.has('logStream')) return undefined;
  if (type === 'CONTROL_MESSAGE') return [];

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

function isLogEvent(event: JsonObject | undefined): event is JsonObject {
  return event?.string('message') !== undefined;
}
