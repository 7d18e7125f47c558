import type { Flags } from '../../flags/schema.ts';
import { listTables } from '../../log/read.ts';
import { resolveLakeTable } from '../../log/tables.ts';
import { ahead, collect } from '../../model/collections.ts';
import type { ObjectStore } from '../../store/store.ts';
import { idleRules } from './idle-rules.ts';
import { type TableStatus, tableStatus } from './tables.ts';

/** Of each table, so that the answer comes in seconds however large the lake is. */
const SAMPLE = { bytes: 16 * 1024 * 1024, objects: 200 };

export interface Inspection {
  /** Reads the whole log. */
  readonly exact: boolean;
  /** The flags are those of the lake's writers, and not just the defaults. */
  readonly ofWriters: boolean;
}

export interface LakeStatus {
  readonly tables: readonly TableStatus[];
  /** Whole sentences, each with its cure. */
  readonly warnings: readonly string[];
}

export async function lakeStatus(lake: ObjectStore, flags: Flags, options: Inspection): Promise<LakeStatus> {
  const tables = await collect(
    ahead(await listTables(lake), async (name) => ({
      table: await resolveLakeTable(lake, flags, name),
      status: await tableStatus(lake, name, options.exact ? undefined : SAMPLE),
    })),
  );
  const behind = tables.filter(({ table, status }) => options.ofWriters && table.flags.epoch < status.epoch);
  const warnings = [
    ...behind.map(
      ({ status: { name, epoch } }) =>
        `${name} has rows of epoch ${epoch}, which beat all that these flags write. Run "lakemark resync".`,
    ),
    ...tables.flatMap(({ table }) => table.doubts),
    ...idleRules(
      flags,
      tables.map(({ table, status }) => ({ ...table, ...status })),
    ),
  ];
  return { tables: tables.map(({ status }) => status), warnings };
}
