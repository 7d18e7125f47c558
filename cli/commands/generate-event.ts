import { basename } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { Argument } from 'commander';
import { decodeObject } from '../../shared/ingest/decode/object.ts';
import { kafkaEvent, kinesisEvent, type SampleRecord, s3Event } from '../../shared/ingest/sources/samples.ts';
import { UsageError } from '../../shared/model/errors.ts';
import { findInputs, type Input } from '../inputs.ts';
import { command, type FlagsOptions, loadFlags } from '../options.ts';
import { print } from '../terminal.ts';

type GenerateEventOptions = FlagsOptions & { name?: string; key?: string };

export default command(
  'generate-event',
  'Wraps the events in a file as Lambda would deliver them, for "lakemark invoke".',
  'lakemark generate-event kinesis changes.jsonl > event.json',
  'lakemark generate-event s3 landing/orders/1.jsonl --key orders/1.jsonl > event.json',
)
  .addArgument(new Argument('<trigger>').choices(['kinesis', 's3', 'kafka']))
  .argument('<file>', 'a file of events, or - for standard input')
  .option('--name <name>', 'the stream or topic (default: the stem of the file), or the bucket (default: landing)')
  .option('--key <key>', "the key of each record, or of the object (whose default is the file's name)")
  .action(async (trigger: string, file: string, options: GenerateEventOptions) => {
    const { csvColumns, inputFormat } = await loadFlags(options);
    const [input, ...others] = await findInputs([file]);
    if (!input || others.length > 0) throw new UsageError(`${file} holds several files. Name one of them`);
    const { message, body } = await input.open();
    const time = message.publishTime;
    const etag = message.origin.object?.etag ?? '';

    let event: unknown;
    if (trigger === 's3') {
      const { name: bucket = 'landing', key = basename(file) } = options;
      event = s3Event({ bucket, key, time, etag, size: (await buffer(body)).length });
    } else {
      const records = await recordsOf(
        input,
        decodeObject(body, message, { csvColumns, plain: inputFormat === 'plain' }),
      );
      const keyed = records.map((record) => ({ ...record, key: options.key }));
      const sample = { name: options.name ?? message.origin.table, time, salt: etag.replaceAll('-', '').slice(0, 12) };
      event = trigger === 'kinesis' ? kinesisEvent(keyed, sample) : kafkaEvent(keyed, sample);
    }
    await print(`${JSON.stringify(event, null, 2)}\n`);
  });

/** One record for each event, the bad ones too. */
async function recordsOf(input: Input, decoded: ReturnType<typeof decodeObject>): Promise<SampleRecord[]> {
  const records: SampleRecord[] = [];
  for await (const events of decoded) {
    for (const event of events) {
      if (event.kind === 'skip') continue;
      if (event.kind === 'rejection' && event.scope === 'object') {
        throw new UsageError(`${input.name}: ${event.reason}`);
      }
      records.push({ data: event.kind === 'document' && event.csv ? event.object.text : event.message.data });
    }
  }
  return records;
}
