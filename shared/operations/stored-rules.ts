// Which column rules hold for a stored row. The tables that are merged into one may each have their own.
import { isDeepStrictEqual } from 'node:util';
import type { Flags, TableFlags } from '../flags/schema.ts';
import { flagsOfTable, renamedTo, resolveTable, routedTable, undecidedRules } from '../flags/tables.ts';
import { treatmentOf, withColumnRules } from '../flags/treatment.ts';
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
  /** Those of each such table, and of any that may have left no note. */
  readonly disputed: readonly ColumnRules[];
}

export class StoredRules {
  /** The columns in which a row has shown what its rules hide. */
  readonly exposed = new Set<string>();
  /** The same for a rule that holds for only some of the tables that the row may be of. */
  readonly perhapsExposed = new Set<string>();
  readonly #flags: Flags;
  readonly #table: LakeTable;
  /** Of the tables that a pattern may have brought here before any note was kept of them. */
  readonly #unnoted: readonly TableFlags[];
  readonly #ofOwnName: ColumnRules | undefined;
  readonly #hasRules: boolean;
  readonly #bySource = new Map<string | undefined, SourceRules>();

  constructor(flags: Flags, table: LakeTable) {
    this.#flags = flags;
    this.#table = table;
    const undecided = undecidedRules(flags, table.name).filter(
      (each) => (flags.tables[each]?.name ?? table.name) === table.name,
    );
    this.#unnoted = undecided.map((each) => this.#flagsOfSource(each));
    this.#ofOwnName = rulesOf(withColumnRules(table.flags, flagsOfTable(flags, table.name, [])));
    this.#hasRules = [table.flags, ...this.#unnoted].some((each) => rulesOf(each));
  }

  /** Whether the tables that a plain row may be of have different rules. */
  get mayDispute(): boolean {
    return this.#of(undefined).disputed.length > 0;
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

  /** What is hidden in a plain row, and would not be had it come under the table's own name. */
  assumedIn(row: JsonObject): string[] {
    const [hidden, anyway] = [new Set<string>(), new Set<string>()];
    const { own } = this.#of(undefined);
    if (!own || this.#table.sourceNames.length === 0) return [];
    this.#look(row, own, hidden);
    if (this.#ofOwnName) this.#look(row, this.#ofOwnName, anyway);
    return [...hidden].filter((name) => !anyway.has(name));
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
      const named = source === undefined ? [] : this.#readingsOf(source);
      const each = (named.length > 0 ? named : this.#senders()).map((name) => this.#flagsOfSource(name));
      const [first = this.#table.flags] = each;
      const differ = each.some((other) => !isDeepStrictEqual(columnRulesOf(other), columnRulesOf(first)));
      const flags = differ ? { ...first, ...hiddenByAll(each) } : first;
      const others = [...(differ ? each : []), ...(named.length > 0 ? [] : this.#unnoted)];
      rules = { flags, own: rulesOf(flags), disputed: others.flatMap((one) => rulesOf(one) ?? []) };
      this.#bySource.set(source, rules);
    }
    return rules;
  }

  /** With `sourceDatabase`, two tables that are both renamed to this one may have one name in their rows. */
  #readingsOf(source: string): string[] {
    const { name, sourceNames } = this.#table;
    const asSent = namesAsSent(this.#flags, source);
    const renamed = asSent.filter((each) => renamedTo(this.#flags, name).includes(each));
    if (renamed.length > 0) return renamed;
    // The shorter name is known only from a note, so it is the one that was sent.
    const known =
      asSent.findLast((each) => sourceNames.includes(each)) ?? asSent.find((each) => this.#storedAs(each) === name);
    return known === undefined ? [] : [known];
  }

  /** A table that is renamed and then routed is among the source names twice. */
  #senders(): string[] {
    const { name, sourceNames } = this.#table;
    const isStop = (each: string): boolean =>
      sourceNames.some((other) => other !== each && this.#storedAs(other) === each);
    return sourceNames.filter((each) => each === name || !isStop(each));
  }

  #storedAs(sourceName: string): string {
    return resolveTable(this.#flags, sourceName).name;
  }

  #flagsOfSource(sourceName: string): TableFlags {
    return routedTable(this.#flags, this.#table.name, sourceName).flags;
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
