import { Duration, RemovalPolicy, Size } from 'aws-cdk-lib';
import { RetentionDays } from 'aws-cdk-lib/aws-logs';
import type { LakemarkProps } from './props.ts';

/** A test holds the `@default` lines of the props to these values. */
export const DEFAULTS = {
  batchSize: 10_000,
  maxBatchingWindow: Duration.seconds(60),
  memorySize: Size.mebibytes(1024),
  compactionInterval: Duration.minutes(5),
  compactionConcurrency: 3,
  logRetention: RetentionDays.ONE_MONTH,
  // Unlike RETAIN, it leaves nothing behind when a first deploy rolls back.
  removalPolicy: RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE,
} satisfies LakemarkProps;

export const INGEST_TIMEOUT = Duration.minutes(5);
