import { Duration, Validations } from 'aws-cdk-lib';
import { type IStream, Stream, StreamEncryption, StreamMode } from 'aws-cdk-lib/aws-kinesis';
import { type IKey, Key } from 'aws-cdk-lib/aws-kms';
import { BlockPublicAccess, Bucket, BucketEncryption, type BucketProps, type IBucket } from 'aws-cdk-lib/aws-s3';
import { Construct } from 'constructs';
import { GlueCatalog } from './catalog.ts';
import type { Folder } from './folder.ts';
import { Inbox } from './inbox.ts';
import type { Settings } from './settings.ts';

/** Names the request metrics of the failure bucket. */
export const FAILURE_METRICS = 'FailedBatches';

/** Everything that holds data. Its ids are pinned by a test: a new id would replace the resource with an empty one. */
export class StatefulResources extends Construct {
  readonly key: IKey | undefined;
  readonly lake: Folder;
  readonly streams: readonly IStream[];
  readonly landingBucket: IBucket | undefined;
  readonly inbox: Inbox | undefined;
  /** Where Lambda leaves the batches of a stream or topic that it has given up on. */
  readonly failures: Folder;
  readonly catalog: GlueCatalog;
  readonly #settings: Settings;

  constructor(scope: Construct, id: string, settings: Settings) {
    super(scope, id);
    this.#settings = settings;
    const { removalPolicy } = settings;
    const key = settings.createEncryptionKey
      ? new Key(this, 'Key', { enableKeyRotation: true, removalPolicy })
      : settings.encryptionKey;
    this.key = key;
    this.lake = { bucket: settings.lakeBucket ?? this.#bucket('Lake'), prefix: settings.lakePrefix, key };
    this.failures = { bucket: this.#bucket('Failures', { metrics: [{ id: FAILURE_METRICS }] }), prefix: '', key };
    this.streams = settings.streams ?? [this.#stream()];
    this.catalog = new GlueCatalog(this, 'Catalog', this.lake, settings);

    // Versions let the function read an object that was overwritten while its notification waited.
    this.landingBucket = settings.sourceBuckets ? undefined : this.#bucket('Landing', { versioned: true });
    const sources = this.landingBucket ? [{ bucket: this.landingBucket }] : (settings.sourceBuckets ?? []);
    this.inbox = sources.length > 0 ? new Inbox(this, 'Inbox', sources, this.lake, removalPolicy) : undefined;
  }

  #bucket(id: string, props: BucketProps = {}): Bucket {
    const { accessLogsBucket, removalPolicy, name } = this.#settings;
    const bucket = new Bucket(this, id, {
      encryption: this.key ? BucketEncryption.KMS : BucketEncryption.S3_MANAGED,
      encryptionKey: this.key,
      bucketKeyEnabled: this.key && true,
      enforceSSL: true,
      blockPublicAccess: BlockPublicAccess.BLOCK_ALL,
      lifecycleRules: [
        {
          abortIncompleteMultipartUploadAfter: Duration.days(7),
          noncurrentVersionExpiration: props.versioned ? Duration.days(30) : undefined,
        },
      ],
      serverAccessLogsBucket: accessLogsBucket,
      serverAccessLogsPrefix: accessLogsBucket && `${name}/${id.toLowerCase()}/`,
      removalPolicy,
      ...props,
    });
    if (!accessLogsBucket) {
      Validations.of(bucket).acknowledge({
        id: 'AwsSolutions-S1',
        reason: "Access logs belong in the account's own log bucket, which the accessLogsBucket prop takes.",
      });
    }
    return bucket;
  }

  #stream(): Stream {
    const stream = new Stream(this, 'Stream', {
      streamMode: StreamMode.ON_DEMAND,
      // An outage that starts on a Friday must not outlast the records.
      retentionPeriod: Duration.days(7),
      encryption: this.key ? StreamEncryption.KMS : StreamEncryption.MANAGED,
      encryptionKey: this.key,
      removalPolicy: this.#settings.removalPolicy,
    });
    if (this.key) {
      Validations.of(stream).acknowledge({
        id: 'AwsSolutions-KDS3',
        reason: 'The deployment asks for a customer managed key in place of aws/kinesis.',
      });
    }
    return stream;
  }
}
