// What ingest can see of one table's rows that may leave its state unlike the source. It warns at once, and leaves a
// note of whatever the rows themselves will not show.
import type { Flags } from '../../flags/schema.ts';
import { isNearlyRuled, type ResolvedTable } from '../../flags/tables.ts';
import type { Shape } from '../../json/shape.ts';
import { digestOf, type Note } from '../../log/notes.ts';
import type { InputDoubt } from '../../model/change.ts';
import type { LogRow } from '../../model/row.ts';
import { SOURCE_FIELD } from '../../model/source.ts';
import { deleteMarkOf } from '../../state/delete-marks.ts';
import { isIntended } from '../../state/input-doubts.ts';
import { MAX_LAYOUTS, showsLayout } from '../../state/layouts.ts';
import { unknownProducerOf } from '../producers/unknown.ts';
import { tableWithFolders } from '../sources/object.ts';
import type { Draft } from '../transform/draft.ts';
import type { LastSeenByTable } from './last-seen.ts';
import type { Pipeline } from './pipeline.ts';
import type { Report } from './report.ts';

export class TableWatch {
  /** `where` has kept a row out. */
  hasFiltered = false;
  readonly #table: ResolvedTable;
  readonly #sourceName: string;
  readonly #allFlags: Flags;
  readonly #report: Report;
  readonly #lastSeen: LastSeenByTable | undefined;
  readonly #nearlyRuled: boolean;
  /** By MongoDB key: true if an update could not be applied, false if the batch deletes the document anyway. */
  readonly #unapplied = new Map<string, boolean>();
  readonly #doubts = new Map<string, InputDoubt>();
  /** The columns of rows that were stored without some of them. */
  readonly #layouts = new Set<Shape>();
  /** A row without a key was filtered out or routed, so a row that it replaces may stay behind. */
  #movedKeyless = false;
  /** The batch's first and last rows. Only these are checked for a position that went back or a changed key. */
  readonly #ends: LogRow[] = [];

  constructor(sourceName: string, table: ResolvedTable, { flags, report, lastSeen }: Pipeline) {
    this.#table = table;
    this.#sourceName = sourceName;
    this.#allFlags = flags;
    this.#report = report;
    this.#lastSeen = lastSeen;
    this.#nearlyRuled = isNearlyRuled(flags, table.name);
  }

  /** There is no row for a change that is filtered out. */
  add(draft: Draft, rows: readonly LogRow[]): void {
    const { change } = draft;
    const [first] = rows;
    if (!first?.key && (!first || draft.route)) this.#movedKeyless ||= change.op === 'c' && draft.mayReplace;
    if (!first) return;
    for (const row of rows) this.#ends[this.#ends.length === 0 ? 0 : 1] = row;
    const lostColumns = first.op !== 'd' && !first.partial && first.columns.size < change.columns.size;
    if (lostColumns && showsLayout(change.source) && this.#layouts.size < MAX_LAYOUTS)
      this.#layouts.add(change.columns.shape);
    this.#warn(draft, rows);
  }

  /** Gives the last warnings, and returns the notes to store. */
  finish(): Note[] {
    const { name, flags } = this.#table;
    const [sourceName, { epoch, where }] = [this.#sourceName, flags];
    for (const matters of this.#unapplied.values()) if (matters) this.#report.warn(name, 'update_not_applied');
    for (const row of this.#ends) {
      if (this.#lastSeen?.wentBack(sourceName, row)) this.#report.warn(name, 'position_went_back');
      if (this.#lastSeen?.hasNewKey(sourceName, row)) this.#report.warn(name, 'key_changed');
    }
    if (this.#ends[0]) this.#checkFolder(this.#ends[0]);

    const notes: Note[] = [];
    if (this.#movedKeyless) notes.push({ kind: 'unkeyed', epoch });
    if (this.hasFiltered && where) notes.push({ kind: 'filter', where: digestOf(where), sourceName, epoch });
    for (const { names } of this.#layouts) notes.push({ kind: 'layout', names });
    for (const doubt of this.#doubts.values()) notes.push({ kind: 'input', ...doubt, sourceName, epoch });
    return notes;
  }

  #warn({ change, warning }: Draft, rows: readonly LogRow[]): void {
    const { name, flags } = this.#table;
    if (warning) this.#report.warn(name, warning);
    if (change.plain && flags.deleteWhen === undefined && this.#allFlags.inputFormat !== 'plain') {
      if (deleteMarkOf(change.columns)) this.#report.warn(name, 'delete_not_applied');
      else this.#doubt(unknownProducerOf(change.columns));
    }
    for (const doubt of change.doubts ?? []) this.#doubt(doubt);
    if (this.#nearlyRuled) this.#report.warn(name, 'rule_not_applied');
    if (change.positionUnreadable) this.#report.warn(name, 'unreadable_position');
    if (change.partial && rows.at(-1)?.op === 'c') this.#report.warn(name, 'partial_key_change');
    const document = change.source.has(SOURCE_FIELD.idType) ? rows[0]?.key?.text : undefined;
    if (document && change.op === 'd') this.#unapplied.set(document, false);
    if (document && change.source.has(SOURCE_FIELD.unapplied))
      this.#unapplied.set(document, this.#unapplied.get(document) ?? true);
    if (rows[0]?.key || change.truncate) return;
    if (flags.primaryKey) this.#report.warn(name, 'key_missing');
    else if (change.keyUnmatched) this.#report.warn(name, 'key_not_in_row');
    else if (change.op === 'd') this.#report.warn(name, 'delete_without_key');
  }

  /** Folders are told apart by the name that one more of them would give the table. */
  #checkFolder({ message: { origin } }: LogRow): void {
    const { defaultTable, tableFolders } = this.#allFlags;
    const count = tableFolders ?? 1;
    if (!origin.object || defaultTable || tableFolders === 1) return;
    if (tableWithFolders(origin, count) !== this.#sourceName) return;
    const folder = tableWithFolders(origin, count + 1);
    const other = this.#lastSeen?.otherFolder(this.#sourceName, folder);
    if (other !== undefined) this.#report.warn(this.#table.name, 'folders_merged');
    if (other === undefined && folder === this.#sourceName) return;
    for (const detail of new Set([folder, other ?? folder])) this.#note({ code: 'folders_merged', detail });
  }

  #doubt(doubt: InputDoubt | undefined): void {
    if (!doubt || isIntended(doubt, this.#table.flags, this.#allFlags)) return;
    this.#report.warn(this.#table.name, doubt.code, doubt.detail);
    this.#note(doubt);
  }

  #note(doubt: InputDoubt): void {
    this.#doubts.set(`${doubt.code} ${doubt.detail}`, doubt);
  }
}
