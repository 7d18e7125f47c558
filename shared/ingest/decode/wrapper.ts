import { JsonObject, type Member } from '../../json/object.ts';
import { quote, textOf } from '../../json/text.ts';
import type { Message } from '../../model/message.ts';
import { type Refusal, refuse } from '../../model/outcome.ts';

/** What a JSON wrapper around one event holds, and what it says about it. */
export interface Wrapper {
  /** The event, or its bytes. */
  readonly content: JsonObject | Buffer | Refusal;
  readonly properties: readonly Member[];
  readonly key?: string | undefined;
  readonly topic?: string | undefined;
  readonly eventTime?: number | undefined;
}

const NOT_BASE64 = refuse('corrupt_wrapper', "The wrapper's payload is not valid base64. Check the producer");

/** Sets the wrapper's key, topic, time and properties on the message. A replay may safely do so again. */
export function withWrapperFields(message: Message, wrapper: Omit<Wrapper, 'content'>): Message {
  const properties = wrapper.properties
    .filter(([, value]) => value !== 'null')
    .map(([name, value]): Member => [name, quote(textOf(value))]);
  return {
    ...message,
    key: wrapper.key ?? message.key,
    topic: wrapper.topic ?? message.topic,
    eventTime: wrapper.eventTime ?? message.eventTime,
    properties: JsonObject.from([...message.properties.members(), ...properties]),
  };
}

/** Node's own decoder passes over what is not base64, which would hide damage. */
export function strictBase64(text: string): Buffer | Refusal {
  const bytes = Buffer.from(text, 'base64');
  return bytes.toString('base64') === text.padEnd(Math.ceil(text.length / 4) * 4, '=') ? bytes : NOT_BASE64;
}
