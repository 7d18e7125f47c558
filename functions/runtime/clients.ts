import { S3Client } from '@aws-sdk/client-s3';
import { SSMClient } from '@aws-sdk/client-ssm';

/** By default the SDK waits for ever on a silent connection, which would spend a whole invocation on one request. */
export const CLIENT_OPTIONS = { requestHandler: { connectionTimeout: 3000, socketTimeout: 20_000 } } as const;

/** Otherwise requests go to the host in a queue's URL, whatever `AWS_ENDPOINT_URL` says. */
export const SQS_OPTIONS = { ...CLIENT_OPTIONS, useQueueUrlAsEndpoint: false } as const;

export function s3Client(): S3Client {
  // A stand-in for S3 has no host name for each bucket.
  const forcePathStyle = Boolean(process.env.AWS_ENDPOINT_URL_S3 ?? process.env.AWS_ENDPOINT_URL);
  return new S3Client({ ...CLIENT_OPTIONS, forcePathStyle, followRegionRedirects: true, maxAttempts: 5 });
}

export function ssmClient(): SSMClient {
  return new SSMClient(CLIENT_OPTIONS);
}
