import type { Flags } from '../../flags/schema.ts';
import { listKnownTables } from '../../log/inventory.ts';
import { listAllMarks } from '../../log/markers.ts';
import { readNotes } from '../../log/notes.ts';
import { WriterTerms } from '../../log/writers.ts';
import { collect, mapConcurrently } from '../../model/collections.ts';
import { messageOf } from '../../model/errors.ts';
import { commandLine } from '../../model/wording.ts';
import { gapsIn } from '../../state/gaps.ts';
import { type Doubt, type Sifted, sift } from '../../state/questions.ts';
import { openLog } from '../../state/table-log.ts';
import type { ObjectStore } from '../../store/store.ts';
import type { ColumnsStatus } from './columns.ts';
import type { CurrentStatus } from './current.ts';
import { idleRules } from './idle-rules.ts';
import { type Inspection, inspect } from './inspection.ts';
import type { Sample, TableStatus } from './tables.ts';

export interface WholeStatus extends TableStatus, Pick<ColumnsStatus, 'rescued'> {
  readonly current: readonly CurrentStatus[];
}

export interface LakeStatus extends Sifted {
  readonly tables: readonly WholeStatus[];
  /** The patterns of rules whose tables have had no event. */
  readonly waitingRules: readonly string[];
  /** The warnings that hold whatever the flags are. */
  readonly underAnyFlags: readonly string[];
}

export async function lakeStatus(lake: ObjectStore, flags: Flags, options: Inspection): Promise<LakeStatus> {
  const unread: string[] = [];
  const terms = new WriterTerms(lake);
  await terms.refresh().catch((error: unknown) => {
    unread.push(`The lake's epochs cannot be read, and no writer works without them: ${messageOf(error)}.`);
  });
  // A reader's own policy may allow no more than to list them.
  const marks = await listAllMarks(lake).catch((error: unknown) => {
    unread.push(
      `What waits for compaction is not known (${messageOf(error)}). That needs access to pending/ in the lake.`,
    );
  });
  const hasTransform = (await readNotes(lake, [], ['transform'])).length > 0;
  const tables = await collect(
    mapConcurrently(await listKnownTables(lake), async (name) => {
      const circumstances = { ...options, marks: marks?.get(name) ?? [], terms, hasTransform, flags };
      return inspect(await openLog(lake, flags, name), circumstances);
    }),
  );
  // One at a time, for their memory. An earlier name's rows are checked with its present table's.
  const ofState: Doubt[] = [];
  for (const each of tables) if (!each.read.table.presentName) ofState.push(...(await each.doubts(tables)));

  const underAnyFlags = [...tables.flatMap((each) => [...gapsIn(each.read), ...rehashed(each, terms)]), ...unread];
  const idle = idleRules(
    flags,
    tables.map(({ read, status, sourceColumns }) => ({ ...read.table, ...status, sourceColumns })),
  );
  const doubts = [
    ...(options.ofWriters ? tables.flatMap((each) => behind(each, terms)) : []),
    ...underAnyFlags,
    ...ofState,
    ...tables.flatMap(({ columns, kept, status }) => [
      ...columns.warnings,
      ...(status.objects > 0 ? kept.warnings : []),
    ]),
    ...tables.flatMap(({ read }) => read.table.doubts),
    ...idle.doubts,
  ];
  // A producer may send the DDL of tables that it does not capture.
  return {
    tables: tables.flatMap(({ status, columns: { rescued }, kept: { current } }) =>
      status.objects > 0 ? { ...status, rescued, current } : [],
    ),
    ...(await sift(lake, doubts)),
    waitingRules: idle.waiting,
    underAnyFlags,
  };
}

function behind({ read, status: { name, epoch } }: Sample, terms: WriterTerms): string[] {
  if (read.table.flags.epoch >= epoch || terms.all.some((each) => each.table === name && each.epoch >= epoch))
    return [];
  return [
    `${name} has rows of epoch ${epoch}, which beat all that these flags write. Run ${commandLine('resync', name)}.`,
  ];
}

function rehashed({ status: { name } }: Sample, terms: WriterTerms): string[] {
  if (!terms.hasSeveralSecrets(name)) return [];
  return [
    `${name} has been hashed with more than one secret, so equal values have unlike hashes, and a hashed key has two rows. Settle on one secret, run ${commandLine('resync', name, '--reload')} and have the table sent again.`,
  ];
}
