import type { Epochs } from '../model/outcome.ts';
import type { Flags, FlagsInput, TableRule } from './schema.ts';
import { flagsOfTable, matchesTable, renamedTo, resolveTable, routedTable } from './tables.ts';

/** Undefined while no epoch has been raised. */
export function epochsOf({ epoch, tables }: Flags): Epochs | undefined {
  const rules = Object.entries(tables).flatMap(([pattern, rule]) =>
    rule.epoch === undefined ? [] : [[pattern, rule.epoch] as const],
  );
  return epoch > 0 || rules.some(([, own]) => own > 0) ? { epoch, tables: Object.fromEntries(rules) } : undefined;
}

/** The flags of today with the epochs of an earlier time. */
export function inEpochs(flags: Flags, { epoch, tables }: Epochs = { epoch: 0, tables: {} }): Flags {
  const rules = new Map(
    Object.entries(flags.tables).map(([pattern, { epoch: _, ...rule }]) => [pattern, rule as TableRule]),
  );
  for (const [pattern, own] of Object.entries(tables)) rules.set(pattern, { ...rules.get(pattern), epoch: own });
  return { ...flags, epoch, tables: Object.fromEntries(rules) };
}

export interface Floor {
  readonly table: string;
  /** What events called it, if the epoch is only theirs: tables that are merged may each have their own. */
  readonly source?: string | undefined;
  readonly epoch: number;
}

/**
 * Adds a rule for each floor that the flags fall short of, unless its table matches a pattern in `exempt`. Flags that
 * need none stay the same object.
 */
export function inEpochsOfAtLeast(given: Flags, floors: readonly Floor[], exempt: readonly string[] = []): Flags {
  const isExempt = ({ table, source = table }: Floor): boolean =>
    exempt.some((pattern) => matchesTable(pattern, table) || matchesTable(pattern, source));
  const binding = floors.filter((floor) => floor.epoch > 0 && !isExempt(floor)).sort((a, b) => b.epoch - a.epoch);
  let flags = given;
  // Twice, since a rule for a table hides those that the first round made for its sources.
  for (const { table, source, epoch } of [...binding, ...binding]) {
    const own =
      source === undefined
        ? flagsOfTable(flags, table, renamedTo(flags, table))
        : routedTable(flags, table, source).flags;
    if (own.epoch >= epoch) continue;
    const isMerged = source !== undefined && resolveTable(flags, source).name === table;
    const name = isMerged && flags.tables[table]?.epoch === undefined ? source : table;
    flags = { ...flags, tables: { ...flags.tables, [name]: { ...flags.tables[name], epoch } } };
  }
  return flags;
}

/** The patterns to which these flags, as they were written, give an epoch. */
export function tablesWithEpoch({ epoch, tables = {} }: FlagsInput): string[] {
  return epoch === undefined ? Object.keys(tables).filter((pattern) => tables[pattern]?.epoch !== undefined) : ['*'];
}
