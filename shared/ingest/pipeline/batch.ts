import { epochsOf } from '../../flags/epochs.ts';
import type { Flags } from '../../flags/schema.ts';
import { resolveTable } from '../../flags/tables.ts';
import { NO_REPAIRS } from '../../json/repairs.ts';
import type { Change } from '../../model/change.ts';
import { LIMITS } from '../../model/limits.ts';
import type { Message } from '../../model/message.ts';
import type { Decoded } from '../../model/outcome.ts';
import { type Document, type Refusal, type Rejection, refuse, reject, type Skip, skip } from '../../model/outcome.ts';
import { escapeTable } from '../../model/paths.ts';
import type { LogRow } from '../../model/row.ts';
import { sourceTableName } from '../../model/source.ts';
import { bareKeyDelete, objectChange, underFlags } from '../changes/by-flags.ts';
import { Identities } from '../changes/identity.ts';
import type { SourceEvent } from '../changes/rows.ts';
import { readDocument, readTombstone } from '../producers/index.ts';
import type { Reading } from '../producers/producer.ts';
import type { Output, Pipeline } from './pipeline.ts';
import { TableBatch } from './table-batch.ts';

/** Where large inputs are cut. Only the input decides, so that a second reading makes the same objects. */
export const CUT = { events: 50_000, size: 8 * 1024 * 1024 } as const;

/** The events that are stored together. Each one added ends as rows, a counted skip or a line of the quarantine. */
export class Batch {
  readonly #pipeline: Pipeline;
  readonly #output: Output;
  readonly #identities = new Identities();
  readonly #tables = new Map<string, TableBatch>();
  #events = 0;
  #size = 0;

  constructor(pipeline: Pipeline) {
    this.#pipeline = pipeline;
    this.#output = pipeline.output();
  }

  get isFull(): boolean {
    return this.#events >= CUT.events || this.#size >= CUT.size;
  }

  add(event: Decoded): void {
    const { report } = this.#pipeline;
    this.#events++;
    report.read++;
    if (event.kind === 'skip') {
      report.skipped.add(event.reason);
      return;
    }
    const { message } = event;
    this.#size += message.data.length;
    report.oldestPublishTime = Math.min(report.oldestPublishTime, message.publishTime);
    if (event.kind === 'rejection') {
      this.#reject(event);
      return;
    }

    const reading = event.kind === 'document' ? this.#read(event) : this.#readTombstone(message);
    const outcome =
      'kind' in reading
        ? reading
        : this.addChanges(reading, event.kind === 'document' ? event : { message, repairs: NO_REPAIRS });
    if (outcome?.kind === 'skip') this.#skip(outcome, message);
    // A line of CSV means nothing without its header.
    else if (outcome) this.#reject(reject('csv' in event && event.csv ? 'object' : 'event', message, outcome));
  }

  /** Adds all the changes of one event, or none. */
  addChanges(changes: readonly Change[], event: SourceEvent): Refusal | undefined {
    const made: [TableBatch, Change, LogRow[]][] = [];
    for (const sent of changes) {
      const batch = this.#tableOf(sourceTableName(sent.source) ?? defaultTable(this.#pipeline.flags, event.message));
      if ('kind' in batch) return batch;
      const { flags } = batch.table;
      const change = batch.follow(underFlags(sent, event.message, flags));
      const rows = batch.maker.make(
        change,
        this.#identities.of(event.message, made.length, change, flags.epoch),
        event,
      );
      if ('kind' in rows) return rows;
      made.push([batch, change, rows]);
    }
    for (const [batch, change, rows] of made) batch.add(change, rows);
    return undefined;
  }

  store(): Promise<void> {
    for (const table of this.#tables.values()) table.finish();
    this.#tables.clear();
    return this.#output.store(this.#pipeline.report);
  }

  #skip({ reason, alterations = [], definition }: Skip, message: Message): void {
    this.#pipeline.report.skipped.add(reason);
    if (definition) {
      const batch = this.#tableOf(sourceTableName(definition.source) ?? defaultTable(this.#pipeline.flags, message));
      if (!('kind' in batch))
        batch.declare(definition, this.#identities.of(message, 0, definition, batch.table.flags.epoch));
    }
    for (const alteration of alterations) {
      const { change } = alteration;
      const name = alteration.effect === 'database_dropped' ? alteration.other : sourceTableName(change.source);
      const batch = this.#tableOf(name ?? defaultTable(this.#pipeline.flags, message));
      // A table that is past a limit has its rows in the quarantine, which is warning enough.
      if ('kind' in batch) continue;
      batch.alter(alteration, this.#identities.of(message, 0, change, batch.table.flags.epoch));
    }
  }

  #read(document: Document): Reading {
    const { object } = document.message.origin;
    if (object?.asRow) return [objectChange(object, document.object)];
    return readDocument(document, this.#pipeline.flags.inputFormat);
  }

  #readTombstone(message: Message): Reading {
    const { object } = message.origin;
    if (object?.asRow) return [objectChange(object, undefined)];
    const batch = this.#tableOf(defaultTable(this.#pipeline.flags, message));
    if ('kind' in batch) return batch;
    const { flags } = batch.table;
    const change = flags.tombstonesAsDeletes && (readTombstone(message) ?? bareKeyDelete(message, flags));
    return change ? [change] : skip('tombstone');
  }

  #tableOf(sourceName: string): TableBatch | Refusal {
    const known = this.#tables.get(sourceName);
    if (known) return known;
    if (this.#tables.size >= LIMITS.tablesPerBatch) {
      return refuse(
        'limit_exceeded',
        `The batch is past the limit of ${LIMITS.tablesPerBatch} tables. Replay the rest`,
      );
    }
    const table = resolveTable(this.#pipeline.flags, sourceName);
    if (Buffer.byteLength(escapeTable(table.name)) > LIMITS.tableNameBytes) {
      const limit = `the limit of ${LIMITS.tableNameBytes} bytes`;
      return refuse('limit_exceeded', `The table's name is past ${limit}. Rename it in the flag "tables"`);
    }
    const batch = new TableBatch(sourceName, table, this.#pipeline, this.#output);
    this.#tables.set(sourceName, batch);
    return batch;
  }

  #reject(rejection: Rejection): void {
    const { quarantined, reasons } = this.#pipeline.report;
    quarantined.add(rejection.code);
    if (!reasons.has(rejection.code)) reasons.set(rejection.code, rejection.reason);
    this.#output.reject({ ...rejection, epochs: epochsOf(this.#pipeline.flags) });
  }
}

/** The table of an event that names none. */
export function defaultTable(flags: Flags, message: Message): string {
  return flags.defaultTable ?? (message.topic || message.origin.table);
}

/** Stores events that are already decoded. */
export async function ingestEvents(pipeline: Pipeline, events: Iterable<Decoded>): Promise<void> {
  let batch = new Batch(pipeline);
  for (const event of events) {
    if (batch.isFull) {
      await batch.store();
      batch = new Batch(pipeline);
    }
    batch.add(event);
  }
  await batch.store();
}
