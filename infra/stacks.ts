import { Annotations, type App, CfnOutput, CrossStackReferences, ReferenceStrength, Stack } from 'aws-cdk-lib';
import { propsOf, readContext } from './context.ts';
import { Lakemark } from './lakemark.ts';

export interface Stacks {
  readonly state: Stack;
  readonly flags: Stack;
  readonly functions: Stack;
}

/** Three stacks, so that the functions can be destroyed and deployed again without touching data or live flags. */
export function createStacks(app: App): Stacks {
  const context = readContext(app);
  const { name = 'main' } = context;
  const stack = (part: string, holds: string) =>
    new Stack(app, `lakemark-${name}-${part}`, { description: `Lakemark ${name}: ${holds}` });
  const state = stack('state', 'the stream, buckets, queues and Glue database');
  const flags = stack('flags', 'the flags');
  const functions = stack('functions', 'the functions, alarms and dashboard');

  // An export cannot go while it is imported, and the state is deployed first, so a stream or a bucket could never be
  // given up. The functions read outputs instead. The exports stay for those of release 1, which import them.
  CrossStackReferences.of(functions).consume(ReferenceStrength.BOTH);
  Annotations.of(functions).acknowledgeWarning('@aws-cdk/core:crossStackReferencesBothTransitional');

  const lake = new Lakemark(functions, 'Lake', {
    ...propsOf(state, context),
    name,
    stateScope: state,
    flagsScope: flags,
  });

  addOutputs(state, {
    StreamName: lake.streams.map((stream) => stream.streamName).join(','),
    LandingBucket: lake.landingBucket?.bucketName,
    LakeBucket: lake.lakeBucket.bucketName,
    Lake: lake.lakeUri,
    FailureBucket: lake.failureBucket.bucketName,
    DeadLetterQueueUrl: lake.deadLetterQueue?.queueUrl,
    Database: lake.databaseName,
    WorkGroup: lake.workGroupName,
  });
  addOutputs(flags, { Flags: `ssm:${lake.flagsPath}` });
  addOutputs(functions, {
    Dashboard: lake.dashboard.dashboardName,
    CompactionRole: lake.functions.compact?.role?.roleArn,
  });
  return { state, flags, functions };
}

function addOutputs(stack: Stack, outputs: Readonly<Record<string, string | undefined>>): void {
  for (const [key, value] of Object.entries(outputs)) {
    if (value) new CfnOutput(stack, `${key}Output`, { key, value });
  }
}
