import * as z from 'zod';
import { UsageError } from '../../model/errors.ts';

const outline = z.object({
  Records: z.array(z.object({ eventSource: z.string().optional() })).optional(),
  eventSource: z.string().optional(),
  deliveryStreamArn: z.unknown().optional(),
  awslogs: z.unknown().optional(),
});

const OTHER_TRIGGERS: ReadonlyMap<string, string> = new Map([
  ['aws:dynamodb', 'a DynamoDB Streams event, which is for the dynamodb function'],
  ['firehose', 'a Firehose transformation event. Have Firehose deliver to the landing bucket instead'],
  ['logs', 'a direct CloudWatch Logs event. Subscribe the log group to a Kinesis data stream instead'],
  ['aws:kinesis', 'a Kinesis event, which is for the kinesis function'],
  ['aws:s3', 'an S3 notification, which is for the s3 function'],
  ['aws:sqs', 'an SQS event, which is for the s3 function'],
  ['aws:kafka', 'a Kafka event, which is for the kafka function'],
  ['SelfManagedKafka', 'a Kafka event, which is for the kafka function'],
]);

/** Checks the outside of a trigger's event. One from another trigger is refused by its name. */
export function parseTrigger<T>(expected: string, schema: z.ZodType<T>, event: unknown): T {
  const parsed = schema.safeParse(event);
  if (parsed.success) return parsed.data;
  const other = OTHER_TRIGGERS.get(triggerOf(event));
  if (other && !other.startsWith(expected)) throw new UsageError(`This is not ${expected} but ${other}`);
  const [issue] = parsed.error.issues;
  throw new UsageError(`This is not ${expected}: ${issue?.path.join('.') || 'the event'}: ${issue?.message}`);
}

/** For the envelopes that AWS writes. Users' data lies in them as base64, as DynamoDB's strings, or not at all. */
export function parseText(expected: string, text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    throw new UsageError(`This is not ${expected}: it is not JSON`);
  }
}

function triggerOf(event: unknown): string {
  const { data } = outline.safeParse(event);
  if (data?.deliveryStreamArn) return 'firehose';
  if (data?.awslogs) return 'logs';
  return data?.Records?.[0]?.eventSource ?? data?.eventSource ?? '';
}
