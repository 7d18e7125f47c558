import { type Function as Lambda, RecursiveLoop } from 'aws-cdk-lib/aws-lambda';
import { ENV } from '../shared/model/environment.ts';
import { grantAnyKeyOf, grantList, grantObjects } from './folder.ts';
import { type Deployment, ingestFunction } from './function.ts';
import { MAPPING_METRICS } from './metrics.ts';

export function s3Function(deployment: Deployment): Lambda | undefined {
  const { inbox } = deployment.state;
  if (!inbox) return undefined;
  const lambda = ingestFunction(deployment, 's3', {
    environment: { [ENV.queueUrl]: inbox.queue.queueUrl },
    // A large object is a chain of continuations through the function's own queue, which Lambda would cut as a loop.
    // A real loop is refused at synth, and the handler skips the lake's own objects.
    recursiveLoop: RecursiveLoop.ALLOW,
  });
  for (const folder of inbox.folders) {
    grantObjects(lambda, folder, 'readVersions');
    grantList(lambda, folder);
  }
  grantAnyKeyOf(lambda, inbox.folders, 'read');
  inbox.queue.grantConsumeMessages(lambda);
  inbox.queue.grant(lambda, 'sqs:SendMessage');
  lambda.addEventSourceMapping('Inbox', {
    eventSourceArn: inbox.queue.queueArn,
    batchSize: 10,
    maxConcurrency: deployment.settings.s3Concurrency,
    reportBatchItemFailures: true,
    metricsConfig: MAPPING_METRICS,
  });
  return lambda;
}
