import { Duration, Size } from 'aws-cdk-lib';
import { Stream } from 'aws-cdk-lib/aws-kinesis';
import { Key } from 'aws-cdk-lib/aws-kms';
import { Secret } from 'aws-cdk-lib/aws-secretsmanager';
import { Topic } from 'aws-cdk-lib/aws-sns';
import type { Construct } from 'constructs';
import * as z from 'zod';
import { parseDocument } from '../shared/flags/parse.ts';
import type { FlagsInput } from '../shared/flags/schema.ts';
import { didYouMean } from '../shared/model/wording.ts';
import { parseS3Uri } from '../shared/store/location.ts';
import { importBucket } from './ids.ts';
import type { LakemarkProps } from './props.ts';

const arn = (service: string) =>
  z.string().regex(new RegExp(`^arn:[\\w-]+:${service}:`), `must be an ARN of ${service}`);
const s3Uri = z.string().transform((uri, context) => {
  const parsed = parseS3Uri(uri);
  if (!parsed) context.addIssue({ code: 'custom', message: 'must be s3://bucket or s3://bucket/prefix' });
  return parsed ?? z.NEVER;
});

const contextSchema = z
  .strictObject({
    name: z.string(),
    // The construct validates them.
    flags: z.custom<FlagsInput>(),
    streamArns: z.array(arn('kinesis')),
    sources: z.array(s3Uri),
    mskTopics: z.array(z.strictObject({ clusterArn: arn('kafka'), topic: z.string() })),
    lake: s3Uri,
    encryptionKeyArn: arn('kms'),
    createEncryptionKey: z.boolean(),
    hashSecretArn: arn('secretsmanager'),
    transform: z.string(),
    transformEnvironment: z.record(z.string(), z.string()),
    alarmTopicArn: arn('sns'),
    batchSize: z.int().positive(),
    batchWindowSeconds: z.int().positive(),
    memoryMiB: z.int().positive(),
    compactionMinutes: z.int().positive(),
    compactionConcurrency: z.int(),
  })
  .partial();

/** The app's settings: `lakemark` in the context of cdk.json. */
export type AppContext = z.output<typeof contextSchema>;

export const CONTEXT_NAMES = Object.keys(contextSchema.shape);

export function readContext(scope: Construct): AppContext {
  const given: unknown = scope.node.tryGetContext('lakemark') ?? {};
  // What `--context` gives is always text.
  const parsed = contextSchema.safeParse(typeof given === 'string' ? parseDocument(given, '--context') : given);
  if (parsed.success) return parsed.data;
  const problems = parsed.error.issues.flatMap((issue) =>
    issue.code === 'unrecognized_keys' && issue.path.length === 0
      ? issue.keys.map((key) => `there is no "${key}".${didYouMean(key, CONTEXT_NAMES) || ' Flags go under "flags"'}`)
      : [`${['lakemark', ...issue.path].join('.')}: ${issue.message}`],
  );
  throw new Error(`Invalid "lakemark" context in cdk.json: ${problems.join('; ')}`);
}

/** Imports into `scope` the resources that the context names. */
export function propsOf(scope: Construct, context: AppContext): LakemarkProps {
  const { lake, encryptionKeyArn, hashSecretArn, alarmTopicArn } = context;
  return {
    flags: context.flags,
    streams: context.streamArns?.map((each, at) => Stream.fromStreamArn(scope, `Stream${at}`, each)),
    sourceBuckets: context.sources?.map(({ bucket, key }) => ({ bucket: importBucket(scope, bucket), prefix: key })),
    kafkaTopics: context.mskTopics,
    lakeBucket: lake && importBucket(scope, lake.bucket),
    lakePrefix: lake?.key,
    encryptionKey: ifGiven(encryptionKeyArn, (each) => Key.fromKeyArn(scope, 'Key', each)),
    createEncryptionKey: context.createEncryptionKey,
    hashSecret: ifGiven(hashSecretArn, (each) => Secret.fromSecretCompleteArn(scope, 'HashSecret', each)),
    transform: context.transform,
    transformEnvironment: context.transformEnvironment,
    alarmTopic: ifGiven(alarmTopicArn, (each) => Topic.fromTopicArn(scope, 'AlarmTopic', each)),
    batchSize: context.batchSize,
    maxBatchingWindow: ifGiven(context.batchWindowSeconds, Duration.seconds),
    memorySize: ifGiven(context.memoryMiB, Size.mebibytes),
    compactionInterval: ifGiven(context.compactionMinutes, Duration.minutes),
    compactionConcurrency: context.compactionConcurrency,
  };
}

function ifGiven<T, U>(value: T | undefined, convert: (value: T) => U): U | undefined {
  return value === undefined ? undefined : convert(value);
}
