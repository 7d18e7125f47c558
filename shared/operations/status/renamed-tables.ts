// PostgreSQL does not say that it has renamed a table. The sign is that one table's changes end, and then another with
// the same columns changes rows which only the first has had.
import { detach } from '../../json/cache.ts';
import { sameNames } from '../../json/shape.ts';
import { flagCommand } from '../../model/wording.ts';
import type { LogFacts } from '../../state/facts.ts';
import { metaOf, rowKeysFinder } from '../../state/keys.ts';
import { eachRow, type TableLog } from '../../state/table-log.ts';

interface Inspected {
  readonly read: TableLog;
  readonly facts: LogFacts;
}

/** `later` must have been read whole. */
export async function unannouncedRenames(later: Inspected, others: readonly Inspected[]): Promise<string[]> {
  const { name, logs } = later.read.table;
  const [start] = later.facts.layouts.all();
  const ended = others.filter(({ read, facts }) => {
    const end = facts.layouts.all().at(-1);
    const isOwn = logs.includes(read.table.name) || read.table.presentName !== undefined;
    return start && end && !isOwn && end.last <= start.first && sameNames(end.names, start.names);
  });
  const key = later.facts.rules()?.key;
  if (!key || ended.length === 0 || later.read.ddl.length > 0) return [];

  const keysOf = rowKeysFinder(key);
  const isCreated = new Map<string, boolean>();
  await eachRow(later.read, (row) => {
    const id = keysOf(row)?.id;
    if (id !== undefined) isCreated.set(detach(id), isCreated.get(id) || metaOf(row).string('op') === 'c');
  });
  if ([...isCreated.values()].every(Boolean)) return [];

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
