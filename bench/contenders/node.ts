// What a user would otherwise run in Lambda.
import { createReadStream } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import type { Context, KinesisStreamRecord } from 'aws-lambda';
import { CUT } from '../../shared/ingest/pipeline/batch.ts';
import { GZIP_LEVEL } from '../../shared/log/write.ts';
import { type Contender, eventOf, type Job, OBJECT } from '../job.ts';
import { WORKLOADS } from '../workloads.ts';
import { type Delivery, plainRow, sortable } from './plain-row.ts';

type Parse = (text: string) => unknown;

const { rawJSON } = JSON as unknown as { rawJSON(text: string): unknown };

/** Only a number that would not come back as it was sent is kept as text. */
const parseLosslessly: Parse = (text) =>
  JSON.parse(text, (_, value: unknown, context?: { source: string }) =>
    typeof value === 'number' && context && String(value) !== context.source ? rawJSON(context.source) : value,
  );

export const plain: Contender = async (job) => handler(job, JSON.parse);

export const lossless: Contender = async (job) => handler(job, parseLosslessly);

/** No handler at all: only the decoding and parsing that the plain one starts with. */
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

/** Its batch utility and parser serve streams, not objects. */
export const powertools: Contender = async (job) => {
  if (WORKLOADS[job.workload].trigger === 's3') return undefined;
  const { BatchProcessor, EventType, processPartialResponse } = await import('@aws-lambda-powertools/batch');
  const { KinesisDataStreamRecord } = await import('@aws-lambda-powertools/parser/schemas/kinesis');
  const processor = new BatchProcessor(EventType.KinesisDataStreams);
  const event = eventOf(job);

  return async () => {
    const files = new Files(job);
    const onRecord = async (record: KinesisStreamRecord): Promise<void> =>
      files.add(KinesisDataStreamRecord.parse(record).kinesis.data, deliveryOf(record));
    await processPartialResponse(event, onRecord, processor, { context: {} as Context });
    await files.write();
  };
};

function handler(job: Job, parse: Parse): () => Promise<void> {
  const { Records } = eventOf(job);
  if (WORKLOADS[job.workload].trigger === 'kinesis') {
    return () => {
      const files = new Files(job);
      for (const record of Records) files.add(parse(textOf(record)), deliveryOf(record));
      return files.write();
    };
  }
  const source = `s3://${OBJECT.bucket}/${OBJECT.key}`;
  return async () => {
    const files = new Files(job);
    let n = 0;
    let size = 0;
    for await (const lines of linesOf(job)) {
      for (const line of lines) {
        const order = `${OBJECT.key}!${n ? sortable(n) : ''}`;
        files.add(parse(line), {
          id: `${source}:${n}`,
          time: OBJECT.time,
          offset: String(n++),
          source,
          order,
          key: undefined,
        });
        size += line.length;
      }
      if (size >= CUT.size) [size] = [0, await files.write()];
    }
    await files.write();
  };
}

/** One file for each table. */
class Files {
  readonly #job: Job;
  readonly #now = new Date().toISOString();
  readonly #tables = new Map<string, string[]>();
  #written = 0;

  constructor(job: Job) {
    this.#job = job;
  }

  add(event: unknown, delivery: Delivery): void {
    const [table, line] = plainRow(WORKLOADS[this.#job.workload].producer, event, delivery, this.#now);
    const lines = this.#tables.get(table);
    if (lines) lines.push(line);
    else this.#tables.set(table, [line]);
  }

  async write(): Promise<void> {
    const { output, gzip: gzipped } = this.#job;
    await mkdir(output, { recursive: true });
    await Promise.all(
      [...this.#tables].map(async ([table, lines]) => {
        const bytes = Buffer.from(`${lines.join('\n')}\n`);
        const path = join(output, `${table}-${this.#written++}.jsonl${gzipped ? '.gz' : ''}`);
        await writeFile(
          path,
          gzipped ? await promisify(gzip)(bytes, { level: GZIP_LEVEL, chunkSize: 256 * 1024 }) : bytes,
        );
      }),
    );
    this.#tables.clear();
  }
}

function textOf(record: KinesisStreamRecord): string {
  return Buffer.from(record.kinesis.data, 'base64').toString();
}

function deliveryOf({ eventID, eventSourceARN, kinesis }: KinesisStreamRecord): Delivery {
  return {
    id: eventID,
    time: Math.round(kinesis.approximateArrivalTimestamp * 1000),
    offset: kinesis.sequenceNumber,
    source: `${eventSourceARN.split('/')[1]}/${eventID.split(':')[0]}`,
    order: sortable(kinesis.sequenceNumber),
    key: kinesis.partitionKey,
  };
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
