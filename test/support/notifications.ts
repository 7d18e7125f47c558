import { s3Event } from '../../shared/ingest/sources/samples.ts';
import { PUBLISHED } from './lake.ts';

/** Puts an object in a deployment's landing bucket, and returns what `s3Event` and `bridged` take. */
export async function upload({ landing }, key, content) {
  await landing.put(key, Buffer.from(content));
  return { bucket: 'landing', key, time: PUBLISHED, etag: (await landing.open(key)).etag };
}

/** Uploads an object and has the S3 function read it. */
export async function notified(lakemark, key, content, context = undefined) {
  return lakemark.s3(s3Event(await upload(lakemark, key, content)), context);
}

export function bridged({ bucket, key, time, etag, versionId }, type = 'Object Created', detail = {}) {
  return {
    source: 'aws.s3',
    'detail-type': type,
    time: new Date(time).toISOString(),
    detail: { bucket: { name: bucket }, object: { key, etag, 'version-id': versionId }, ...detail },
  };
}
