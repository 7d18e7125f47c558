import { Duration, type RemovalPolicy, Resource, Stack, Token, Validations } from 'aws-cdk-lib';
import { Match, Rule } from 'aws-cdk-lib/aws-events';
import { SqsQueue } from 'aws-cdk-lib/aws-events-targets';
import { CfnBucket, EventType, type IBucket } from 'aws-cdk-lib/aws-s3';
import { SqsDestination } from 'aws-cdk-lib/aws-s3-notifications';
import { type IQueue, Queue, QueueEncryption } from 'aws-cdk-lib/aws-sqs';
import { Construct } from 'constructs';
import { LAKE } from '../shared/model/paths.ts';
import { INGEST_TIMEOUT } from './defaults.ts';
import type { Folder } from './folder.ts';
import { importBucket, stableId } from './ids.ts';
import type { BucketSource } from './props.ts';
import { checkPrefix, refuseProp } from './settings.ts';

/** The queue in which the notifications of the source buckets wait for the S3 function. */
export class Inbox extends Construct {
  readonly queue: IQueue;
  readonly deadLetterQueue: IQueue;
  readonly folders: readonly Folder[];

  constructor(scope: Construct, id: string, sources: readonly BucketSource[], lake: Folder, policy: RemovalPolicy) {
    super(scope, id);
    this.folders = sources.map(({ bucket, prefix = '' }) => ({ bucket, prefix, key: lake.key }));
    checkSources(this, this.folders, lake);

    // Messages name objects and hold no rows. A customer managed key would have to trust S3 and EventBridge.
    const common = {
      encryption: QueueEncryption.SQS_MANAGED,
      enforceSSL: true,
      retentionPeriod: Duration.days(14),
      removalPolicy: policy,
    };
    this.deadLetterQueue = new Queue(this, 'DeadLetters', common);
    this.queue = new Queue(this, 'Queue', {
      ...common,
      // A message keeps its age when it moves, so this leaves a dead letter a week at least.
      retentionPeriod: Duration.days(7),
      // As AWS advises, so that a batch that is throttled is tried again before its messages count another receive.
      visibilityTimeout: Duration.seconds(6 * INGEST_TIMEOUT.toSeconds()),
      deadLetterQueue: { queue: this.deadLetterQueue, maxReceiveCount: 10 },
    });
    for (const source of sources) {
      // Two imports of one bucket would each rewrite its notifications, and the later could drop the earlier's.
      const { bucket } = sources.find((other) => isSameBucket(other.bucket, source.bucket)) ?? source;
      this.#listen({ ...source, bucket });
    }
    acknowledgeNotificationsHandler(Stack.of(this));
  }

  #listen({ bucket, prefix = '', eventBridge }: BucketSource): void {
    const elsewhere = Stack.of(bucket) !== Stack.of(this);
    const owned = Resource.isOwnedResource(bucket);
    // CDK sets notifications in the bucket's stack, which cannot name our queue while we name its bucket.
    const local = elsewhere && !owned ? importBucket(this, bucket.bucketName) : bucket;
    if (eventBridge ?? (elsewhere && owned)) {
      local.enableEventBridgeNotification();
      new Rule(this, stableId(this, 'Rule', bucket.bucketName, prefix), {
        eventPattern: {
          source: ['aws.s3'],
          detailType: ['Object Created', 'Object Deleted'],
          detail: { bucket: { name: [bucket.bucketName] }, ...(prefix && { object: { key: Match.prefix(prefix) } }) },
        },
        targets: [new SqsQueue(this.queue)],
      });
      return;
    }
    if (elsewhere && owned) {
      refuseProp(
        this,
        `eventBridge is false for ${bucket.node.path}, which would tie two stacks in a cycle: leave it out`,
      );
    }
    const filters = prefix ? [{ prefix: formEncoded(prefix) }] : [];
    for (const event of [EventType.OBJECT_CREATED, EventType.OBJECT_REMOVED]) {
      local.addEventNotification(event, new SqsDestination(this.queue), ...filters);
    }
  }
}

function checkSources(scope: Construct, sources: readonly Folder[], lake: Folder): void {
  const output = Object.values(LAKE).map((path) => ({ ...lake, prefix: lake.prefix + path }));
  for (const [at, source] of sources.entries()) {
    const prop = `sourceBuckets[${at}]`;
    checkPrefix(scope, `${prop}.prefix`, source.prefix);
    const seen = output.find((folder) => overlap(folder, source));
    if (seen) {
      refuseProp(
        scope,
        `${prop} (prefix "${source.prefix}") would see the lake's own output in "${seen.prefix}": give it a prefix outside the lake, or move the lake with lakePrefix or lakeBucket`,
      );
    }
    const first = sources.findIndex((other) => overlap(other, source));
    if (first < at)
      refuseProp(scope, `${prop} (prefix "${source.prefix}") overlaps sourceBuckets[${first}]: keep the wider`);
  }
}

function overlap(a: Folder, b: Folder): boolean {
  return isSameBucket(a.bucket, b.bucket) && (a.prefix.startsWith(b.prefix) || b.prefix.startsWith(a.prefix));
}

function isSameBucket(a: IBucket, b: IBucket): boolean {
  return namesOf(a).some((name) => namesOf(b).includes(name));
}

/** A bucket that was created with a name still answers with a token, and may be imported elsewhere by that name. */
function namesOf(bucket: IBucket): string[] {
  const resource = bucket.node.defaultChild;
  const given = resource instanceof CfnBucket ? Stack.of(bucket).resolve(resource.bucketName) : undefined;
  return typeof given === 'string' ? [bucket.bucketName, given] : [bucket.bucketName];
}

/** S3 compares a filter with the key as a notification spells it. */
function formEncoded(prefix: string): string {
  if (Token.isUnresolved(prefix)) return prefix;
  return new URLSearchParams({ prefix }).toString().slice('prefix='.length).replaceAll('%2F', '/');
}

function acknowledgeNotificationsHandler(stack: Stack): void {
  const handler = stack.node.children.find((child) => child.node.id.startsWith('BucketNotificationsHandler'));
  if (!handler) return;
  Validations.of(handler).acknowledge({
    id: 'AwsSolutions-IAM4',
    reason: "CDK's own function that sets bucket notifications writes its logs through AWSLambdaBasicExecutionRole.",
  });
}
