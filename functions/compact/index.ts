import { createHash, randomUUID } from 'node:crypto';
import { GlueClient } from '@aws-sdk/client-glue';
import { SendMessageCommand, SQSClient } from '@aws-sdk/client-sqs';
import { THREAD_FILE, Threads, threadCount } from '../../shared/compaction/threads.ts';
import { ENV } from '../../shared/model/environment.ts';
import { glueCatalog } from '../../shared/tables/catalog/registration.ts';
import { CLIENT_OPTIONS, SQS_OPTIONS } from '../runtime/clients.ts';
import { worldFromEnvironment } from '../runtime/environment.ts';
import { compactHandler } from './handler.ts';

/** Lambda shows more cores than a function may use in full. */
const MIB_PER_CORE = 1769;

const mib = Number(process.env.AWS_LAMBDA_FUNCTION_MEMORY_SIZE ?? Infinity);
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
  threads: new Threads(
    new URL(THREAD_FILE, import.meta.url),
    threadCount(Math.round(mib / MIB_PER_CORE), mib * 2 ** 20),
  ),
  send: QueueUrl ? send : undefined,
});
