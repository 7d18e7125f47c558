import type { SQSBatchResponse } from 'aws-lambda';
import { ingestNotification } from '../../shared/ingest/pipeline/notifications.ts';
import type { Pipeline } from '../../shared/ingest/pipeline/pipeline.ts';
import {
  continuationText,
  type Notification,
  notificationsIn,
  notificationsInText,
  queueMessages,
} from '../../shared/ingest/sources/s3.ts';
import type { ObjectStore } from '../../shared/store/store.ts';
import { type InvocationContext, invocations, type World } from '../runtime/world.ts';

export interface S3World extends World {
  readonly bucket: (name: string) => ObjectStore;
  /** Sends a message to the function's own queue. Without a queue, an object must be finished in one invocation. */
  readonly enqueue?: ((body: string) => Promise<void>) | undefined;
}

export function s3Handler(world: S3World): (event: unknown, context: InvocationContext) => Promise<SQSBatchResponse> {
  const invoke = invocations(world);
  const { enqueue } = world;
  const buckets = { lake: world.lake.uri, open: world.bucket };

  /** What there is no time for is queued before its notification is acknowledged. */
  async function ingest(pipeline: Pipeline, notifications: readonly Notification[]): Promise<void> {
    for (const notification of notifications) {
      const late = pipeline.report.read > 0 && notification.kind === 'created' && pipeline.isOutOfTime?.();
      const rest = late ? notification : await ingestNotification(pipeline, buckets, notification);
      if (rest) await enqueue?.(continuationText(rest));
    }
  }

  return async (event, context) => {
    const messages = queueMessages(event);
    const direct = messages ? [] : notificationsIn(event);
    return invoke(context, async (timed) => {
      const pipeline = enqueue
        ? timed
        : { ...timed, isOutOfTime: undefined, transformer: timed.transformer?.within(() => Infinity) };
      // Without a queue in front, only a throw makes Lambda try again.
      await ingest(pipeline, direct);
      const batchItemFailures = [];
      for (const { messageId, body } of messages ?? []) {
        try {
          await ingest(pipeline, notificationsInText(body));
        } catch (error) {
          world.telemetry.failed(error, { messageId });
          batchItemFailures.push({ itemIdentifier: messageId });
        }
      }
      return { batchItemFailures };
    });
  };
}
