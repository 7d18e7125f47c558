import type { Flags } from '../../flags/schema.ts';
import { ColumnRules } from '../../ingest/changes/column-rules.ts';
import type { JsonObject } from '../../json/object.ts';
import type { LakeTable } from '../../log/tables.ts';
import { isMetadataColumn } from '../../model/columns.ts';
import { HASH } from '../../model/hash.ts';
import { listed, redactCure } from '../../model/wording.ts';
import { metaOf } from '../../state/keys.ts';
import { flagsOfSource, sourceOf } from '../redact.ts';

/** Finds stored values that today's column rules hide, as rows have that were written before a rule. */
export class ExposedColumns {
  readonly #flags: Flags;
  readonly #table: LakeTable;
  readonly #hasRules: boolean;
  readonly #bySource = new Map<string | undefined, ColumnRules | undefined>();
  readonly #exposed = new Set<string>();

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
  }

  warnings(): string[] {
    const { name } = this.#table;
    if (this.#exposed.size === 0) return [];
    return [
      `In ${name}, stored rows still show what the column rules hide, in ${listed([...this.#exposed])}. Run ${redactCure(name)}.`,
    ];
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
