import { ArnFormat, Stack } from 'aws-cdk-lib';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import type { ISecret } from 'aws-cdk-lib/aws-secretsmanager';
import { grantAnyKey } from './keys.ts';

/** Secrets Manager takes this for the random end of a complete ARN. */
const LIKE_A_SUFFIX = /-\w{6}$/;

export function grantSecret(lambda: IFunction, secret: ISecret): void {
  secret.grantRead(lambda);
  grantAnyKey(lambda, 'secretsmanager', [secret.secretFullArn ?? `${secret.secretArn}-??????`]);
}

/**
 * A secret that is imported by name has a partial ARN, which finds nothing if the name is like "hash-secret". A name
 * finds only a secret of the caller's own account and Region.
 */
export function secretId(lambda: IFunction, secret: ISecret): string {
  const local = Stack.of(lambda).formatArn({
    service: 'secretsmanager',
    resource: 'secret',
    resourceName: secret.secretName,
    arnFormat: ArnFormat.COLON_RESOURCE_NAME,
  });
  return secret.secretFullArn ?? (secret.secretArn === local ? secret.secretName : secret.secretArn);
}

/** Lambda documents only ARNs for a mapping, so a partial one stays wherever it can work. */
export function secretUri(lambda: IFunction, secret: ISecret): string {
  return LIKE_A_SUFFIX.test(secret.secretArn) ? secretId(lambda, secret) : secret.secretArn;
}
