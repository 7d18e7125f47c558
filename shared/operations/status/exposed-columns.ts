import { includesColumn, isExcluded } from '../../flags/conflicts.ts';
import type { Flags } from '../../flags/schema.ts';
import { ColumnRules } from '../../ingest/changes/column-rules.ts';
import type { JsonObject } from '../../json/object.ts';
import type { LakeTable } from '../../log/tables.ts';
import { isMetadataColumn } from '../../model/columns.ts';
import { HASH } from '../../model/hash.ts';
import { listed, redactCure } from '../../model/wording.ts';
import { memberOf, metaOf } from '../../state/keys.ts';
import { followCommand } from '../../state/renamed-columns.ts';
import { flagsOfSource, sourceOf } from '../redact.ts';

/** Finds stored values that today's column rules hide, as rows have that were written before a rule. */
export class ExposedColumns {
  readonly #flags: Flags;
  readonly #table: LakeTable;
  readonly #hasRules: boolean;
  readonly #bySource = new Map<string | undefined, ColumnRules | undefined>();
  readonly #exposed = new Set<string>();
  /** Columns that `includeColumns` does not name, in whole rows that lack one which it does. */
  readonly #unlisted = new Set<string>();
  readonly #lacking = new Set<string>();

  constructor(flags: Flags, table: LakeTable) {
    this.#flags = flags;
    this.#table = table;
    this.#hasRules = ColumnRules.of(table.flags, undefined) !== undefined;
  }

  add(row: JsonObject): void {
    const rules = this.#hasRules && this.#rulesOf(sourceOf(row));
    if (!rules) return;
    for (const image of [row, metaOf(row).object('before')]) {
      for (const [at, value] of image?.values.entries() ?? []) {
        const name = image?.names[at] as string;
        const isOurs = isMetadataColumn(name) || Object.hasOwn(this.#table.flags.staticColumns, name);
        if (!isOurs && !this.#exposed.has(name) && rules.value(name, value) !== value) this.#exposed.add(name);
      }
    }
    if (this.#exposed.size > 0) this.#noteOtherNames(row);
  }

  warnings(): string[] {
    const { name } = this.#table;
    if (this.#exposed.size === 0) return [];
    return [
      `In ${name}, stored rows still show what the column rules hide, in ${listed([...this.#exposed])}. ${this.#renameFirst()}Run ${redactCure(name)}.`,
    ];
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

  #rulesOf(source: string | undefined): ColumnRules | undefined {
    if (!this.#bySource.has(source)) {
      const flags = flagsOfSource(this.#flags, this.#table, source);
      this.#bySource.set(
        source,
        ColumnRules.of(flags, undefined, (_, value) => HASH.test(value)),
      );
    }
    return this.#bySource.get(source);
  }
}
