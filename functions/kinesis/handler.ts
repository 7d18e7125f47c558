import type { KinesisStreamBatchResponse } from 'aws-lambda';
import { ingestRecords } from '../../shared/ingest/pipeline/records.ts';
import { kinesisMessages, kinesisRecords } from '../../shared/ingest/sources/kinesis.ts';
import { type InvocationContext, invocations, type World } from '../runtime/world.ts';

export function kinesisHandler(
  world: World,
): (event: unknown, context: InvocationContext) => Promise<KinesisStreamBatchResponse> {
  const invoke = invocations(world);

  return async (event, context) => {
    const records = kinesisRecords(event);
    return invoke(context, async (pipeline) => {
      let stored = 0;
      try {
        for await (const count of ingestRecords(pipeline, kinesisMessages(records))) stored = count;
      } catch (error) {
        world.telemetry.failed(error, { eventID: records[stored]?.eventID });
      }
      // Lambda checkpoints before the reported record, and delivers it again with all that follow it.
      const next = records[stored];
      return { batchItemFailures: next ? [{ itemIdentifier: next.kinesis.sequenceNumber }] : [] };
    });
  };
}
