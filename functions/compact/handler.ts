import { randomUUID } from 'node:crypto';
import { compact } from '../../shared/compaction/compact.ts';
import { isLake } from '../../shared/log/version.ts';
import type { TableKind } from '../../shared/model/paths.ts';
import type { Catalog } from '../../shared/tables/catalog/catalog.ts';
import type { InvocationContext, World } from '../runtime/world.ts';

export interface CompactWorld extends World {
  readonly catalog?: Catalog | undefined;
}

export interface CompactResponse {
  readonly rows: number;
  readonly rescued: number;
  readonly lag: number;
}

/** Enough to read the batch in hand a second time and commit it. A short timeout keeps a third of itself instead. */
const MS_KEPT_FOR_COMMITTING = 120_000;

/** The event is a tick of the schedule, and says nothing. */
export function compactHandler(
  world: CompactWorld,
): (event: unknown, context: InvocationContext) => Promise<CompactResponse> {
  const { lake: store, now, catalog } = world;
  const { emit } = world.telemetry;

  return async (_, context) => {
    const kept = Math.min(MS_KEPT_FOR_COMMITTING, context.getRemainingTimeInMillis() / 3);
    const isOutOfTime = (): boolean => context.getRemainingTimeInMillis() <= kept;
    const flags = await world.flags();
    // The lake starts with the first event, which may come long after the first tick.
    const { tables, doubts, lag } = (await isLake(store))
      ? await compact({ store, flags, now, randomUuid: randomUUID, catalog, isOutOfTime, search: 'sample' })
      : { tables: [], doubts: [], lag: 0 };

    const total = (count: 'rows' | 'rescued' | 'losses' | 'keyless', kind: TableKind = 'changes'): number =>
      tables.reduce((sum, table) => sum + (table.kind === kind ? table[count] : 0), 0);
    const response = { rows: total('rows'), rescued: total('rescued') + total('rescued', 'current'), lag };
    emit.metrics({ compacted: response.rows, rescued: response.rescued, compactionLag: lag });
    const stateWarnings = total('losses', 'current') + total('keyless', 'current');
    if (stateWarnings > 0) emit.metrics({ stateWarnings });
    for (const cause of doubts) emit.log('warn', 'A rule needs a look', { cause });
    for (const { table, format, kind, changes, warnings, failures, ...counts } of tables) {
      if (Object.values(counts).some((count) => count > 0))
        emit.log('info', 'Compacted', { table, format, kind, ...counts });
      for (const change of changes) emit.log('info', 'A table has changed', { table, format, kind, change });
      for (const cause of warnings) emit.log('warn', 'A table needs a look', { table, format, kind, cause });
      for (const { message } of failures)
        emit.log('error', 'Compaction failed', { table, format, kind, cause: message });
    }
    // Last, so that all else is done and counted. Lambda's error metric then raises the alarm.
    const [failure] = tables.flatMap(({ failures }) => failures);
    if (failure) throw failure;
    return response;
  };
}
