import type { Epochs } from '../model/outcome.ts';
import type { Flags, TableRule } from './schema.ts';
import { flagsOfTable } from './tables.ts';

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

interface Floor {
  readonly table: string;
  readonly sourceNames: readonly string[];
  readonly epoch: number;
}

/** Each table that the flags leave below its floor gets a rule, as from `resync`. Otherwise they stay the same object. */
export function inEpochsOfAtLeast(flags: Flags, floors: readonly Floor[]): Flags {
  const raised = new Map<string, TableRule>();
  for (const { table, sourceNames, epoch } of floors) {
    if (epoch <= (raised.get(table)?.epoch ?? 0) || epoch <= flagsOfTable(flags, table, sourceNames).epoch) continue;
    raised.set(table, { ...flags.tables[table], epoch });
  }
  return raised.size === 0 ? flags : { ...flags, tables: { ...flags.tables, ...Object.fromEntries(raised) } };
}
