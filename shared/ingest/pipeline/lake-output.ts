import type { ResolvedTable } from '../../flags/tables.ts';
import { Lines } from '../../log/lines.ts';
import { type Note, writeNote } from '../../log/notes.ts';
import { quarantineLine } from '../../log/quarantine.ts';
import { raiseFormat } from '../../log/version.ts';
import { writeLog, writeQuarantine } from '../../log/write.ts';
import { collect, mapConcurrently } from '../../model/collections.ts';
import type { Rejection } from '../../model/outcome.ts';
import type { ObjectStore } from '../../store/store.ts';
import type { Output } from './pipeline.ts';
import type { Report } from './report.ts';

/** Past this many all are forgotten, so that ever-new table names cannot fill a function's memory. */
const MAX_NOTED_SOURCES = 10_000;

/** Writes a batch as one log object for each table, and one quarantine object if it needs one. */
export class LakeOutput implements Output {
  readonly #lake: ObjectStore;
  readonly #tables = new Map<string, { table: ResolvedTable; lines: Lines }>();
  readonly #notes: [table: string, note: Note][] = [];
  readonly #notedSources: Set<string>;
  #rejected: Lines | undefined;
  #format: number | undefined;

  /** Outputs to one lake that share `notedSources` write each note of a source once between them. */
  constructor(lake: ObjectStore, notedSources = new Set<string>()) {
    this.#lake = lake;
    this.#notedSources = notedSources;
  }

  linesFor(table: ResolvedTable, publishTime: number): Lines {
    // Several source tables may be renamed to one. Its object needs a marker if any of them asks for one.
    const entry = this.#tables.get(table.name) ?? { table, lines: new Lines(publishTime) };
    if (entry.table.flags.tableFormats.length === 0 && table.flags.tableFormats.length > 0) entry.table = table;
    this.#tables.set(table.name, entry);
    return entry.lines;
  }

  reject(rejection: Rejection): void {
    this.#rejected ??= new Lines(rejection.message.publishTime);
    this.#rejected.add(rejectionId(rejection), quarantineLine(rejection));
  }

  needsFormat(version: number): void {
    this.#format = version;
  }

  note(table: string, note: Note): void {
    this.#notes.push([table, note]);
  }

  async store(report: Report): Promise<void> {
    if (this.#format !== undefined) await raiseFormat(this.#lake, this.#format);
    // First, or a compaction could find a marker, and release it, without knowing the rules that it was left under.
    await collect(mapConcurrently(this.#notes, ([table, note]) => this.#storeSource(table, note)));
    const uploads = [...this.#tables.values()].map(({ table, lines }) => async () => {
      const { created } = await writeLog(this.#lake, table, lines);
      report[created ? 'written' : 'alreadyPresent'] += lines.count;
      report.tables.add(table.name, lines.count);
    });
    const rejected = this.#rejected;
    if (rejected) uploads.push(async () => void (await writeQuarantine(this.#lake, rejected)));
    for (const [table, note] of this.#notes) {
      if (note.kind !== 'source') uploads.push(() => writeNote(this.#lake, table, note));
    }
    await collect(mapConcurrently(uploads, (upload) => upload()));
  }

  async #storeSource(table: string, note: Note): Promise<void> {
    const id = JSON.stringify([table, note]);
    if (note.kind !== 'source' || this.#notedSources.has(id)) return;
    await writeNote(this.#lake, table, note);
    if (this.#notedSources.size >= MAX_NOTED_SOURCES) this.#notedSources.clear();
    this.#notedSources.add(id);
  }
}

/** The same for each delivery of an event, for as long as it is refused for the same cause in the same epochs. */
export function rejectionId({ code, message, epochs }: Rejection): string {
  return JSON.stringify([message.origin.id, message.sequence, message.path, code, ...(epochs ? [epochs] : [])]);
}
