// Which column rules hold for a stored row. The tables that are merged into one may each have their own.
import { isDeepStrictEqual } from 'node:util';
import type { Flags, TableFlags } from '../flags/schema.ts';
import { resolveTable, routedTable } from '../flags/tables.ts';
import { treatmentOf } from '../flags/treatment.ts';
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
  /** If a row may be of any of several tables, these hide only what all of those do. */
  readonly flags: TableFlags;
  readonly own: ColumnRules | undefined;
  /** Those of each such table, if they differ. */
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
      const each = this.#mayBeOf(source).map((name) => routedTable(this.#flags, this.#table.name, name).flags);
      const [first = this.#table.flags] = each;
      const differ = each.some((other) => !isDeepStrictEqual(columnRulesOf(other), columnRulesOf(first)));
      const flags = differ ? { ...first, ...hiddenByAll(each) } : first;
      rules = { flags, own: rulesOf(flags), disputed: differ ? each.flatMap((one) => rulesOf(one) ?? []) : [] };
      this.#bySource.set(source, rules);
    }
    return rules;
  }

  /** Plain rows name no source. */
  #mayBeOf(source: string | undefined): readonly string[] {
    const { name, sourceNames } = this.#table;
    const storedAs = (each: string): string => resolveTable(this.#flags, each).name;
    const asSent = source === undefined ? [] : namesAsSent(this.#flags, source);
    const known =
      asSent.findLast((each) => sourceNames.includes(each)) ?? asSent.find((each) => storedAs(each) === name);
    if (known !== undefined) return [known];
    // A table that is renamed and then routed is among them by both names.
    return sourceNames.filter((each) => !sourceNames.some((other) => other !== each && storedAs(other) === each));
  }
}

function rulesOf(flags: TableFlags): ColumnRules | undefined {
  return ColumnRules.of(flags, undefined, (_, value) => HASH.test(value));
}

function columnRulesOf({ excludeColumns, hashColumns, includeColumns }: TableFlags): unknown {
  return [excludeColumns, hashColumns, includeColumns].map((names) => names && new Set(names));
}

function hiddenByAll(merged: readonly TableFlags[]): Partial<TableFlags> {
  const paths = [...new Set(merged.flatMap((each) => [...each.excludeColumns, ...each.hashColumns]))];
  const treatedAs = (path: string): string[] => merged.map((each) => treatmentOf(each, path));
  const hidden = paths.filter((path) => !treatedAs(path).includes('in the clear'));
  const lists = merged.map(({ includeColumns }) => includeColumns);
  return {
    excludeColumns: hidden.filter((path) => !treatedAs(path).includes('hashed')),
    hashColumns: hidden.filter((path) => treatedAs(path).includes('hashed')),
    includeColumns: lists.every((list) => list !== undefined) ? [...new Set(lists.flat())] : undefined,
  };
}
