import { epochsOf } from '../../flags/epochs.ts';
import type { Flags } from '../../flags/schema.ts';
import { NO_REPAIRS } from '../../json/repairs.ts';
import type { Change } from '../../model/change.ts';
import { LIMITS, MIB, mebibytes } from '../../model/limits.ts';
import type { Message } from '../../model/message.ts';
import type { Decoded, Tombstone } from '../../model/outcome.ts';
import { type Document, type Refusal, type Rejection, refuse, reject, type Skip, skip } from '../../model/outcome.ts';
import type { LogRow } from '../../model/row.ts';
import { sourceTableName } from '../../model/source.ts';
import { bareKeyDelete, objectChange, underFlags } from '../changes/by-flags.ts';
import { Identities } from '../changes/identity.ts';
import { Restarts } from '../changes/restarts.ts';
import type { SourceEvent } from '../changes/rows.ts';
import type { Costed } from '../decode/allowance.ts';
import { readDocument, readTombstone } from '../producers/index.ts';
import type { Reading } from '../producers/producer.ts';
import { tableWithFolders } from '../sources/object.ts';
import { Draft } from '../transform/draft.ts';
import { Evaluator } from '../transform/evaluate.ts';
import { placed, placementsOf } from '../transform/placement.ts';
import { OutputBudget } from '../transform/values.ts';
import { BatchTables } from './batch-tables.ts';
import type { Output, Pipeline } from './pipeline.ts';
import type { TableBatch } from './table-batch.ts';
import { LoopTime } from './time-limit.ts';
import { type Drafted, type Plan, Waiting } from './waiting.ts';

/**
 * Where large inputs are cut: by what came in, what goes out, and the work of decoding. Only the input and the flags
 * decide, so that a second reading makes the same objects.
 */
export const CUT = { events: 50_000, size: 8 * MIB, output: 64 * MIB, work: 128 * MIB } as const;

/** What counts as output: for the fixed part of a line that is not yet written, and for a note, which takes a request. */
const OUTPUT_OF = { line: 400, note: 32 * 1024 } as const;

/** An event with no more rows than this is not measured. */
const FEW_ROWS = 4;

const TOO_MUCH_METADATA = refuse(
  'limit_exceeded',
  `The event's metadata, repeated on each of its rows, is past the limit of ${mebibytes(LIMITS.repeatedEventBytes)}. Have the producer send fewer rows at once, or replay it with flags that add less to a row`,
);

/** The events that are stored together. Each one added ends as rows, a counted skip or a line of the quarantine. */
export class Batch {
  readonly #pipeline: Pipeline;
  #output: Output;
  readonly #identities: Identities;
  /** By the name that events give their table. */
  readonly #restarts: Map<string, Restarts>;
  readonly #loopTime = new LoopTime();
  readonly #evaluator = new Evaluator(this.#loopTime.within);
  #tables: BatchTables;
  readonly #waiting: Waiting | undefined;
  #events = 0;
  #size = 0;
  #work = 0;
  #outputSize = 0;
  /** The length of the lines in `#output`. With a transform, it may come to far more than was estimated. */
  #written = 0;

  /** After a cut inside a record or an event, `before` is the batch with its start. Positions are then as if uncut. */
  constructor(pipeline: Pipeline, before?: Batch) {
    this.#identities = before ? before.#identities : new Identities();
    this.#restarts = before ? before.#restarts : new Map();
    this.#pipeline = pipeline;
    this.#output = pipeline.output();
    this.#tables = new BatchTables(pipeline, this.#output);
    this.#waiting =
      pipeline.transformer && new Waiting(pipeline.transformer, (event, plan) => this.#settleLate(event, plan));
  }

  get isFull(): boolean {
    const hasReadEnough = this.#events >= CUT.events || this.#size >= CUT.size || this.#work >= CUT.work;
    return hasReadEnough || this.isOverflowing || this.#loopTime.isUsedUp;
  }

  /** The batch must then be stored even inside a record, since no limit on input bounds what one record gives. */
  get isOverflowing(): boolean {
    return this.#outputSize >= CUT.output;
  }

  /** In characters, and partly estimated. */
  get outputSize(): number {
    return this.#outputSize;
  }

  /** `unit` numbers what the caller can hand back: its records, or the events of its object. */
  add(event: Costed, unit = 0): void {
    this.#events++;
    this.#work += event.work ?? 0;
    if (event.message) {
      this.#size += event.message.data.length;
      // The events of a record share its key, and each has it parsed.
      this.#work += event.message.key?.length ?? 0;
    }
    const plan = this.#plan(event);
    if ('kind' in plan && plan.kind === 'skip')
      this.#outputSize += OUTPUT_OF.note * ((plan.alterations?.length ?? 0) + (plan.definition ? 1 : 0));
    if (!this.#waiting) return void this.#settle(event, plan);
    if (event.kind !== 'skip') this.#outputSize += likelyLength(event.message, 'kind' in plan ? [] : plan);
    this.#waiting.add(event, plan, unit);
  }

  /** Adds all the changes of one event, or none. No transform sees them. */
  addChanges(changes: readonly Change[], event: SourceEvent): Refusal | Skip | undefined {
    const plan = this.#draft(changes, event.message);
    return 'kind' in plan ? plan : this.#write(plan, event);
  }

  /** Runs the transform, if there is one. If time runs out, it returns the first unit that the batch is left without. */
  async transform({ takesFirstBack = false } = {}): Promise<number | undefined> {
    return this.#waiting?.run(takesFirstBack);
  }

  /** A caller that can hand units back calls `transform` first. */
  async store(): Promise<void> {
    if (this.#waiting) await this.transform();
    return this.#storeOutput();
  }

  #storeOutput(): Promise<void> {
    this.#tables.finish();
    if (this.#waiting && this.#events > 0) this.#output.note?.('', { kind: 'transform' });
    return this.#output.store(this.#pipeline.report);
  }

  #plan(event: Decoded): Plan {
    if (event.kind === 'skip' || event.kind === 'rejection') return event;
    const reading = event.kind === 'document' ? this.#read(event) : this.#readTombstone(event);
    return 'kind' in reading ? reading : this.#draft(reading, event.message);
  }

  #draft(changes: readonly Change[], message: Message): Drafted[] | Skip | Refusal {
    const drafted: Drafted[] = [];
    const budget = new OutputBudget();
    for (let index = 0; index < changes.length; index++) {
      const sent = changes[index] as Change;
      const from = this.#tableOf(sent, message);
      if ('kind' in from) return from;
      const { name, flags } = from.table;
      if (flags.skip) continue;
      const flagged = underFlags(sent, message, flags);
      const change = flagged.row === undefined ? flagged : from.follow(flagged, this.#restartsOf(from));
      const draft = new Draft(change, message, name, flags, this.#evaluator, budget);
      for (const step of from.steps) {
        const refusal = step(draft);
        if (refusal) return refusal;
      }
      from.watch.hasFiltered ||= draft.passes === false;
      drafted.push({ sourceName: from.sourceName, draft, index });
    }
    return drafted.length > 0 ? drafted : skip('table_skipped');
  }

  #restartsOf({ sourceName }: TableBatch): Restarts {
    const restarts = this.#restarts.get(sourceName) ?? new Restarts();
    this.#restarts.set(sourceName, restarts);
    return restarts;
  }

  /** After the transform, when the batch can no longer be cut. So it is stored in parts, if need be. */
  async #settleLate(event: Decoded, plan: Plan): Promise<void> {
    if (this.#written >= CUT.output) {
      await this.#storeOutput();
      this.#output = this.#pipeline.output();
      this.#tables = new BatchTables(this.#pipeline, this.#output);
      this.#written = 0;
    }
    this.#settle(event, plan);
  }

  #settle(event: Decoded, plan: Plan): void {
    const { report } = this.#pipeline;
    if (event.kind === 'skip') {
      report.skip(event.reason, event.count);
      return;
    }
    const { message } = event;
    report.read++;
    report.oldestPublishTime = Math.min(report.oldestPublishTime, message.publishTime);
    const outcome =
      'kind' in plan ? plan : this.#write(plan, event.kind === 'document' ? event : { message, repairs: NO_REPAIRS });
    if (outcome?.kind === 'skip') this.#skip(outcome, message);
    else if (outcome?.kind === 'rejection') this.#reject(outcome);
    else if (outcome) {
      // A line of CSV means nothing without its header.
      const scope = 'csv' in event && event.csv ? 'object' : (event.scope ?? 'event');
      this.#reject(reject(scope, message, outcome));
    }
  }

  /** Writes all the changes of one event, or none. */
  #write(drafted: readonly Drafted[], event: SourceEvent): Refusal | Skip | undefined {
    const made: [TableBatch, Draft, LogRow[]][] = [];
    let isMeasured = drafted.length <= FEW_ROWS;
    for (const { sourceName, draft, index } of drafted) {
      const from = this.#tables.named(sourceName);
      if ('kind' in from) return from;
      const placements = placementsOf(draft);
      if ('kind' in placements) return placements;
      for (const placement of placements) {
        const to = placement.table === undefined ? from : this.#tables.routed(from, placement.table);
        if ('kind' in to) return to;
        const { skip: isSkipped, epoch } = to.table.flags;
        if (isSkipped) continue;
        const all = to.maker.make(draft.change, this.#identities.of(event.message, index, draft.change, epoch), event);
        const rows = 'kind' in all ? all : placed(all, placement, draft);
        if ('kind' in rows) return rows;
        if (!isMeasured && rows[0]) {
          if (to.metadataLength(rows[0]) * drafted.length > LIMITS.repeatedEventBytes) return TOO_MUCH_METADATA;
          isMeasured = true;
        }
        made.push([to, draft, rows]);
      }
    }
    for (const [to, draft, rows] of made) {
      const { declared } = to;
      const length = to.add(draft, rows);
      this.#written += length;
      this.#outputSize += (this.#waiting ? 0 : length) + OUTPUT_OF.note * (to.declared - declared);
    }
    return made.some(([, , rows]) => rows.length > 0) ? undefined : skip('filtered');
  }

  #skip({ reason, alterations = [], definition }: Skip, message: Message): void {
    this.#pipeline.report.skipped.add(reason);
    if (definition) {
      const batch = this.#tableOf(definition, message);
      if (!('kind' in batch || batch.table.flags.skip))
        batch.declare(definition, this.#identities.of(message, 0, definition, batch.table.flags.epoch));
    }
    for (const alteration of alterations) {
      const { change, effect, other = '' } = alteration;
      const batch = effect === 'database_dropped' ? this.#tables.named(other) : this.#tableOf(change, message);
      // A table that is past a limit has its rows in the quarantine, which is warning enough.
      if ('kind' in batch || (batch.table.flags.skip && effect !== 'database_dropped')) continue;
      batch.alter(alteration, this.#identities.of(message, 0, change, batch.table.flags.epoch));
    }
  }

  #read(document: Document): Reading {
    const { object } = document.message.origin;
    if (object?.asRow) return [objectChange(object, document.object)];
    return readDocument(document, this.#pipeline.flags.inputFormat);
  }

  #readTombstone({ message, unreadKey }: Tombstone): Reading {
    const { object } = message.origin;
    if (object?.asRow) return [objectChange(object, undefined)];
    const batch = this.#tables.named(defaultTable(this.#pipeline.flags, message));
    if ('kind' in batch) return batch;
    const { flags } = batch.table;
    if (flags.tombstonesAsDeletes && unreadKey) return unreadKey;
    const change = flags.tombstonesAsDeletes && (readTombstone(message) ?? bareKeyDelete(message, flags));
    return change ? [change] : skip('tombstone');
  }

  #tableOf({ source }: Change, message: Message): TableBatch | Refusal {
    return this.#tables.named(sourceTableName(source) ?? defaultTable(this.#pipeline.flags, message));
  }

  #reject(rejection: Rejection): void {
    const { quarantined, reasons } = this.#pipeline.report;
    quarantined.add(rejection.code);
    if (!reasons.has(rejection.code)) reasons.set(rejection.code, rejection.reason);
    if (!this.#waiting) this.#outputSize += likelyLength(rejection.message, []);
    const { flags, inputFlags } = this.#pipeline;
    this.#output.reject({ ...rejection, epochs: epochsOf(flags), inputFlags });
  }
}

/** Of an event's rows before a transform has seen them, or else of its line in the quarantine. */
function likelyLength({ data, key, properties, origin }: Message, drafted: readonly Drafted[]): number {
  const each = OUTPUT_OF.line + origin.id.length + (key?.length ?? 0) + properties.text.length;
  const computed = drafted[0]?.draft.budget.spent ?? 0;
  return (
    data.length + computed + Math.max(1, drafted.length) * (each + (drafted[0]?.draft.change.source.text.length ?? 0))
  );
}

/** The table of an event that names none. */
export function defaultTable(flags: Flags, message: Message): string {
  return flags.defaultTable ?? (message.topic || tableWithFolders(message.origin, flags.tableFolders ?? 1));
}

/** Stores events that are already decoded. */
export async function ingestEvents(
  pipeline: Pipeline,
  events: Iterable<Decoded> | AsyncIterable<Decoded>,
): Promise<void> {
  let batch = new Batch(pipeline);
  let last: Message | undefined;
  for await (const event of events) {
    const message = event.kind === 'skip' ? last : event.message;
    if (batch.isFull) {
      await batch.store();
      const isInRecord = message?.origin === last?.origin && message?.sequence === last?.sequence;
      batch = new Batch(pipeline, isInRecord ? batch : undefined);
    }
    last = message;
    batch.add(event);
  }
  await batch.store();
}
