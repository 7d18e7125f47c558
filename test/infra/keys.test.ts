import { Stream } from 'aws-cdk-lib/aws-kinesis';
import { Bucket } from 'aws-cdk-lib/aws-s3';
import { Secret } from 'aws-cdk-lib/aws-secretsmanager';
import { expect, test } from 'vitest';
import { arn } from './releases.ts';
import { lakeIn, resources } from './support.ts';

/** Each grant of any key to a role, as its actions, its service and what it is for. */
function anyKey(template, role) {
  return resources(template, 'AWS::IAM::Policy', `Lake${role}Role`)
    .flatMap((policy) => policy.PolicyDocument.Statement)
    .filter(({ Resource }) => Resource === 'arn:aws:kms:*:*:key/*')
    .map(({ Action, Condition }) => [Action, ...Object.entries(Condition.StringLike).flat()].flat().join(' '))
    .map((line) => line.replace(/kms:(ViaService |EncryptionContext:)?/g, ''));
}

const writing = (bucket) => `GenerateDataKey Decrypt s3.*.amazonaws.com aws:s3:arn <${bucket}.Arn> <${bucket}.Arn>/*`;

test('without a key the functions may already use the one that a later deploy adds, for their own data only', () => {
  const template = lakeIn().template();
  expect(anyKey(template, 'Kinesis')).toEqual([
    writing('Lake'),
    'Decrypt kinesis.*.amazonaws.com aws:kinesis:arn <Stream.Arn>',
    writing('Failures'),
  ]);
  expect(anyKey(template, 'S3')).toEqual([
    writing('Lake'),
    'Decrypt s3.*.amazonaws.com aws:s3:arn <Landing.Arn> <Landing.Arn>/*',
  ]);
  expect(anyKey(template, 'Compact')).toEqual([writing('Lake')]);
});

test('imported streams, buckets and secrets can be read whatever their keys', () => {
  const template = lakeIn((stack) => ({
    streams: [Stream.fromStreamArn(stack, 'Orders', arn('kinesis', 'stream/orders'))],
    sourceBuckets: [{ bucket: Bucket.fromBucketName(stack, 'Data', 'data'), prefix: 'in/' }],
    hashSecret: Secret.fromSecretNameV2(stack, 'Hash', 'hash'),
    kafkaTopics: [
      {
        topic: 'orders',
        clusterArn: arn('kafka', 'cluster/shop/1a2b'),
        secret: Secret.fromSecretCompleteArn(stack, 'Login', arn('secretsmanager', 'secret:AmazonMSK_lake-AbCdEf')),
      },
    ],
  })).template();
  const secret = (name) =>
    `Decrypt secretsmanager.*.amazonaws.com SecretARN ${arn('secretsmanager', `secret:${name}`)}`;
  expect(anyKey(template, 'Kinesis')).toContain(
    `Decrypt kinesis.*.amazonaws.com aws:kinesis:arn ${arn('kinesis', 'stream/orders')}`,
  );
  expect(anyKey(template, 'S3')).toContain(
    'Decrypt s3.*.amazonaws.com aws:s3:arn arn:aws:s3:::data arn:aws:s3:::data/in/*',
  );
  expect(anyKey(template, 'Kafka')).toEqual([
    writing('Lake'),
    secret('hash-??????'),
    secret('AmazonMSK_lake-AbCdEf'),
    writing('Failures'),
  ]);
});

const COMPLETE = arn('secretsmanager', 'secret:hash-AbCdEf');
const FOREIGN = 'arn:aws:secretsmanager:us-east-1:210987654321:secret:hash';

test.each([
  ['fromSecretNameV2', 'hash-secret', 'hash-secret', 'hash-secret'],
  ['fromSecretNameV2', 'shop/hash', 'shop/hash', arn('secretsmanager', 'secret:shop/hash')],
  ['fromSecretCompleteArn', COMPLETE, COMPLETE, COMPLETE],
  ['fromSecretPartialArn', FOREIGN, FOREIGN, FOREIGN],
])('a secret %s("%s") is named so that it is found', (from, given, toFunction, toMapping) => {
  const template = lakeIn((stack) => {
    const secret = Secret[from](stack, 'Secret', given);
    return {
      hashSecret: secret,
      kafkaTopics: [{ topic: 'orders', bootstrapServers: ['b:9092'], secret, rootCACertificate: secret }],
    };
  }).template();
  const [lambda] = resources(template, 'AWS::Lambda::Function', 'Kafka');
  const [mapping] = resources(template, 'AWS::Lambda::EventSourceMapping', 'Kafka');
  expect(lambda.Environment.Variables.LAKEMARK_HASH_SECRET_ARN).toBe(toFunction);
  expect(mapping.SourceAccessConfigurations.map((access) => access.URI)).toEqual([toMapping, toMapping]);
});
