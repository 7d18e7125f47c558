import { createHash, randomUUID } from 'node:crypto';
import { GlueClient } from '@aws-sdk/client-glue';
import { SendMessageCommand, SQSClient } from '@aws-sdk/client-sqs';
import { ENV } from '../../shared/model/environment.ts';
import { glueCatalog } from '../../shared/tables/catalog/registration.ts';
import { CLIENT_OPTIONS, SQS_OPTIONS } from '../runtime/clients.ts';
import { worldFromEnvironment } from '../runtime/environment.ts';
import { compactHandler } from './handler.ts';

const database = process.env[ENV.glueDatabase];
const QueueUrl = process.env[ENV.compactionQueueUrl];
const sqs = new SQSClient(SQS_OPTIONS);

async function send(MessageBody: string, group: string): Promise<void> {
  // SQS allows a group's name only 128 characters of ASCII.
  const MessageGroupId = createHash('sha256').update(group).digest('hex');
  await sqs.send(
    new SendMessageCommand({ QueueUrl, MessageBody, MessageGroupId, MessageDeduplicationId: randomUUID() }),
  );
}

export const handler = compactHandler({
  ...(await worldFromEnvironment()),
  catalog: database ? glueCatalog(new GlueClient(CLIENT_OPTIONS), database) : undefined,
  send: QueueUrl ? send : undefined,
});
