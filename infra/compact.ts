import { Duration } from 'aws-cdk-lib';
import { Rule, Schedule } from 'aws-cdk-lib/aws-events';
import { LambdaFunction } from 'aws-cdk-lib/aws-events-targets';
import type { Function as Lambda } from 'aws-cdk-lib/aws-lambda';
import { ENV } from '../shared/model/environment.ts';
import { LAKE } from '../shared/model/paths.ts';
import { grantObjects } from './folder.ts';
import { type Deployment, lakeFunction } from './function.ts';

const MEMORY_MIB = 2048;
const LONGEST_RUN_MINUTES = 15;
/** The function takes no new work this long before its deadline. */
const MINUTES_TO_FINISH = 2;

/** It is deployed even while `tableFormats` is empty, since flags change without a deploy. */
export function compactFunction(deployment: Deployment): Lambda {
  const { compactionInterval } = deployment.settings;
  const { lake, catalog } = deployment.state;
  // A run stops taking work as the next one starts, and a failed or late one is left to the next. Reserved concurrency
  // would keep them further apart, but a new account has none to reserve, and runs that overlap are safe.
  const timeout = Duration.minutes(Math.min(compactionInterval.toMinutes() + MINUTES_TO_FINISH, LONGEST_RUN_MINUTES));
  const lambda = lakeFunction(deployment, 'compact', {
    memorySize: MEMORY_MIB,
    timeout,
    retryAttempts: 0,
    maxEventAge: timeout,
    environment: { [ENV.glueDatabase]: catalog.databaseName },
  });
  grantObjects(lambda, lake, 'read', [LAKE.log, LAKE.tables]);
  grantObjects(lambda, lake, 'put', [LAKE.version, LAKE.tables]);
  grantObjects(lambda, lake, 'delete', [LAKE.pending, LAKE.tables]);
  catalog.grant(lambda, 'glue:GetTable', 'glue:CreateTable', 'glue:UpdateTable');
  new Rule(lambda, 'Schedule', { schedule: Schedule.rate(compactionInterval), targets: [new LambdaFunction(lambda)] });
  return lambda;
}
