// The templates that a release makes of a few configurations. fixtures/release-1.json.gz was recorded with:
//   mkdir OLD && git archive 1e20c01 | tar -x -C OLD && ln -s "$PWD/node_modules" "$PWD/dist" OLD
//   node --import tsx --import ./test/support/guard.mjs test/infra/releases.ts OLD test/infra/fixtures/release-1.json.gz
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { gzipSync } from 'node:zlib';
import { App, Stack } from 'aws-cdk-lib';
import { Bucket } from 'aws-cdk-lib/aws-s3';
import { Secret } from 'aws-cdk-lib/aws-secretsmanager';

export const arn = (service, resource) => `arn:aws:${service}:us-east-1:123456789012:${resource}`;

const CLUSTER = arn('kafka', 'cluster/shop/1a2b');

/** The app as release 1's cdk.json configures it, which a user has edited and so keeps. */
export const theApp = (lakemark) => ({
  context: {
    lakemark,
    '@aws-cdk/aws-iam:minimizePolicies': true,
    '@aws-cdk/core:defaultCrossStackReferences': 'strong',
  },
  build: ({ createStacks }, app) => createStacks(app),
});

export const CONFIGURATIONS = {
  'the app': theApp({}),
  'the app with a key and many rules': theApp({
    createEncryptionKey: true,
    flags: { tables: Object.fromEntries(Array.from({ length: 200 }, (_, n) => [`public.t${n}`, { sourceTag: 'a' }])) },
  }),
  'the app with resources of its own': theApp({
    streamArns: [arn('kinesis', 'stream/orders')],
    sources: ['s3://data/exports/'],
    mskTopics: [{ clusterArn: CLUSTER, topic: 'orders' }],
    lake: 's3://data/lake',
    encryptionKeyArn: arn('kms', 'key/1a2b3c4d-1a2b-1a2b-1a2b-1a2b3c4d5e6f'),
    hashSecretArn: arn('secretsmanager', 'secret:pepper-AbCdEf'),
  }),
  'the construct with topics': {
    build({ Lakemark }, app) {
      const stack = new Stack(app, 'Shop');
      const secret = Secret.fromSecretNameV2(stack, 'Login', 'shop/login');
      const kafkaTopics = [
        { topic: 'orders', clusterArn: CLUSTER, consumerGroupId: 'lake' },
        { topic: 'clicks', bootstrapServers: ['broker.example.com:9092'], consumerGroupId: 'clicks', secret },
      ];
      new Lakemark(stack, 'Lake', { kafkaTopics });
    },
  },
  'the construct with its state in another stack': {
    build({ Lakemark }, app) {
      const stateScope = new Stack(app, 'Data');
      new Lakemark(new Stack(app, 'Shop'), 'Lake', {
        stateScope,
        createEncryptionKey: true,
        hashSecret: new Secret(stateScope, 'Pepper'),
        sourceBuckets: [{ bucket: new Bucket(stateScope, 'Exports'), prefix: 'dms/' }],
      });
    },
  },
};

/** Each stack's template by its name, in the order of a deploy. `root` is a checkout of the release. */
export async function templatesOf({ context, build }, root = '.') {
  const release = {
    ...(await import(resolve(root, 'infra/stacks.ts'))),
    ...(await import(resolve(root, 'infra/lakemark.ts'))),
  };
  const outdir = mkdtempSync(join(tmpdir(), 'lakemark-release-'));
  try {
    const app = new App({ outdir, context, stackTraces: false });
    build(release, app);
    const { stacks } = app.synth();
    return Object.fromEntries(stacks.map((stack) => [stack.stackName, stack.template]));
  } finally {
    rmSync(outdir, { recursive: true });
  }
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const [root, file] = process.argv.slice(2);
  const recorded = {};
  for (const [name, each] of Object.entries(CONFIGURATIONS)) recorded[name] = await templatesOf(each, root);
  writeFileSync(file, gzipSync(JSON.stringify(recorded)));
}
