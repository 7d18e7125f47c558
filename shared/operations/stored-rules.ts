// Which column rules hold for a stored row. The tables that are merged into one may each have their own.
import { isDeepStrictEqual } from 'node:util';
import type { Flags, TableFlags } from '../flags/schema.ts';
import { matchesTable, resolveTable, routedTable } from '../flags/tables.ts';
import { treatmentOf } from '../flags/treatment.ts';
import { JsonObject } from '../json/object.ts';
import type { LakeTable } from '../log/tables.ts';
import { sourceTableName } from '../model/source.ts';
import { metaOf } from '../state/keys.ts';

export function sourceOf(row: JsonObject): string | undefined {
  return sourceTableName(metaOf(row).object('source') ?? JsonObject.EMPTY);
}

export interface StoredRules {
  readonly flags: TableFlags;
  /** The row may be of any of several tables whose rules differ, and `flags` hide only what all of them do. */
  readonly isInDoubt: boolean;
}

export function rulesOfSource(all: Flags, table: LakeTable, source: string | undefined): StoredRules {
  const { name, flags, sourceNames } = table;
  if (source !== undefined && (resolveTable(all, source).name === name || sourceNames.includes(source)))
    return { flags: routedTable(all, name, source).flags, isInDoubt: false };
  // A pattern says less than the names that it is known to stand for.
  const named = sourceNames.filter((each) => !sourceNames.some((other) => other !== each && matchesTable(each, other)));
  const merged = named.map((each) => routedTable(all, name, each).flags);
  const isInDoubt = merged.some((each) => !isDeepStrictEqual(columnRulesOf(each), columnRulesOf(flags)));
  return { flags: isInDoubt ? { ...flags, ...hiddenByAll(merged) } : flags, isInDoubt };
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
