// What `put` and `generate-event` share: the events of a file as the records of a stream.
import type { Flags } from '../shared/flags/schema.ts';
import { decodeObject } from '../shared/ingest/decode/object.ts';
import { csvOptions } from '../shared/ingest/pipeline/objects.ts';
import { dmsRecordOf } from '../shared/ingest/producers/dms.ts';
import { UsageError } from '../shared/model/errors.ts';
import type { Decoded, Skip } from '../shared/model/outcome.ts';
import type { OpenInput } from './inputs.ts';

export interface FileEvent {
  readonly event: Exclude<Decoded, Skip>;
  readonly data: string | Buffer;
}

/** Each event, the bad ones too. Throws at a fault that leaves no bytes to send, such as a bad line of CSV. */
export async function* eventsIn(name: string, { message, body }: OpenInput, flags: Flags): AsyncIterable<FileEvent> {
  for await (const events of decodeObject(body, message, csvOptions(flags, message))) {
    for (const event of events) {
      if (event.kind === 'skip') continue;
      if (event.kind === 'rejection' && event.scope === 'object') throw new UsageError(`${name}: ${event.reason}`);
      const isCsv = event.kind === 'document' && event.csv;
      yield { event, data: isCsv ? (dmsRecordOf(event) ?? event.object).text : event.message.data };
    }
  }
}
