// Which column rules hold for a stored row. The tables that are merged into one may each have their own.
import type { Flags, TableFlags } from '../flags/schema.ts';
import { flagsOfTable, resolveTable, routedTable } from '../flags/tables.ts';
import { withColumnRules } from '../flags/treatment.ts';
import { ColumnRules } from '../ingest/changes/column-rules.ts';
import { JsonObject } from '../json/object.ts';
import { type LakeTable, namesAsSent } from '../log/tables.ts';
import { isMetadataColumn } from '../model/columns.ts';
import { HASH } from '../model/hash.ts';
import { sourceTableName } from '../model/source.ts';
import { metaOf } from '../state/keys.ts';

export function sourceOf(row: JsonObject): string | undefined {
  return sourceTableName(metaOf(row).object('source') ?? JsonObject.EMPTY);
}

interface SourceRules {
  readonly flags: TableFlags;
  readonly own: ColumnRules | undefined;
  /** Those of each table that a row may be of, if it does not say. */
  readonly disputed: readonly ColumnRules[];
}

export class StoredRules {
  /** The columns in which a row has shown what its rules hide. */
  readonly exposed = new Set<string>();
  /** The same for what some of the tables hide that it may be of. */
  readonly perhapsExposed = new Set<string>();
  readonly #flags: Flags;
  readonly #table: LakeTable;
  readonly #hasRules: boolean;
  readonly #bySource = new Map<string | undefined, SourceRules>();

  constructor(flags: Flags, table: LakeTable) {
    this.#flags = flags;
    this.#table = table;
    this.#hasRules = rulesOf(table.flags) !== undefined;
  }

  flagsOf(source: string | undefined): TableFlags {
    return this.#of(source).flags;
  }

  add(row: JsonObject): void {
    if (!this.#hasRules) return;
    const { own, disputed } = this.#of(sourceOf(row));
    if (own) this.#look(row, own, this.exposed);
    for (const rules of disputed) this.#look(row, rules, this.perhapsExposed);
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

  #of(source: string | undefined): SourceRules {
    let rules = this.#bySource.get(source);
    if (!rules) {
      const known = source === undefined ? undefined : this.#asSent(source);
      const flags = known === undefined ? this.#commonFlags() : this.#flagsOfSource(known);
      const others = known === undefined ? this.#table.sourceNames.map((each) => this.#flagsOfSource(each)) : [];
      rules = { flags, own: rulesOf(flags), disputed: others.flatMap((each) => rulesOf(each) ?? []) };
      this.#bySource.set(source, rules);
    }
    return rules;
  }

  #asSent(source: string): string | undefined {
    const { name, sourceNames } = this.#table;
    const names = namesAsSent(this.#flags, source);
    return (
      names.findLast((each) => sourceNames.includes(each)) ??
      names.find((each) => resolveTable(this.#flags, each).name === name)
    );
  }

  #flagsOfSource(sourceName: string): TableFlags {
    return routedTable(this.#flags, this.#table.name, sourceName).flags;
  }

  /** A plain row names no source, and may have come under the table's own name, whose rules hold for every source. */
  #commonFlags(): TableFlags {
    const { name, sourceNames, flags } = this.#table;
    const own = flagsOfTable(this.#flags, name, []);
    const all = [own, ...sourceNames.map((each) => this.#flagsOfSource(each))];
    const includeColumns = own.includeColumns && [...new Set(all.flatMap((each) => each.includeColumns ?? []))];
    const staticColumns = Object.fromEntries(all.flatMap((each) => Object.entries(each.staticColumns)));
    return withColumnRules({ ...flags, staticColumns }, { ...own, includeColumns });
  }
}

function rulesOf(flags: TableFlags): ColumnRules | undefined {
  return ColumnRules.of(flags, undefined, (_, value) => HASH.test(value));
}
