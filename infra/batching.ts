import { type EventSourceMappingOptions, StartingPosition } from 'aws-cdk-lib/aws-lambda';
import { grantAnyKeyOf, grantList, grantObjects } from './folder.ts';
import type { Deployment } from './function.ts';

/** What the mappings of streams and topics share. */
export function batching({ settings }: Deployment): EventSourceMappingOptions {
  const start = settings.startingPosition;
  return {
    ...(start instanceof Date
      ? {
          startingPosition: StartingPosition.AT_TIMESTAMP,
          startingPositionTimestamp: Math.floor(start.getTime() / 1000),
        }
      : { startingPosition: start }),
    batchSize: settings.batchSize,
    maxBatchingWindow: settings.maxBatchingWindow,
  };
}

/** Of Lambda's destinations only a bucket is given the records themselves. CDK's own would also grant deletes. */
export function toFailureBucket({ state }: Deployment): EventSourceMappingOptions {
  return {
    supportS3OnFailureDestination: true,
    onFailure: {
      bind(_mapping, lambda) {
        grantObjects(lambda, state.failures, 'put');
        grantList(lambda, state.failures);
        grantAnyKeyOf(lambda, [state.failures], 'put');
        return { destination: state.failures.bucket.bucketArn };
      },
    },
  };
}
