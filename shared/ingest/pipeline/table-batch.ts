import { type ResolvedTable, renamedTo, undecidedRules } from '../../flags/tables.ts';
import { JsonObject } from '../../json/object.ts';
import type { Json } from '../../json/text.ts';
import type { Lines } from '../../log/lines.ts';
import { blankNoteOf, type DdlNote, isFollowed, rulesNoteOf } from '../../log/notes.ts';
import type { Alteration, Change } from '../../model/change.ts';
import { MAX_COLUMNS } from '../../model/columns.ts';
import { FORMAT_VERSION } from '../../model/paths.ts';
import { rowId } from '../../model/position.ts';
import type { Identity, LogRow } from '../../model/row.ts';
import { changedAt, filterMarkOf } from '../../model/source.ts';
import type { Declaration } from '../../model/types.ts';
import { Inheritance } from '../changes/inheritance.ts';
import type { Restarts } from '../changes/restarts.ts';
import { RowMaker } from '../changes/rows.ts';
import { lineWriter } from '../metadata/line.ts';
import type { Draft, Step } from '../transform/draft.ts';
import { stepsOf } from '../transform/steps.ts';
import type { Output, Pipeline } from './pipeline.ts';
import type { Report } from './report.ts';
import { TableWatch } from './table-watch.ts';

/** One table's part of a batch. Rows are written as they come; a delete that inherits values is written again. */
export class TableBatch {
  readonly table: ResolvedTable;
  /** What its events call it. */
  readonly sourceName: string;
  readonly steps: readonly Step[];
  readonly maker: RowMaker;
  readonly watch: TableWatch;
  readonly #output: Output;
  readonly #report: Report;
  readonly #write: (row: LogRow) => string;
  readonly #inheritance = new Inheritance();
  readonly #rulesNeedName: boolean;
  readonly #mayBeMerged: boolean;
  /** Each with the last change that came with it. */
  readonly #declarations = new Map<Declaration, readonly [Change, Identity]>();
  /** The source's types no longer hold for these. In lower case. */
  readonly #setByTransform = new Set<string>();
  readonly #blanks = new Set<Json>();
  readonly #hashSecret: string | undefined;
  /** A delete or a partial update may lack a column that a rule rightly names. */
  #hasWholeRow = false;
  #lines: Lines | undefined;
  /** Of the last row that is no truncate. */
  #publishedAt: string | undefined;

  constructor(sourceName: string, table: ResolvedTable, pipeline: Pipeline, output: Output) {
    this.table = table;
    this.#rulesNeedName = undecidedRules(pipeline.flags, table.name).length > 0;
    this.maker = new RowMaker(sourceName, table.flags, pipeline.hashSecret);
    this.steps = stepsOf(table.flags, pipeline.transformer !== undefined);
    this.sourceName = sourceName;
    this.#mayBeMerged = renamedTo(pipeline.flags, table.name).length > 0;
    this.watch = new TableWatch(sourceName, table, pipeline);
    this.#hashSecret = pipeline.hashSecret;
    this.#output = output;
    this.#report = pipeline.report;
    this.#write = lineWriter(table.flags, pipeline.now());
  }

  /** How many notes of types it has. */
  get declared(): number {
    return this.#declarations.size;
  }

  /** Takes each change in the order of arrival, before it gets its position. */
  follow(change: Change, restarts: Restarts): Change {
    const followed = restarts.follow(change);
    if (followed !== change) this.#report.warn(this.table.name, 'order_unknown');
    return followed;
  }

  declare(change: Change, identity: Identity): void {
    for (const declaration of change.types ?? []) {
      // A stream may use its names as data.
      if (this.#declarations.size < MAX_COLUMNS) this.#declarations.set(declaration, [change, identity]);
    }
  }

  alter({ effect, other, change, isRoutine }: Alteration, identity: Identity): void {
    const note = { kind: 'ddl', effect, other, ...this.#placeOf(change, identity) } as const;
    this.#output.note?.(this.table.name, note);
    if (!isRoutine && !isFollowed(note, this.table.flags)) this.#report.warn(this.table.name, 'ddl_not_applied');
  }

  /** The length of a row's line, without what is the row's own. */
  metadataLength(row: LogRow): number {
    return this.#write({ ...row, columns: JsonObject.EMPTY, key: undefined, before: undefined, shadowed: undefined })
      .length;
  }

  /** Returns the length of the lines. There is no row for a change that is filtered out. */
  add(draft: Draft, rows: readonly LogRow[]): number {
    const { change } = draft;
    for (const column of draft.setColumns ?? []) this.#setByTransform.add(column.toLowerCase());
    let length = 0;
    for (const row of rows) {
      const text = this.#write(row);
      length += text.length;
      this.#lines ??= this.#output.linesFor(this.table, row.message.publishTime);
      const line = this.#lines.add(
        change.uuid === undefined ? row.identity.uuid : rowId(row.identity.uuid, row.identity.position),
        text,
      );
      const publishedAt = change.uuid === undefined ? row.message.publishTime : Date.parse(row.identity.publishedAt);
      this.#lines.earliest = Math.min(this.#lines.earliest, publishedAt, row.changedAt ?? Infinity);
      if (this.table.flags.softDelete) this.#inheritance.add(line, row);
      this.#hasWholeRow ||= row.op !== 'd' && !row.partial;
      if (!row.truncate) this.#publishedAt = row.identity.publishedAt;
      if (row.repairs.length > 0) this.#report.repaired++;
      if (this.steps.length > 0 && isBeyondFormat1(row)) this.#output.needsFormat?.(FORMAT_VERSION.second);
    }
    if (change.types && rows[0]) this.declare(change, rows[0].identity);
    // Release 1 would take the drop of one merged table for that of them all.
    if (change.fromDdl && this.#mayBeMerged) this.#output.needsFormat?.(FORMAT_VERSION.second);
    if (change.op === 'd' && rows[0] && this.table.flags.hashColumns.length > 0)
      for (const blank of this.maker.rules?.blanksIn(change.columns) ?? []) this.#blanks.add(blank);
    this.watch.add(draft, rows);
    return length;
  }

  finish(isRouted: boolean): void {
    for (const [declaration, [change, identity]] of this.#declarations) {
      const own = declaration.filter(([column]) => !this.#setByTransform.has(column.toLowerCase()));
      const types = this.maker.rules?.retype(own) ?? own;
      this.#output.note?.(this.table.name, { kind: 'types', types, ...this.#placeOf(change, identity) });
    }
    for (const note of this.watch.finish()) this.#output.note?.(this.table.name, note);
    for (const blank of this.#blanks) this.#output.note?.(this.table.name, blankNoteOf(blank, this.#hashSecret));
    const lines = this.#lines;
    if (!lines) return;
    if (this.#publishedAt) this.#noteRules(this.#publishedAt);
    if (this.#rulesNeedName || isRouted)
      this.#output.note?.(this.table.name, { kind: 'source', name: this.sourceName });
    for (const [line, row] of this.#inheritance.settle((line) => lines.get(line))) lines.set(line, this.#write(row));
    const { ruleColumns } = this.#report;
    for (const [column, seen] of this.maker.rules?.matches() ?? []) {
      if (seen || this.#hasWholeRow) ruleColumns.set(column, seen || ruleColumns.get(column) === true);
    }
  }

  /** A current table gets a note even without rules, so that its rows are known to be older than any that is added. */
  #noteRules(at: string): void {
    const { name, flags } = this.table;
    const note = rulesNoteOf(flags, this.sourceName, at);
    if (flags.currentTables || this.maker.rules || Object.keys(note.fingerprints ?? {}).length > 0)
      this.#output.note?.(name, note);
    else this.#output.forgetRules?.(name, this.sourceName);
  }

  #placeOf({ source }: Change, { position, publishedAt }: Identity): Pick<DdlNote, 'at' | 'position' | 'sourceName'> {
    return { at: changedAt(source) ?? Date.parse(publishedAt), position, sourceName: this.sourceName };
  }
}

/** Release 1 would apply these to whatever row has their key, or to none. */
function isBeyondFormat1({ source }: LogRow): boolean {
  const mark = filterMarkOf(source);
  return mark === 'unchanged' || mark === 'unmatched';
}
