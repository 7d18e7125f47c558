// The rows that a filter has kept out leave no trace in the log, and stay out when the filter changes.
import type { Flags } from '../../flags/schema.ts';
import { resolveTable } from '../../flags/tables.ts';
import { digestOf, noteKey, readNotes } from '../../log/notes.ts';
import { commandLine } from '../../model/wording.ts';
import type { LogFacts } from '../../state/facts.ts';
import type { TableLog } from '../../state/table-log.ts';

export async function filterWarnings(flags: Flags, log: TableLog, facts: LogFacts): Promise<string[]> {
  const { name, related, flags: own } = log.table;
  // A table that only feeds routes has no log of its own, and the tables that it feeds speak for it.
  if (log.objects.length === 0 && own.routeTo !== undefined) return [];
  const warnings: string[] = [];
  for (const table of related) {
    for (const note of await readNotes(log.store, [table], ['filter'])) {
      if (note.kind !== 'filter' || facts.isReloadedSince(note.epoch)) continue;
      const { where } = resolveTable(flags, note.sourceName).flags;
      if (where !== undefined && digestOf(where) === note.where) continue;
      warnings.push(
        `${name} lacks the rows that an earlier where kept out. Run ${commandLine('resync', name, '--reload')}, and then have the table sent again. If they have come since, or today's where keeps them out too, delete ${noteKey(table, note)}.`,
      );
    }
  }
  return warnings;
}
