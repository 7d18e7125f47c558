import { includesColumn, isExcluded } from '../../flags/conflicts.ts';
import type { Flags } from '../../flags/schema.ts';
import type { JsonObject } from '../../json/object.ts';
import type { LakeTable } from '../../log/tables.ts';
import { listed, withYes } from '../../model/wording.ts';
import { memberOf, metaOf } from '../../state/keys.ts';
import { type Doubt, questionOfEach } from '../../state/questions.ts';
import { followCommand } from '../../state/renamed-columns.ts';
import { StoredRules, sourceOf } from '../stored-rules.ts';

/** Finds stored values that today's column rules hide, as rows have that were written before a rule. */
export class ExposedColumns {
  readonly #table: LakeTable;
  readonly #rules: StoredRules;
  /** Columns that `includeColumns` does not name, in whole rows that lack some which it does. */
  readonly #unlisted = new Set<string>();
  readonly #lacking = new Set<string>();
  /** Those of its names that the table is known to have had. One list may be for many tables. */
  readonly #had: Set<string>;

  /** `noted` are the columns that the source has sent, as far as notes tell. */
  constructor(flags: Flags, table: LakeTable, noted: readonly string[]) {
    this.#table = table;
    this.#rules = new StoredRules(flags, table);
    this.#had = new Set(noted);
  }

  add(row: JsonObject): void {
    this.#rules.add(row);
    if (this.#table.flags.includeColumns) this.#noteOtherNames(row);
  }

  warnings(): Doubt[] {
    const { name } = this.#table;
    const { exposed, perhapsExposed } = this.#rules;
    const doubts: Doubt[] = [];
    if (exposed.size > 0) {
      doubts.push(
        `In ${name}, stored rows still show what the column rules hide, in ${listed([...exposed])}. ${this.#renameFirst()}Run ${withYes('redact', name)}.`,
      );
    }
    const perhaps = [...perhapsExposed].filter((column) => !exposed.has(column));
    if (perhaps.length > 0) {
      const text = `In ${name}, rows that do not say which table they came from show ${listed(perhaps)}. Only some of the tables that may be merged into it hide that. To hide it in all rows, give the rule to "${name}" and run ${withYes('redact', name)}.`;
      const abouts = perhaps.map((column) => ['merged rules', name, column]);
      doubts.push(questionOfEach(abouts, text, 'none of those rows is from such a table'));
    }
    return doubts;
  }

  /** A list that has only a column's new name leaves out its values under the old one. */
  #noteOtherNames(row: JsonObject): void {
    const meta = metaOf(row);
    if (meta.string('op') === 'd' || meta.has('partial')) return;
    const flags = this.#rules.flagsOf(sourceOf(row));
    const isUnlisted = (name: string): boolean =>
      this.#rules.exposed.has(name) && isExcluded(flags, name) && !includesColumn(flags.excludeColumns, name);
    const unlisted = row.names.filter(isUnlisted);
    for (const name of flags.includeColumns ?? []) {
      if (memberOf(row, name) !== undefined) this.#had.add(name);
      else if (unlisted.length > 0 && !isExcluded(flags, name)) {
        this.#lacking.add(name);
        for (const old of unlisted) this.#unlisted.add(old);
      }
    }
  }

  #renameFirst(): string {
    const lacking = [...this.#lacking].filter((name) => includesColumn([...this.#had], name));
    if (lacking.length === 0) return '';
    const sole = (names: readonly string[], word: string): string => (names.length === 1 ? names.join() : word);
    const [old, name] = [sole([...this.#unlisted], 'COLUMN'), sole(lacking, 'NAME')];
    return `They lack ${listed(lacking)}. If ${old} was renamed to ${name}, first run ${followCommand(this.#table, [old, name])}, or its values go for good. `;
  }
}
