import { PolicyStatement } from 'aws-cdk-lib/aws-iam';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';

const BOTH = ['CreateNetworkInterface', 'DeleteNetworkInterface', 'DescribeNetworkInterfaces', 'DescribeSubnets'];
const ACTIONS = {
  function: [...BOTH, 'AssignPrivateIpAddresses', 'UnassignPrivateIpAddresses'],
  poller: [...BOTH, 'DescribeSecurityGroups', 'DescribeVpcs'],
};

/** Lambda joins a VPC through network interfaces that it makes with the function's role. */
export function grantNetwork(lambda: IFunction, user: keyof typeof ACTIONS): void {
  const actions = ACTIONS[user].map((action) => `ec2:${action}`);
  lambda.addToRolePolicy(new PolicyStatement({ actions, resources: ['*'] }));
}
