import { Duration, RemovalPolicy, Size } from 'aws-cdk-lib';
import { StartingPosition } from 'aws-cdk-lib/aws-lambda';
import { RetentionDays } from 'aws-cdk-lib/aws-logs';
import type { LakemarkProps } from './props.ts';

/** A test holds the `@default` lines of the props to these values. */
export const DEFAULTS = {
  batchSize: 10_000,
  maxBatchingWindow: Duration.seconds(60),
  // LATEST misses the records that arrive while a mapping is created or updated.
  startingPosition: StartingPosition.TRIM_HORIZON,
  // With compaction's, it leaves a stream its share of the 10 invocations at once that a new account may have.
  s3Concurrency: 4,
  memorySize: Size.mebibytes(1024),
  compactionInterval: Duration.minutes(5),
  compactionConcurrency: 3,
  compactionMemorySize: Size.mebibytes(2048),
  logRetention: RetentionDays.ONE_MONTH,
  // Unlike RETAIN, it leaves nothing behind when a first deploy rolls back.
  removalPolicy: RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE,
} satisfies LakemarkProps;

export const INGEST_TIMEOUT = Duration.minutes(5);
