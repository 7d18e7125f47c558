import { isUtf8 } from 'node:buffer';
import * as z from 'zod';
import { JsonObject, type Member } from '../../json/object.ts';
import { quote } from '../../json/text.ts';
import { type Message, messageFrom, type Origin } from '../../model/message.ts';
import { recordData } from './base64.ts';
import { parseTrigger } from './trigger.ts';

/** Read as entries, since a record would drop a header that is named `__proto__`. */
const header = z.preprocess(
  (members) => (typeof members === 'object' && members ? Object.entries(members) : members),
  z.array(z.tuple([z.string(), z.array(z.number()).nullable()])),
);

const record = z.object({
  topic: z.string().min(1),
  partition: z.int(),
  offset: z.int().min(0),
  timestamp: z.number(),
  key: z.string().nullish(),
  value: z.string().nullish(),
  headers: z.array(header).nullish(),
});

const kafkaEvent = z.object({
  eventSourceArn: z.string().optional(),
  bootstrapServers: z.string().optional(),
  records: z.record(z.string(), z.array(record)),
});

/** The messages of an event from MSK or self-managed Kafka, partition by partition. */
export function kafkaMessages(event: unknown): Message[] {
  const { eventSourceArn, bootstrapServers = '', records } = parseTrigger('a Kafka event', kafkaEvent, event);
  // A self-managed cluster has no ARN, and its brokers come in any order.
  const cluster = eventSourceArn ?? bootstrapServers.split(',').sort().join(',');
  const origins = new Map<string, Origin>();

  return Object.keys(records)
    .sort()
    .flatMap((name) => records[name] ?? [])
    .map(({ topic, partition, offset, timestamp, key, value, headers }) => {
      const label = `${topic}/${partition}`;
      const origin = origins.get(label) ?? { transport: 'kafka', id: `${cluster}\n${label}`, label, table: topic };
      origins.set(label, origin);
      return messageFrom(origin, String(offset), timestamp, {
        key: typeof key === 'string' ? Buffer.from(key, 'base64') : undefined,
        properties: headers?.length ? JsonObject.from(headers.flat().map(property)) : JsonObject.EMPTY,
        data: recordData(value ?? ''),
      });
    });
}

/** A header's bytes, which may be signed, as text; in base64 if they are not UTF-8. */
function property([name, value]: [string, number[] | null]): Member {
  const bytes = value && Buffer.from(value);
  return [name.toWellFormed(), bytes ? quote(bytes.toString(isUtf8(bytes) ? 'utf8' : 'base64')) : 'null'];
}
