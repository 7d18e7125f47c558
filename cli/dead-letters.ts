import {
  ChangeMessageVisibilityCommand,
  DeleteMessageCommand,
  ReceiveMessageCommand,
  SQSClient,
} from '@aws-sdk/client-sqs';
import { SQS_OPTIONS, s3Client } from '../functions/runtime/clients.ts';
import { type DeadLetter, replayDeadLetters } from '../shared/operations/replay/failures.ts';
import type { Replay, Replayed } from '../shared/operations/replay/replay.ts';
import { S3Store } from '../shared/store/s3.ts';

/** Without a wait SQS asks only some of its servers, and may find nothing in a queue that is not empty. */
const WAIT_SECONDS = 3;
/** After an interrupted replay, the messages that it held come back this much later. */
const HIDDEN_SECONDS = 900;

export function replayQueue(replay: Replay, queueUrl: string): Promise<Replayed> {
  const s3 = s3Client();
  return replayDeadLetters(replay, messagesIn(queueUrl), (bucket) => new S3Store(s3, bucket));
}

/** Each message once. Those that were not removed are made visible again at the end. */
async function* messagesIn(QueueUrl: string): AsyncIterable<DeadLetter> {
  const region = /^https:\/\/sqs\.([a-z\d-]+)\./.exec(QueueUrl)?.[1];
  const sqs = new SQSClient({ ...SQS_OPTIONS, ...(region && { region }) });
  const held = new Map<string, string | undefined>();
  try {
    for (;;) {
      const { Messages: [message] = [] } = await sqs.send(
        new ReceiveMessageCommand({ QueueUrl, WaitTimeSeconds: WAIT_SECONDS, VisibilityTimeout: HIDDEN_SECONDS }),
      );
      if (!message) return;
      const { MessageId: id = '', Body: body = '', ReceiptHandle } = message;
      const tried = held.has(id);
      held.set(id, ReceiptHandle);
      if (tried) continue;
      const remove = async () => {
        await sqs.send(new DeleteMessageCommand({ QueueUrl, ReceiptHandle }));
        held.delete(id);
      };
      yield { id, body, remove };
    }
  } finally {
    for (const ReceiptHandle of held.values()) {
      // A message whose time has passed is refused here, and is visible already.
      await sqs
        .send(new ChangeMessageVisibilityCommand({ QueueUrl, ReceiptHandle, VisibilityTimeout: 0 }))
        .catch(() => {});
    }
  }
}
