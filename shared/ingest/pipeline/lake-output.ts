import type { ResolvedTable } from '../../flags/tables.ts';
import { Cache } from '../../json/cache.ts';
import { Lines } from '../../log/lines.ts';
import { writeMarker } from '../../log/markers.ts';
import { type Note, noteKey, writeNote } from '../../log/notes.ts';
import { quarantineLine } from '../../log/quarantine.ts';
import { listDates } from '../../log/read.ts';
import { raiseFormat } from '../../log/version.ts';
import { type WrittenObject, writeLog, writeQuarantine } from '../../log/write.ts';
import { type WriterTerm, WriterTerms } from '../../log/writers.ts';
import { collect, mapConcurrently } from '../../model/collections.ts';
import type { Rejection } from '../../model/outcome.ts';
import { FORMAT_VERSION } from '../../model/paths.ts';
import { requireZstd } from '../../model/zstd.ts';
import { Erasures } from '../../state/erasures.ts';
import { rowOf } from '../../state/fold.ts';
import type { ObjectStore } from '../../store/store.ts';
import type { Output } from './pipeline.ts';
import type { Report } from './report.ts';

/** In characters. Ever-new names of tables or columns must not fill a function's memory. */
const NOTED_CAPACITY = 4_000_000;

/** Returns what makes outputs to this lake. Between them they write a note that every batch repeats only once. */
export function lakeOutputs(lake: ObjectStore, terms = new WriterTerms(lake)): () => Output {
  const known: LakeKnowledge = {
    terms,
    noted: new Cache(NOTED_CAPACITY),
    erasures: new Erasures(lake),
    format: FORMAT_VERSION.first,
  };
  return () => new LakeOutput(lake, known);
}

/** What one batch has learnt of the lake, and the next need not ask again. */
interface LakeKnowledge {
  readonly terms: WriterTerms;
  readonly noted: Cache<string, string>;
  readonly erasures: Erasures;
  /** The lake's format is known to be no lower. */
  format: number;
}

/** Writes a batch as one log object for each table, one marker for them all, and one quarantine object if it needs one. */
class LakeOutput implements Output {
  readonly #lake: ObjectStore;
  readonly #tables = new Map<string, { table: ResolvedTable; lines: Lines }>();
  readonly #notes: [table: string, note: Note, needsLog?: boolean][] = [];
  readonly #known: LakeKnowledge;
  readonly #keptTo: WriterTerm[] = [];
  readonly #rejections: Rejection[] = [];
  #format: number = FORMAT_VERSION.first;

  constructor(lake: ObjectStore, known: LakeKnowledge) {
    this.#lake = lake;
    this.#known = known;
  }

  linesFor(table: ResolvedTable, publishTime: number): Lines {
    // Several source tables may be renamed to one. Its object needs a marker if any of them asks for one.
    const entry = this.#tables.get(table.name) ?? { table, lines: new Lines(publishTime) };
    if (entry.table.flags.tableFormats.length === 0 && table.flags.tableFormats.length > 0) entry.table = table;
    this.#tables.set(table.name, entry);
    if (entry.table.flags.compression === 'zstd') {
      requireZstd();
      this.needsFormat(FORMAT_VERSION.second);
    }
    return entry.lines;
  }

  reject(rejection: Rejection): void {
    this.#rejections.push(rejection);
  }

  needsFormat(version: number): void {
    this.#format = Math.max(this.#format, version);
  }

  note(table: string, note: Note): void {
    this.#notes.push([table, note]);
  }

  noteIfLogged(table: string, note: Note): void {
    this.#notes.push([table, note, true]);
  }

  forgetRules(table: string, sourceName: string): void {
    const subject = rulesSubject(table, sourceName);
    if (this.#known.noted.get(subject)) this.#known.noted.set(subject, '', 0);
  }

  keepsTo(term: WriterTerm): void {
    if (this.#tables.has(term.table)) this.#keptTo.push(term);
  }

  async store(report: Report): Promise<void> {
    await this.#known.terms.add(this.#keptTo);
    for (const { table, epoch, secret } of this.#keptTo) {
      if (secret && this.#known.terms.hasSeveralSecrets(table, epoch)) report.warn(table, 'hash_secret_changed');
    }
    if (this.#format > this.#known.format) {
      await raiseFormat(this.#lake, this.#format);
      this.#known.format = this.#format;
    }
    // First, or a compaction could take a log object without knowing its types, or the rules that it was written under.
    await collect(mapConcurrently(this.#notes, (each) => this.#storeNote(...each)));
    if (this.#tables.size + this.#rejections.length === 0) return;
    // As late as can be: `erase` waits only briefly for writers that have not heard of it.
    await this.#known.erasures.refresh();
    const uploads = [...this.#tables.values()].map((each) => () => this.#storeRows(each.table, each.lines, report));
    const keys = await collect(
      mapConcurrently([...uploads, () => this.#storeRejections(report)], (upload) => upload()),
    );
    await writeMarker(
      this.#lake,
      keys.flatMap((key) => key ?? []),
    );
  }

  /** Returns the object's key if it needs a marker. One that was there does too: its writer may have died before leaving one. */
  async #storeRows(table: ResolvedTable, lines: Lines, report: Report): Promise<string | undefined> {
    const erased = await this.#known.erasures.of([table.name], table.flags, lines.earliest);
    const removed = erased && lines.remove((line) => erased.has(rowOf(line)));
    if (removed) report.skipped.add('erased', removed);
    if (lines.count === 0) return undefined;
    const { key, created } = await writeLog(this.#lake, table, lines);
    report[created ? 'written' : 'alreadyPresent'] += lines.count;
    report.tables.add(table.name, lines.count);
    return table.flags.tableFormats.length > 0 ? key : undefined;
  }

  async #storeRejections(report: Report): Promise<undefined> {
    const kept = new Set(await this.#known.erasures.without(this.#rejections));
    for (const { code } of this.#rejections.filter((each) => !kept.has(each))) report.unquarantine(code, 'erased');
    if (kept.size > 0) await storeRejections(this.#lake, [...kept]);
  }

  async #storeNote(table: string, note: Note, needsLog = false): Promise<void> {
    const facts = factsOf(table, note);
    if (facts?.every(([subject, said]) => this.#known.noted.get(subject) === said)) return;
    if (!needsLog || (await listDates(this.#lake, table)).length > 0) await writeNote(this.#lake, table, note);
    for (const [subject, said] of facts ?? []) this.#known.noted.set(subject, said, subject.length);
  }
}

/** What a note says, if it is of a kind that batches repeat. A type or a rule that comes back after another is news again. */
function factsOf(table: string, note: Note): [subject: string, said: string][] | undefined {
  if (note.kind === 'ddl') return undefined;
  if (note.kind === 'skip') return [[rulesSubject(table, note.sourceName), hourOf(note.at)]];
  if (note.kind === 'rules') return [[rulesSubject(table, note.sourceName), noteKey(table, note)]];
  return note.kind === 'types'
    ? note.types.map(([column, type]) => [JSON.stringify([table, note.sourceName, column]), type])
    : [[JSON.stringify([table, note]), '']];
}

function hourOf(time: string): string {
  return time.slice(0, time.indexOf(':'));
}

function rulesSubject(table: string, sourceName: string): string {
  return JSON.stringify([table, sourceName]);
}

/** As one object of the quarantine. There must be at least one. */
export function storeRejections(lake: ObjectStore, rejections: readonly Rejection[]): Promise<WrittenObject> {
  const lines = new Lines(rejections[0]?.message.publishTime ?? 0);
  for (const rejection of rejections) lines.add(rejectionId(rejection), quarantineLine(rejection));
  return writeQuarantine(lake, lines);
}

/** The same for each delivery of an event, for as long as it is refused for the same cause in the same epochs and run. */
function rejectionId({ code, message, epochs, inputFlags }: Rejection): string {
  return JSON.stringify([
    message.origin.id,
    message.sequence,
    message.path,
    code,
    ...[epochs, inputFlags].filter(Boolean),
  ]);
}
