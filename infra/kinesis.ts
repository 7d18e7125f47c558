import { StreamConsumer } from 'aws-cdk-lib/aws-kinesis';
import type { Function as Lambda } from 'aws-cdk-lib/aws-lambda';
import { batching, toFailureBucket } from './batching.ts';
import { type Deployment, ingestFunction } from './function.ts';
import { stableId } from './ids.ts';
import { grantAnyKey } from './keys.ts';
import { MAPPING_METRICS } from './metrics.ts';

/** The failure bucket shares S3 and the key with the lake, so in an outage a batch is safest left in its stream. */
const UNTIL_IT_EXPIRES = -1;

export function kinesisFunction(deployment: Deployment): Lambda | undefined {
  const { streams, key } = deployment.state;
  const { name, enhancedFanOut, parallelizationFactor } = deployment.settings;
  if (streams.length === 0) return undefined;
  const lambda = ingestFunction(deployment, 'kinesis');
  key?.grantDecrypt(lambda);
  grantAnyKey(
    lambda,
    'kinesis',
    streams.map((stream) => stream.streamArn),
  );
  for (const stream of streams) {
    const id = stableId(lambda, 'Stream', stream.streamArn);
    const consumer = enhancedFanOut
      ? new StreamConsumer(lambda, `${id}Consumer`, { stream, streamConsumerName: `lakemark-${name}` })
      : undefined;
    (consumer ?? stream).grantRead(lambda);
    // No bisection: a bad record goes to the quarantine and fails no batch, and an outage fails both halves.
    // No maximum age: it would discard the backlog of an existing stream unread.
    lambda.addEventSourceMapping(id, {
      ...batching(deployment),
      ...toFailureBucket(deployment),
      eventSourceArn: consumer?.streamConsumerArn ?? stream.streamArn,
      parallelizationFactor,
      reportBatchItemFailures: true,
      retryAttempts: UNTIL_IT_EXPIRES,
      metricsConfig: MAPPING_METRICS,
    });
  }
  return lambda;
}
