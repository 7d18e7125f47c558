// S3 notifications in every envelope: direct, through SQS, through SNS, through both, and from EventBridge.
import * as z from 'zod';
import { type Skip, skip } from '../../model/outcome.ts';
import { parseText, parseTrigger } from './trigger.ts';

const EXPECTED = 'an S3 notification';

const text = z
  .string()
  .nullish()
  .transform((value) => value || undefined);

const creation = z.object({
  kind: z.literal('created'),
  bucket: z.string(),
  key: z.string(),
  /** The key under its other reading, where it is not known whether it came encoded. */
  otherKey: z.string().optional(),
  time: z.number(),
  sequencer: z.string().optional(),
  etag: z.string().optional(),
  versionId: z.string().optional(),
  /** In a continuation, the event number at which to go on, and a place shortly before it. */
  from: z.int().optional(),
  bookmark: z.object({ byte: z.int(), state: z.array(z.number()).readonly() }).optional(),
});

export type Creation = z.output<typeof creation>;
export type Removal = { kind: 'removed' } & Pick<Creation, 'bucket' | 'key' | 'time' | 'sequencer'>;
export type Notification = Creation | Removal | Skip;

const bucket = z.object({ name: z.string() });

const s3Record = z.object({
  eventName: z.string(),
  eventTime: z.string(),
  s3: z.object({ bucket, object: z.object({ key: z.string(), eTag: text, versionId: text, sequencer: text }) }),
});

const bridgeEvent = z.object({
  'detail-type': z.string(),
  time: z.string(),
  detail: z.object({
    bucket,
    object: z.object({ key: z.string(), etag: text, 'version-id': text, sequencer: text }),
    reason: text,
    'deletion-type': text,
  }),
});

const s3Event = z.object({ Records: z.array(s3Record) });
const snsEvent = z.object({ Records: z.array(z.object({ Sns: z.object({ Message: z.string() }) })).min(1) });
const snsBody = z.object({ Type: z.literal('Notification'), Message: z.string() });
const sqsEvent = z.object({ Records: z.array(z.object({ messageId: z.string(), body: z.string() })).min(1) });
const testEvent = z.object({ Event: z.literal('s3:TestEvent') });
const continuation = z.object({ lakemarkContinuation: creation });
const fromBridge = z.object({ source: z.literal('aws.s3') });

/** The messages of an SQS event; undefined for any other event. */
export function queueMessages(event: unknown): { messageId: string; body: string }[] | undefined {
  return sqsEvent.safeParse(event).data?.Records;
}

export function notificationsInText(body: string): Notification[] {
  return notificationsIn(parseText(EXPECTED, body));
}

export function notificationsIn(event: unknown): Notification[] {
  if (testEvent.safeParse(event).success) return [skip('test_event')];
  if (fromBridge.safeParse(event).success) return [bridged(parseTrigger(EXPECTED, bridgeEvent, event))];
  const rest = continuation.safeParse(event).data?.lakemarkContinuation;
  if (rest) return [rest];
  const body = snsBody.safeParse(event).data;
  const published = body ? [body] : snsEvent.safeParse(event).data?.Records.map(({ Sns }) => Sns);
  if (published) return published.flatMap(({ Message }) => notificationsInText(Message));
  return parseTrigger(EXPECTED, s3Event, event).Records.map(direct);
}

/** The body of a queue message that hands on the rest of an object. */
export function continuationText(rest: Creation): string {
  return JSON.stringify({ lakemarkContinuation: rest });
}

function direct({ eventName, eventTime, s3: { bucket, object } }: z.output<typeof s3Record>): Notification {
  const common = {
    bucket: bucket.name,
    key: formDecoded(object.key),
    time: timeOf(eventTime),
    sequencer: object.sequencer,
  };
  switch (eventName.replace(/^s3:/, '').split(':')[0]) {
    case 'ObjectCreated':
      return { kind: 'created', ...common, etag: object.eTag?.replaceAll('"', ''), versionId: object.versionId };
    case 'ObjectRemoved':
      return removal(common, eventName.endsWith('DeleteMarkerCreated'), object.versionId);
    case 'LifecycleExpiration':
      return skip('lifecycle_expiry');
    default:
      return skip('other_notification');
  }
}

function bridged({ 'detail-type': type, time, detail }: z.output<typeof bridgeEvent>): Notification {
  const { key, etag, 'version-id': versionId, sequencer } = detail.object;
  const common = { bucket: detail.bucket.name, key, time: timeOf(time), sequencer };
  if (type === 'Object Created') {
    const decoded = formDecoded(key);
    return { kind: 'created', ...common, etag, versionId, otherKey: decoded === key ? undefined : decoded };
  }
  if (type !== 'Object Deleted') return skip('other_notification');
  if (detail.reason === 'Lifecycle Expiration') return skip('lifecycle_expiry');
  return removal(common, /^Delete ?Marker/.test(detail['deletion-type'] ?? ''), versionId);
}

/** Removing one version by its id may well leave the object in place, so that is never a delete. */
function removal(common: Omit<Removal, 'kind'>, marker: boolean, versionId: string | undefined): Notification {
  return marker || !versionId || versionId === 'null' ? { kind: 'removed', ...common } : skip('object_removed');
}

function formDecoded(key: string): string {
  return new URLSearchParams(`k=${key.replaceAll('&', '%26')}`).get('k') as string;
}

function timeOf(iso: string): number {
  return Date.parse(iso) || 0;
}
