import { createHash } from 'node:crypto';
import { Readable } from 'node:stream';
import { parseFlags } from '../../flags/parse.ts';
import type { FlagsInput } from '../../flags/schema.ts';
import { prepareLake } from '../../log/version.ts';
import { bytesOf } from '../../model/message.ts';
import type { RefusalCode } from '../../model/outcome.ts';
import type { ObjectStore } from '../../store/store.ts';
import { objectMessage } from '../sources/object.ts';
import { lakeOutputs } from './lake-output.ts';
import { LastSeenByTable } from './last-seen.ts';
import { ingestObject } from './objects.ts';
import { orderedOutput } from './ordered-output.ts';
import type { Output } from './pipeline.ts';
import { Report, type Summary } from './report.ts';

export interface EnrichOptions {
  readonly flags?: FlagsInput;
  /**
   * The input's file name. It gives the table of events that name none.
   * @default 'events'
   */
  readonly name?: string;
  /**
   * In epoch milliseconds. The same input, name and publish time always give the same uuids.
   * @default now
   */
  readonly publishTime?: number;
  /** Makes the hashes of `hashColumns` HMACs. */
  readonly hashSecret?: string;
}

export interface IngestOptions extends EnrichOptions {
  readonly lake: ObjectStore;
}

export interface Enriched {
  /** One JSON object each, as text: parsing it with `JSON.parse` would round wide numbers. */
  readonly rows: string[];
  /** What a lake would have quarantined. `event` counts from 0. */
  readonly refused: { readonly event: number; readonly code: RefusalCode; readonly message: string }[];
}

/** The rows for the content of a file of events, in any form that Lakemark reads. */
export async function enrich(input: string | Uint8Array, options: EnrichOptions = {}): Promise<Enriched> {
  const chunks: Buffer[] = [];
  const refused: Enriched['refused'] = [];
  await run(input, options, () =>
    orderedOutput(
      (lines) => chunks.push(lines),
      ({ code, reason, message }) => refused.push({ event: message.path[0] ?? 0, code, message: reason }),
    ),
  );
  return { rows: chunks.flatMap((chunk) => chunk.toString().split('\n').slice(0, -1)), refused };
}

/** Writes the content of a file of events to a lake's log, and what cannot be read to its quarantine. */
export async function ingest(input: string | Uint8Array, options: IngestOptions): Promise<Summary> {
  await prepareLake(options.lake);
  return run(input, options, lakeOutputs(options.lake));
}

async function run(input: string | Uint8Array, options: EnrichOptions, output: () => Output): Promise<Summary> {
  const { name = 'events', publishTime = Date.now(), hashSecret } = options;
  const bytes = bytesOf(typeof input === 'string' ? input : Buffer.from(input.buffer, input.byteOffset, input.length));
  const etag = createHash('md5').update(bytes).digest('hex');
  const message = objectMessage(name, { key: name, etag, lastModified: publishTime, metadata: {} });
  const report = new Report();
  const pipeline = {
    flags: parseFlags(options.flags),
    hashSecret,
    now: Date.now,
    output,
    report,
    lastSeen: new LastSeenByTable(),
  };
  await ingestObject(pipeline, message, Readable.from([bytes]));
  return report.summary();
}
