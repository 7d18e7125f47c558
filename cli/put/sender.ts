import { setTimeout as sleep } from 'node:timers/promises';
import {
  type KinesisClient,
  type KinesisServiceException,
  PutRecordsCommand,
  type PutRecordsResultEntry,
} from '@aws-sdk/client-kinesis';
import { compressed, isLarge, type StreamRecord, sizeOf } from './records.ts';

const REQUEST = { records: 500, bytes: 4 * 1024 * 1024 };
/** Sending fails after this many requests in a row in which Kinesis took no record. */
const ATTEMPTS = 8;
const TRANSIENT = /Throughput|Throttl|InternalFailure/;
/** How Kinesis refuses a whole request for what is in it. */
const INVALID = /^(?:Validation|InvalidArgument)Exception$/;
/** More would not fit into Lambda's 6 MiB as base64, with a record's other fields. */
const DELIVERABLE_BYTES = 4.5 * 1024 * 1024 - 4096;

/** Sends records in order, one request at a time. */
export class Sender {
  sent = 0;
  /** Records whose order matters, and which a later one with their partition key passed while they were refused. */
  overtaken = 0;
  readonly #client: Pick<KinesisClient, 'send'>;
  readonly #stream: { readonly StreamARN: string } | { readonly StreamName: string };
  readonly #pause: (ms: number) => Promise<void>;
  readonly #keys = new Set<string>();
  #records: StreamRecord[] = [];
  #bytes = 0;

  constructor(client: Pick<KinesisClient, 'send'>, stream: string, pause: (ms: number) => Promise<void> = sleep) {
    this.#client = client;
    this.#stream = stream.startsWith('arn:') ? { StreamARN: stream } : { StreamName: stream };
    this.#pause = pause;
  }

  /** Returns why not, if the record is too large to be sent. Any other failure is thrown. */
  async add(given: StreamRecord): Promise<string | undefined> {
    const record = isLarge(given) ? compressed(given) : given;
    if (isLarge(record)) return this.#sendAlone(record);
    const bytes = sizeOf(record);
    // Kinesis promises no order within a request, so the next change to a row waits until the last has been taken.
    // Doing that for a whole table would mean a request for each event.
    const mustWait = record.needsOrder && record.keyedBy !== 'table' && this.#keys.has(record.PartitionKey);
    if (mustWait || this.#records.length === REQUEST.records || this.#bytes + bytes > REQUEST.bytes) await this.flush();
    this.#records.push(record);
    this.#keys.add(record.PartitionKey);
    this.#bytes += bytes;
    return undefined;
  }

  /** A stream that does not take it refuses the whole request. */
  async #sendAlone(record: StreamRecord): Promise<string | undefined> {
    const size = `it has ${sizeOf(record)} bytes even when compressed`;
    if (sizeOf(record) > DELIVERABLE_BYTES) return `${size}, which is more than Lambda can be given`;
    await this.flush();
    this.#records.push(record);
    try {
      await this.flush();
      return undefined;
    } catch (error) {
      if (!isForSize(error)) throw error;
      // Its message is left out, since that may quote the whole record.
      return `${size}, and the stream refused it with ${error.name}. A stream takes 1 MiB unless its maximum record size is raised`;
    }
  }

  /** The call succeeds even when some of its records fail. Only those are sent again. */
  async flush(): Promise<void> {
    let waiting = this.#records;
    [this.#records, this.#bytes] = [[], 0];
    this.#keys.clear();
    const overtaken = new Set<StreamRecord>();
    for (let fruitless = 0; waiting.length > 0; ) {
      const results = await this.#put(waiting);
      const refused = waiting.filter((_, at) => !results[at]?.SequenceNumber);
      this.sent += waiting.length - refused.length;
      for (const record of overtakenIn(waiting, results)) overtaken.add(record);
      fruitless = refused.length < waiting.length ? 0 : fruitless + 1;

      const errors = results.filter((result) => result.ErrorCode);
      const lasting = errors.find(({ ErrorCode = '' }) => !TRANSIENT.test(ErrorCode));
      if (lasting || fruitless === ATTEMPTS) {
        const { ErrorCode, ErrorMessage } = lasting ?? errors[0] ?? {};
        throw new Error(`Kinesis refuses records with ${ErrorCode}: ${ErrorMessage}`);
      }
      if (refused.length > 0) await this.#pause(100 * 2 ** fruitless * (1 + Math.random()));
      waiting = refused;
    }
    this.overtaken += overtaken.size;
  }

  async #put(records: readonly StreamRecord[]): Promise<PutRecordsResultEntry[]> {
    const Records = records.map(({ Data, PartitionKey }) => ({ Data, PartitionKey }));
    return (await this.#client.send(new PutRecordsCommand({ ...this.#stream, Records }))).Records ?? [];
  }
}

function isForSize(error: unknown): error is Error {
  const status = (error as Partial<KinesisServiceException> | undefined)?.$metadata?.httpStatusCode;
  return error instanceof Error && (INVALID.test(error.name) || status === 413);
}

function overtakenIn(records: readonly StreamRecord[], results: readonly PutRecordsResultEntry[]): StreamRecord[] {
  const lastTaken = new Map<string, number>();
  for (const [at, record] of records.entries()) if (results[at]?.SequenceNumber) lastTaken.set(record.PartitionKey, at);
  return records.filter(
    (record, at) => record.needsOrder && !results[at]?.SequenceNumber && at < (lastTaken.get(record.PartitionKey) ?? 0),
  );
}
