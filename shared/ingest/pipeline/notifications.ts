import { refuse, reject, skip } from '../../model/outcome.ts';
import { isInLake } from '../../model/paths.ts';
import type { ObjectStore } from '../../store/store.ts';
import { absentObject, objectMessage } from '../sources/object.ts';
import type { Creation, Notification } from '../sources/s3.ts';
import { ingestEvents } from './batch.ts';
import { flagsOfObject, ingestObject, ingestRemoval } from './objects.ts';
import type { Pipeline } from './pipeline.ts';

const ABSENCES = {
  missing: { reason: 'object_removed', why: 'The object was removed before it was read to its end. Upload it again' },
  replaced: {
    reason: 'object_replaced',
    why: 'The object was overwritten before it was read to its end. Upload it under a new key, and turn on versioning',
  },
} as const;

type Absence = (typeof ABSENCES)[keyof typeof ABSENCES];

export interface Buckets {
  /** The URI of the lake, whose own objects must never come back as input. */
  readonly lake: string;
  readonly open: (bucket: string) => ObjectStore;
}

/** Acts on one S3 notification. Returns what is left to do if time ran out within the object. */
export async function ingestNotification(
  pipeline: Pipeline,
  buckets: Buckets,
  notification: Notification,
): Promise<Creation | undefined> {
  if (notification.kind === 'skip') return void pipeline.report.skip(notification.reason);
  const bucket = buckets.open(notification.bucket);
  if (isInLake(buckets.lake, `${bucket.uri}/${notification.key}`)) return void pipeline.report.skip('own_output');
  if (notification.kind === 'removed') return void (await ingestRemoval(pipeline, absentObject(notification)));

  // The version is pinned, or newer bytes would be written under an older notification's identity.
  let object = await bucket.open(notification.key, notification);
  if (typeof object === 'string' && notification.otherKey) {
    const other = await bucket.open(notification.otherKey, notification);
    if (other !== 'missing') object = other;
  }
  if (typeof object === 'string') return void (await ingestAbsence(pipeline, notification, ABSENCES[object]));

  const { key, etag, body, close } = object;
  const { from = 0, bookmark, versionId } = notification;
  const uri = `s3://${notification.bucket}/${key}`;
  const reopen = async (start: number) => {
    close?.();
    const again = await bucket.open(key, { etag, versionId }, start);
    if (typeof again === 'string') throw new Error(`${uri} went away while it was read`);
    return again.body;
  };
  const message = objectMessage(uri, object, notification);
  const rest = await ingestObject(pipeline, message, body, { from, bookmark, reopen }).finally(close);
  return rest && { ...notification, key, otherKey: undefined, etag, ...rest };
}

/**
 * The object went away before it could be read. If objects are rows, that is harmless: whatever replaced or removed it
 * has a notification of its own. If it was a file of events, those are lost, and the quarantine must say so.
 */
function ingestAbsence(pipeline: Pipeline, creation: Creation, { reason, why }: Absence): Promise<void> {
  const message = absentObject(creation);
  const { objectsAsRows } = flagsOfObject(pipeline.flags, message);
  return ingestEvents(pipeline, [
    objectsAsRows ? skip(reason) : reject('object', message, refuse('object_missing', why)),
  ]);
}
