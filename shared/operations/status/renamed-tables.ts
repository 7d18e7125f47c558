// PostgreSQL does not say that it has renamed a table. The sign is that one table's changes end, and then another with
// the same columns changes rows which only the first has had.
import { detach } from '../../json/cache.ts';
import { sameNames } from '../../json/shape.ts';
import { flagCommand } from '../../model/wording.ts';
import { metaOf, rowKeysFinder } from '../../state/keys.ts';
import { namedScopes } from '../../state/scope.ts';
import { stampOf } from '../../state/stamp.ts';
import { eachRow } from '../../state/table-log.ts';
import { isSnapshotRow } from './creates.ts';
import type { Sample } from './tables.ts';

/** Of the tables that might be the earlier name, so many are read: those that ended last. */
const SUSPECTS = 3;

/** `later` must have been read whole. */
export async function unannouncedRenames(later: Sample, others: readonly Sample[]): Promise<string[]> {
  const { table, ddl, rewrites } = later.read;
  const { name, logs, flags } = table;
  const [start] = later.layouts;
  const key = later.facts.rules()?.key;
  // A row's create may also have expired, been filtered out, or gone to another route.
  const mayLackCreates = rewrites.expired || flags.where || flags.routeTo || table.sourceNames.length > 0;
  if (!key || !start || ddl.length > 0 || mayLackCreates) return [];
  const ended = others
    .flatMap(({ read, facts, layouts }) => {
      const end = layouts.at(-1);
      if (!end || end.last > start.first || !sameNames(end.names, start.names)) return [];
      const isOwn = logs.includes(read.table.name) || read.table.presentName !== undefined;
      return !isOwn && databaseOf(facts) === databaseOf(later.facts) ? { read, end } : [];
    })
    .sort((a, b) => b.end.last - a.end.last)
    .slice(0, SUSPECTS);
  if (ended.length === 0) return [];

  const keysOf = rowKeysFinder(key);
  const isCreated = new Map<string, boolean>();
  let hasSnapshot = false;
  await eachRow(later.read, (row) => {
    const id = keysOf(row)?.id;
    if (id !== undefined) isCreated.set(detach(id), isCreated.get(id) || metaOf(row).string('op') === 'c');
    hasSnapshot ||= isSnapshotRow(row, stampOf(row, later.read.resyncs));
  });
  if (hasSnapshot || [...isCreated.values()].every(Boolean)) return [];

  const warnings: string[] = [];
  for (const { read } of ended) {
    let hasThem = false;
    await eachRow(read, (row) => {
      hasThem ||= isCreated.get(keysOf(row)?.id ?? '') === false;
    });
    if (!hasThem) continue;
    warnings.push(
      `${name} began when ${read.table.name} ended, and changes rows that only that one has. If the table was renamed, run ${flagCommand(name, `renamedFrom=${read.table.name}`)}. If not, have ${name} sent whole, as by a snapshot.`,
    );
  }
  return warnings;
}

function databaseOf({ scopes }: Sample['facts']): string | undefined {
  return namedScopes(scopes)[0]?.db;
}
