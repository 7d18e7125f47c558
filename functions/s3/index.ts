import { SendMessageCommand, SQSClient } from '@aws-sdk/client-sqs';
import * as z from 'zod';
import { ENV } from '../../shared/model/environment.ts';
import { FolderStore } from '../../shared/store/folder.ts';
import { S3Store } from '../../shared/store/s3.ts';
import type { ObjectStore, OpenObject, Pin } from '../../shared/store/store.ts';
import { SQS_OPTIONS, s3Client } from '../runtime/clients.ts';
import { worldFromEnvironment } from '../runtime/environment.ts';
import { s3Handler } from './handler.ts';

/** A folder keeps no versions, and a sample event's ETag is not that of the file at hand. */
class StandInBucket extends FolderStore {
  override open(key: string, _pin?: Pin, start?: number): Promise<OpenObject | 'missing' | 'replaced'> {
    return super.open(key, {}, start);
  }
}

const s3 = s3Client();
const sqs = new SQSClient(SQS_OPTIONS);
const QueueUrl = process.env[ENV.queueUrl];
const folders = new Map(
  Object.entries(z.record(z.string(), z.string()).parse(JSON.parse(process.env[ENV.buckets] || '{}'))),
);

function bucket(name: string): ObjectStore {
  const folder = folders.get(name);
  return folder === undefined ? new S3Store(s3, name) : new StandInBucket(folder);
}

async function enqueue(MessageBody: string): Promise<void> {
  await sqs.send(new SendMessageCommand({ QueueUrl, MessageBody }));
}

export const handler = s3Handler({
  ...(await worldFromEnvironment(s3)),
  bucket,
  enqueue: QueueUrl ? enqueue : undefined,
});
