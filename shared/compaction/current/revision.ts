// One step from a root to the next. Whatever the reason, a key is written in one way: it is settled from its rows of the
// log and added to a new segment, and its old entry dies. Nothing here is real until a commit names the new root.
import type { JsonObject } from '../../json/object.ts';
import type { Json } from '../../json/text.ts';
import { rowOf } from '../../state/fold.ts';
import type { StateRules } from '../../state/rules.ts';
import { SEVERAL_TABLES } from '../../state/scope.ts';
import { settle } from '../../state/settle.ts';
import { StepReader } from '../../state/steps.ts';
import { mayBeInDoubt } from '../../state/tally.ts';
import { Truncates } from '../../state/truncates.ts';
import { CURRENT } from '../../tables/policy.ts';
import type { NewFile } from '../../tables/table.ts';
import type { Job } from '../job.ts';
import type { Changes } from './batch.ts';
import { DeadEntries } from './dead.ts';
import { type Entry, fetchEntries, readEntries } from './entries.ts';
import { KeyRecords, keysToMerge, lookUp, mergeKeys, writeKeys } from './key-index.ts';
import type { Root, Segment } from './root.ts';
import { SegmentWriter } from './segment.ts';
import type { Terms } from './terms.ts';
import { entriesIn, segmentsToRewrite, staleSegments } from './upkeep.ts';

/** Merges of the key index in one commit. One may make four more due, so they could go on for long. */
const MERGES = 8;

export class Revision {
  /** Changed in place. */
  readonly root: Root;
  readonly dead: DeadEntries;
  /** The data files that it has written. */
  readonly files = new Map<string, NewFile>();
  readonly counts = { keys: 0, losses: 0, keyless: 0, truncates: 0, rewritten: 0 };
  readonly #job: Job;
  readonly #rules: StateRules;
  readonly #hints: string;
  readonly #reader: StepReader;
  readonly #truncates: Truncates;
  readonly #records = new KeyRecords();
  #writer: SegmentWriter | undefined;

  /** `hints` is the generation's `hintsFolder`. */
  constructor(job: Job, root: Root, { rules, terms, evidence }: Terms, hints: string) {
    this.root = { ...root, terms, evidence };
    this.dead = new DeadEntries(job);
    this.#job = job;
    this.#rules = rules;
    this.#hints = hints;
    this.#reader = new StepReader(rules);
    this.#truncates = new Truncates(rules, root.truncates);
  }

  /** Whether another revision would find upkeep to do. */
  get leavesUpkeep(): boolean {
    return this.#due().length > 0 || keysToMerge(this.root.index) !== undefined;
  }

  /** Rows that it has had before change nothing. */
  async *apply({ byKey, truncates, keyless, lastKeyless }: Changes): AsyncGenerator<void> {
    const { root } = this;
    this.counts.truncates = truncates.filter((truncate) => this.#truncates.add(truncate)).length;
    if (this.counts.truncates > 0) root.firstFresh = root.nextSegment;
    // A reload has removed all that is below it, with a key or without.
    if (lastKeyless > root.evidence.lastReload) this.counts.keyless += keyless;
    root.hasKeylessRows ||= keyless > 0;

    const ids = [...byKey.keys()];
    const keys = new KeyRecords();
    for (const id of ids) keys.add(id);
    const segments = new Map(this.root.segments.map((segment) => [segment.id, segment]));
    const found = [...(await lookUp(this.#job, this.root.index, keys))].flatMap(([at, place]) => {
      const segment = segments.get(place.segment);
      return segment ? { segment, place, at } : [];
    });
    await this.dead.load(found.map(({ segment }) => segment));
    // A key that a truncate has dropped may leave an older place in the index.
    const known = found.filter(({ segment, place }) => !this.dead.has(segment, place.slot));

    for await (const [{ segment, place, at }, old] of fetchEntries(this.#job, known)) {
      const fresh = [byKey.get(ids[at] as string) ?? []].flat();
      byKey.delete(ids[at] as string);
      if (this.#write(ids[at] as string, old, fresh, keys.record(at))) this.dead.add(segment, place.slot);
      if (this.#isFull) yield* this.#endSegment();
    }
    // Most rows of a first load need no settling.
    const mayCopy = this.#truncates.all.length === 0 && !this.#job.flags.keepDeletedRows;
    for (const [at, id] of ids.entries()) {
      const fresh = byKey.get(id);
      if (typeof fresh === 'string' && mayCopy) this.#copy(id, fresh, keys.record(at));
      else if (fresh) this.#write(id, undefined, [fresh].flat(), keys.record(at));
      if (this.#isFull) yield* this.#endSegment();
    }
    byKey.clear();
  }

  /** Writes the segments again that are due, or only those that are stale, as far as one commit should. */
  async *rewrite(which: 'due' | 'stale'): AsyncGenerator<void> {
    let bytes = 0;
    for (const segment of which === 'due' ? this.#due() : staleSegments(this.root)) {
      // Two segments that are small enough to merge always fit, so upkeep comes to an end.
      if (bytes >= CURRENT.segmentBytes) return;
      yield* this.replace(segment);
      bytes += segment.bytes;
    }
  }

  /** Writes a segment's live entries again, without any rows that are gone. */
  async *replace(segment: Segment, isGone?: (row: JsonObject) => boolean): AsyncGenerator<void> {
    const { root } = this;
    await this.dead.load([segment]);
    const hasLive = this.dead.countIn(segment) < entriesIn(segment);
    for await (const block of hasLive ? readEntries(this.#job, segment) : []) {
      for (const entry of block.filter(({ slot }) => !this.dead.has(segment, slot))) {
        const lines = isGone ? entry.lines.filter((line) => !isGone(rowOf(line))) : entry.lines;
        if (lines.length > 0) {
          this.#write(entry.id, { ...entry, lines });
        } else {
          root.liveRows -= Number(entry.isLive);
          root.inDoubt -= Number(entry.isInDoubt);
        }
      }
      if (this.#isFull) yield* this.#endSegment();
    }
    root.segments = root.segments.filter((each) => each !== segment);
    this.counts.rewritten++;
  }

  /** Writes the key index again without the hashes of keys whose segments are gone. It comes after `finish`. */
  async dropDeadKeys(): Promise<void> {
    const { root } = this;
    const ids = new Set(root.segments.map(({ id }) => id));
    const files = [];
    for (const file of root.index) files.push(...(await mergeKeys(this.#job, [file], ids)));
    root.index = files;
  }

  /** Stores all that the root names. */
  async *finish(merges = MERGES): AsyncGenerator<void> {
    const { root } = this;
    yield* this.#endSegment();
    root.truncates = this.#truncates.all;
    root.segments = await this.dead.store(root.segments);
    const ids = new Set(root.segments.map(({ id }) => id));
    root.index = [...root.index, ...(await writeKeys(this.#job, this.#records.words, ids))];
    for (let done = 0, due = keysToMerge(root.index); due && done < merges; done++, due = keysToMerge(root.index)) {
      const merged = new Set(due);
      root.index = [...root.index.filter((file) => !merged.has(file)), ...(await mergeKeys(this.#job, due, ids))];
    }
  }

  get #isFull(): boolean {
    return (this.#writer?.bytes ?? 0) >= 1.5 * CURRENT.segmentBytes;
  }

  #due(): Segment[] {
    return segmentsToRewrite(this.root, (segment) => this.dead.countIn(segment));
  }

  get #segment(): SegmentWriter {
    this.#writer ??= new SegmentWriter(this.#job, this.root.nextSegment++, this.#records);
    return this.#writer;
  }

  #copy(id: string, line: Json, hashed: Uint32Array): void {
    this.#segment.copy(id, line, hashed);
    this.counts.keys++;
    this.root.liveRows++;
  }

  /** Tells whether the old entry is replaced, which it is not by fresh rows that all lose to it. */
  #write(id: string, old: Entry | undefined, fresh: readonly Json[] = [], hashed?: Uint32Array): boolean {
    const { root } = this;
    const earlier = old?.lines.map(rowOf) ?? [];
    const steps = [...earlier, ...fresh.map(rowOf)].map((row) => this.#reader.stepOf(row, id));
    const { state, kept: keep, isEmptied } = settle(steps, this.#truncates);
    const kept = keep();
    if (fresh.length > 0) {
      if (kept.every((row) => earlier.includes(row))) return false;
      this.counts.keys++;
      if (state.loss) this.counts.losses++;
    }

    // The truncate now does a tombstone's work, unless a later write could be of another table, which it spares.
    const isDropped = isEmptied && !this.#job.flags.keepDeletedRows && this.#rules.assumedTable !== SEVERAL_TABLES;
    const isInDoubt = !isDropped && mayBeInDoubt(state, this.#rules);
    root.liveRows += Number(!state.deleted) - Number(old?.isLive ?? false);
    root.inDoubt += Number(isInDoubt) - Number(old?.isInDoubt ?? false);
    if (isDropped) return true;
    this.#segment.add(id, state, kept, isInDoubt, hashed);
    return true;
  }

  async *#endSegment(): AsyncGenerator<void> {
    const { root } = this;
    if (!this.#writer) return;
    const { segment, file, schema, hasWidened } = yield* this.#writer.finish(root, this.#hints);
    this.#writer = undefined;
    root.schema = schema;
    root.segments = [...root.segments, segment];
    if (hasWidened) root.firstFresh = segment.id;
    if (file) this.files.set(file.name, file);
  }
}
