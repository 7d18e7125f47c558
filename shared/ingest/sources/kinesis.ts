import * as z from 'zod';
import { type Message, messageFrom, type Origin } from '../../model/message.ts';
import { recordData } from './base64.ts';
import { parseTrigger } from './trigger.ts';

const DIGITS = /^\d+$/;

const record = z.object({
  eventID: z.string(),
  eventSourceARN: z.string(),
  kinesis: z.object({
    data: z.string(),
    // A stream that spreads its records by itself has no keys.
    partitionKey: z.string().nullish(),
    sequenceNumber: z.string().regex(DIGITS),
    approximateArrivalTimestamp: z.number(),
  }),
});

const kinesisEvent = z.object({ Records: z.array(record) });

export type KinesisRecord = z.output<typeof record>;

export function kinesisRecords(event: unknown): KinesisRecord[] {
  // The schema copies what it accepts, which for a whole batch costs a tenth of the work. So it only explains a fault.
  const records = (event as { Records?: unknown } | null)?.Records;
  if (Array.isArray(records) && records.every(isRecord)) return records;
  return parseTrigger('a Kinesis event', kinesisEvent, event).Records;
}

function isRecord(sent: Partial<KinesisRecord> | null): sent is KinesisRecord {
  const kinesis = sent?.kinesis;
  return (
    typeof sent?.eventID === 'string' &&
    typeof sent.eventSourceARN === 'string' &&
    typeof kinesis?.data === 'string' &&
    typeof (kinesis.partitionKey ?? '') === 'string' &&
    typeof kinesis.approximateArrivalTimestamp === 'number' &&
    typeof kinesis.sequenceNumber === 'string' &&
    DIGITS.test(kinesis.sequenceNumber)
  );
}

/** Decodes each record only when it is asked for, so that a batch is never in memory twice. */
export function* kinesisMessages(records: readonly KinesisRecord[]): Generator<Message> {
  let origin: Origin | undefined;
  let arn = '';
  let shard = '';
  for (const { eventID, eventSourceARN, kinesis } of records) {
    // The shard's id is found nowhere else: `shardId-000000000006:4959...`.
    const shardId = eventID.slice(0, Math.max(0, eventID.indexOf(':')));
    if (!origin || shardId !== shard || eventSourceARN !== arn) origin = shardOrigin(eventSourceARN, shardId);
    arn = eventSourceARN;
    shard = shardId;
    yield messageFrom(origin, kinesis.sequenceNumber, kinesis.approximateArrivalTimestamp * 1000, {
      key: kinesis.partitionKey ?? undefined,
      data: recordData(kinesis.data),
    });
  }
}

/** With enhanced fan-out the ARN is a consumer's. Ids must not change with the way in which a stream is read. */
function shardOrigin(arn: string, shard: string): Origin {
  const streamArn = arn.replace(/\/consumer\/.*$/, '');
  const stream = streamArn.slice(streamArn.lastIndexOf('/') + 1) || 'kinesis';
  return { transport: 'kinesis', id: `${streamArn}\n${shard}`, label: `${stream}/${shard}`, table: stream };
}
