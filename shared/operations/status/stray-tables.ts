// A file that is loaded without `defaultTable` gets a table of its own name, which no rule of the real table reaches.

import type { Flags } from '../../flags/schema.ts';
import { inventoryPrefix, logPrefix, pendingPrefix, TABLE_FORMATS, tablePrefix } from '../../model/paths.ts';
import { type Doubt, question } from '../../state/questions.ts';
import { namedScopes } from '../../state/scope.ts';
import type { Sample } from './tables.ts';

export function strayTable(flags: Flags, own: Sample, all: readonly Sample[]): Doubt[] {
  const { name, objects, columns } = own.status;
  const namesSource = ({ facts }: Sample): boolean => namedScopes(facts.scopes).length > 0;
  const isMeant = Object.keys(flags.tables).some((pattern) => pattern.toLowerCase() === name.toLowerCase());
  if (objects === 0 || namesSource(own) || isMeant || own.read.table.sourceNames.length > 0) return [];
  const real = all.find(
    (other) => other.status.name.toLowerCase().endsWith(`.${name.toLowerCase()}`) && namesSource(other),
  );
  const key = real?.facts.rules()?.key.columns ?? [];
  if (!real || !key.every((column) => columns.includes(column))) return [];

  const { tableFormats, currentTables } = own.read.table.flags;
  const kinds = currentTables ? (['changes', 'current'] as const) : (['changes'] as const);
  const tables = TABLE_FORMATS.filter((format) => tableFormats.includes(format)).flatMap((format) =>
    kinds.map((kind) => tablePrefix(format, name, kind)),
  );
  const folders = [logPrefix(name), inventoryPrefix(name), pendingPrefix(name), ...tables];
  return [
    question(
      ['stray', name, real.status.name],
      `${name} has only plain rows, and may be a backfill of ${real.status.name} that lacked defaultTable, and so that table's column rules. If so, delete ${folders.join(' ')} and load it again.`,
      'it is a table of its own',
    ),
  ];
}
