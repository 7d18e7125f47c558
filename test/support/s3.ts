import { onTestFinished, vi } from 'vitest';
import { s3Client } from '../../functions/runtime/clients.ts';
import { S3Store } from '../../shared/store/s3.ts';
import { startS3 } from './s3-server.ts';

/** A server that ends with the test, and stores on it that use the very client that the functions build. */
export async function loopbackS3(options = {}) {
  const server = await startS3(options);
  vi.stubEnv('AWS_ENDPOINT_URL_S3', server.endpoint);
  const client = s3Client();
  onTestFinished(async () => {
    vi.unstubAllEnvs();
    client.destroy();
    await server.close();
  });
  return {
    server,
    store: (bucket = 'lake', prefix = '') => new S3Store(client, bucket, prefix),
    /** Meets the next requests that match with these faults, one each. */
    inject(matches, ...faults) {
      server.fault = (request) => (matches(request) ? faults.shift() : undefined);
    },
  };
}
