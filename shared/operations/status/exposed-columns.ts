import { includesColumn, isExcluded } from '../../flags/conflicts.ts';
import type { Flags, TableFlags } from '../../flags/schema.ts';
import { ColumnRules } from '../../ingest/changes/column-rules.ts';
import type { JsonObject } from '../../json/object.ts';
import type { LakeTable } from '../../log/tables.ts';
import { isMetadataColumn } from '../../model/columns.ts';
import { HASH } from '../../model/hash.ts';
import { listed, redactCure } from '../../model/wording.ts';
import { memberOf, metaOf } from '../../state/keys.ts';
import { type Doubt, questionOfEach } from '../../state/questions.ts';
import { followCommand } from '../../state/renamed-columns.ts';
import { rulesOfSource, sourceOf } from '../stored-rules.ts';

/** Finds stored values that today's column rules hide, as rows have that were written before a rule. */
export class ExposedColumns {
  readonly #flags: Flags;
  readonly #table: LakeTable;
  /** Of all the tables that are merged into this one. */
  readonly #anyRules: ColumnRules | undefined;
  readonly #bySource = new Map<string | undefined, { rules: ColumnRules | undefined; isInDoubt: boolean }>();
  readonly #exposed = new Set<string>();
  /** In rows that may be of a merged table that hides them, or of one that does not. */
  readonly #perhapsExposed = new Set<string>();
  /** Columns that `includeColumns` does not name, in whole rows that lack one which it does. */
  readonly #unlisted = new Set<string>();
  readonly #lacking = new Set<string>();

  constructor(flags: Flags, table: LakeTable) {
    this.#flags = flags;
    this.#table = table;
    this.#anyRules = rulesForStored(table.flags);
  }

  add(row: JsonObject): void {
    if (!this.#anyRules) return;
    const { rules, isInDoubt } = this.#rulesOf(sourceOf(row));
    if (rules) this.#look(row, rules, this.#exposed);
    if (isInDoubt) this.#look(row, this.#anyRules, this.#perhapsExposed);
    if (this.#exposed.size > 0) this.#noteOtherNames(row);
  }

  #look(row: JsonObject, rules: ColumnRules, found: Set<string>): void {
    for (const image of [row, metaOf(row).object('before')]) {
      for (const [at, value] of image?.values.entries() ?? []) {
        const name = image?.names[at] as string;
        const isOurs = isMetadataColumn(name) || Object.hasOwn(this.#table.flags.staticColumns, name);
        if (!isOurs && !found.has(name) && rules.value(name, value) !== value) found.add(name);
      }
    }
  }

  warnings(): Doubt[] {
    const { name } = this.#table;
    const doubts: Doubt[] = [];
    if (this.#exposed.size > 0) {
      doubts.push(
        `In ${name}, stored rows still show what the column rules hide, in ${listed([...this.#exposed])}. ${this.#renameFirst()}Run ${redactCure(name)}.`,
      );
    }
    const perhaps = [...this.#perhapsExposed].filter((column) => !this.#exposed.has(column));
    if (perhaps.length > 0) {
      const text = `In ${name}, only some of the merged tables hide ${listed(perhaps)}, which rows that name none still show. To hide it in all rows, give the rule to "${name}" and run ${redactCure(name)}.`;
      const abouts = perhaps.map((column) => ['merged rules', name, column]);
      doubts.push(questionOfEach(abouts, text, 'those rows are all of the other tables'));
    }
    return doubts;
  }

  /** A list that has only a column's new name leaves out its values under the old one. */
  #noteOtherNames(row: JsonObject): void {
    const { flags } = this.#table;
    const meta = metaOf(row);
    if (!flags.includeColumns || meta.string('op') === 'd' || meta.has('partial')) return;
    const lacking = flags.includeColumns.filter((name) => !isExcluded(flags, name) && !memberOf(row, name));
    const isUnlisted = (name: string): boolean =>
      this.#exposed.has(name) && isExcluded(flags, name) && !includesColumn(flags.excludeColumns, name);
    const unlisted = lacking.length > 0 ? row.names.filter(isUnlisted) : [];
    for (const name of unlisted) this.#unlisted.add(name);
    for (const name of unlisted.length > 0 ? lacking : []) this.#lacking.add(name);
  }

  #renameFirst(): string {
    if (this.#lacking.size === 0) return '';
    const sole = (names: ReadonlySet<string>, word: string): string => (names.size === 1 ? [...names].join() : word);
    const [old, name] = [sole(this.#unlisted, 'COLUMN'), sole(this.#lacking, 'NAME')];
    return `They lack ${listed([...this.#lacking])}. If ${old} was renamed to ${name}, first run ${followCommand(this.#table, [old, name])}, or its values go for good. `;
  }

  #rulesOf(source: string | undefined): { rules: ColumnRules | undefined; isInDoubt: boolean } {
    let known = this.#bySource.get(source);
    if (!known) {
      const { flags, isInDoubt } = rulesOfSource(this.#flags, this.#table, source);
      known = { rules: rulesForStored(flags), isInDoubt };
      this.#bySource.set(source, known);
    }
    return known;
  }
}

function rulesForStored(flags: TableFlags): ColumnRules | undefined {
  return ColumnRules.of(flags, undefined, (_, value) => HASH.test(value));
}
