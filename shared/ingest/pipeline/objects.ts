import type { Flags, TableFlags } from '../../flags/schema.ts';
import { resolveTable } from '../../flags/tables.ts';
import { confluentFileOf } from '../../model/file-names.ts';
import type { Body, Message } from '../../model/message.ts';
import { refuse, reject, skip } from '../../model/outcome.ts';
import type { Bookmark, Reopen } from '../decode/content.ts';
import type { CsvOptions } from '../decode/csv/layout.ts';
import { decodeObject, decodeWholeObject } from '../decode/object.ts';
import { asKafkaMessage } from '../decode/sinks.ts';
import { RecordDecoder } from '../registry/registry.ts';
import { Batch, defaultTable, ingestEvents } from './batch.ts';
import { passOverExportFile } from './dynamodb-export.ts';
import type { Pipeline } from './pipeline.ts';

const MAY_BE_TOMBSTONES = refuse(
  'unsupported_format',
  'These keys may be tombstones, which are known only by their folder. If they are, copy the file to a folder "tombstone" beside its own, and leave the sink\'s tombstone.encoded.partition at its default',
);

/** What is left of an object: the events from this number on. Without a bookmark, the earlier ones are parsed again. */
export interface Rest {
  readonly from: number;
  readonly bookmark?: Bookmark | undefined;
}

/** Streams an object or a file into the output, in batches of bounded size. Returns the rest if time ran out first. */
export async function ingestObject(
  pipeline: Pipeline,
  message: Message,
  body: Body,
  rest?: Rest & { readonly reopen: Reopen },
): Promise<Rest | undefined> {
  const { objectsAsRows, encoding, tombstonesAsDeletes } = flagsOfObject(pipeline.flags, message);
  if (objectsAsRows || message.origin.object?.asRow) {
    const event = await decodeWholeObject(body, asRow(message), encoding);
    // Only a removal is a delete.
    await ingestEvents(pipeline, [event.kind === 'tombstone' ? skip('empty_object') : event]);
    return undefined;
  }
  if (await passOverExportFile(pipeline, message, body)) return undefined;

  const ofSink = confluentFileOf(message.origin.object?.key ?? '');
  if (ofSink?.holds === 'keys' || ofSink?.holds === 'headers') {
    // Leaving the loop closes the body.
    for await (const _ of body) break;
    const mayLoseDeletes = tombstonesAsDeletes && ofSink.mayHoldTombstones;
    const event = mayLoseDeletes ? reject('object', message, MAY_BE_TOMBSTONES) : skip('sink_keys_or_headers');
    return void (await ingestEvents(pipeline, [event]));
  }
  return ingestInBatches(pipeline, message, body, rest);
}

async function ingestInBatches(
  pipeline: Pipeline,
  message: Message,
  body: Body,
  rest: (Rest & { readonly reopen: Reopen }) | undefined,
): Promise<Rest | undefined> {
  const isPlain = pipeline.flags.inputFormat === 'plain';
  let bookmark: Bookmark | undefined;
  const decoded = decodeObject(body, message, {
    ...csvOptions(pipeline.flags, message),
    decodeRecord: (record) => new RecordDecoder(pipeline.registry).decode(record),
    resume: rest?.bookmark && { bookmark: rest.bookmark, reopen: rest.reopen },
    onBookmark(latest) {
      bookmark = latest;
    },
  });
  const from = rest?.from ?? 0;
  let batch = new Batch(pipeline);
  let number = -1;
  // One batch is compressed and uploaded while the next is read.
  let storing: Promise<void> = Promise.resolve();
  // A batch that the transform cuts short is taken up again from here.
  let bookmarkOfBatch = rest?.bookmark;
  let wasCutInside = false;
  try {
    for await (const events of decoded) {
      for (const event of events.flatMap((each) => asKafkaMessage(each, isPlain))) {
        const previous = number;
        number = event.message ? (event.message.path[0] ?? 0) : Math.max(number, 0);
        if (number < from) continue;
        if ((batch.isFull || wasCutInside) && number > previous) {
          const left = await batch.transform();
          await storing;
          storing = batch.store();
          storing.catch(() => {});
          if (left !== undefined) return { from: left, bookmark: bookmarkOfBatch };
          if (pipeline.isOutOfTime?.()) return { from: number, bookmark };
          batch = new Batch(pipeline);
          bookmarkOfBatch = bookmark;
          wasCutInside = false;
        } else if (batch.isOverflowing) {
          // A continuation cannot start inside an event, such as a batch of logs, so the deadline waits for its end.
          const left = await batch.transform();
          await storing;
          await batch.store();
          if (left !== undefined) return { from: left, bookmark: bookmarkOfBatch };
          batch = new Batch(pipeline, batch);
          wasCutInside = true;
        }
        batch.add(event, number);
      }
    }
  } finally {
    await storing;
  }
  if (number < 0) batch.add(skip('empty_object'));
  const left = await batch.transform();
  await batch.store();
  return left === undefined ? undefined : { from: left, bookmark: bookmarkOfBatch };
}

/** The removal of a source object. It takes nothing from the lake, unless the object was a row. */
export function ingestRemoval(pipeline: Pipeline, message: Message): Promise<void> {
  const { objectsAsRows } = flagsOfObject(pipeline.flags, message);
  return ingestEvents(pipeline, [
    objectsAsRows ? { kind: 'tombstone', message: asRow(message) } : skip('object_removed'),
  ]);
}

export function csvOptions(flags: Flags, message: Message): CsvOptions {
  const { csvColumns, csvHeader, csvNull, csvQuotedNull, encoding } = flagsOfObject(flags, message);
  const ofTable = (table: string): TableFlags => resolveTable(flags, table).flags;
  return { csvColumns, csvHeader, csvNull, csvQuotedNull, encoding, plain: flags.inputFormat === 'plain', ofTable };
}

export function flagsOfObject(flags: Flags, message: Message): TableFlags {
  return resolveTable(flags, defaultTable(flags, message)).flags;
}

/** The same content may be put, removed and put again within a second. Only the sequencer tells those rows apart. */
function asRow(message: Message): Message {
  const { id, object } = message.origin;
  if (!object || object.asRow) return message;
  const origin = {
    ...message.origin,
    id: `${id}\n${object.sequencer ?? ''}`,
    object: { ...object, asRow: true as const },
  };
  return { ...message, origin };
}
