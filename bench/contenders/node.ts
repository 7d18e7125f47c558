// What a user would otherwise run in Lambda, tuned for these workloads.
import { createReadStream } from 'node:fs';
import { join } from 'node:path';
import type { Context, KinesisStreamRecord } from 'aws-lambda';
import { CUT } from '../../shared/ingest/pipeline/batch.ts';
import { type Contender, eventOf, type Job, OBJECT } from '../job.ts';
import { WORKLOADS } from '../workloads.ts';
import { LOSSLESS, type Reader, ROUNDING } from './changes.ts';
import { Files, sortable } from './files.ts';

/** Holds the largest record that Kinesis takes. */
const decoded = Buffer.allocUnsafe(10 * 1024 * 1024);

export const plain: Contender = async (job) => handler(job, ROUNDING[WORKLOADS[job.workload].producer]);

export const lossless: Contender = async (job) => handler(job, LOSSLESS[WORKLOADS[job.workload].producer]);

/** No handler at all: only the decoding and parsing of every event. */
export const yardstick: Contender = async (job) => {
  const { Records } = eventOf(job);
  if (WORKLOADS[job.workload].trigger === 's3') {
    return async () => {
      for await (const lines of linesOf(job)) for (const line of lines) JSON.parse(line);
    };
  }
  return async () => {
    for (const record of Records) JSON.parse(textOf(record));
  };
};

/** Its batch utility serves streams, not objects. Its Kinesis schema is left out: it tries to gunzip every record. */
export const powertools: Contender = async (job) => {
  const { trigger, producer } = WORKLOADS[job.workload];
  if (trigger === 's3') return undefined;
  const { BatchProcessor, EventType, processPartialResponse } = await import('@aws-lambda-powertools/batch');
  const processor = new BatchProcessor(EventType.KinesisDataStreams);
  const event = eventOf(job);
  const files = new Files(job);
  const onRecord = (record: KinesisStreamRecord): void => add(files, ROUNDING[producer], record);

  return async () => {
    files.begin(shardOf(event.Records));
    await processPartialResponse(event, onRecord, processor, { context: {} as Context });
    await files.write();
  };
};

function handler(job: Job, read: Reader): () => Promise<void> {
  const { Records } = eventOf(job);
  const files = new Files(job);
  if (WORKLOADS[job.workload].trigger === 'kinesis') {
    return () => {
      files.begin(shardOf(Records));
      for (const record of Records) add(files, read, record);
      return files.write();
    };
  }
  return async () => {
    files.begin(`s3://${OBJECT.bucket}/${OBJECT.key}`);
    const object = `${OBJECT.key}!`;
    let n = 0;
    let size = 0;
    for await (const lines of linesOf(job)) {
      for (const line of lines) {
        const offset = `${n}`;
        files.add(read(line), OBJECT.time, offset, n++ === 0 ? object : object + sortable(offset), 'null');
        size += line.length;
      }
      if (size < CUT.size) continue;
      await files.write();
      size = 0;
    }
    await files.write();
  };
}

function add(files: Files, read: Reader, record: KinesisStreamRecord): void {
  const { approximateArrivalTimestamp, sequenceNumber, partitionKey } = record.kinesis;
  const key = `"${decoded.toString('base64', 0, decoded.write(partitionKey))}"`;
  const time = Math.round(approximateArrivalTimestamp * 1000);
  files.add(read(textOf(record)), time, sequenceNumber, sortable(sequenceNumber), key);
}

function textOf(record: KinesisStreamRecord): string {
  return decoded.toString('utf8', 0, decoded.write(record.kinesis.data, 'base64'));
}

function shardOf([first]: readonly KinesisStreamRecord[]): string {
  return `${first?.eventSourceARN.split('/')[1]}/${first?.eventID.split(':')[0]}`;
}

async function* linesOf(job: Job): AsyncIterable<string[]> {
  let rest = '';
  for await (const text of createReadStream(join(job.input, OBJECT.key), {
    encoding: 'utf8',
    highWaterMark: 256 * 1024,
  })) {
    const lines = (rest + text).split('\n');
    rest = lines.pop() as string;
    yield lines;
  }
}
