// Lambda does not say in which epoch a batch failed. Replayed in today's, it would beat all that came after a resync.
import { epochsOf, type Floor, inEpochs, inEpochsOfAtLeast } from '../../flags/epochs.ts';
import type { Flags } from '../../flags/schema.ts';
import { resolveTable, routedTable } from '../../flags/tables.ts';
import { JsonObject } from '../../json/object.ts';
import { firstRows, listLog, listTables } from '../../log/read.ts';
import { resolveLakeTable } from '../../log/tables.ts';
import { WriterTerms } from '../../log/writers.ts';
import { collect, mapConcurrently } from '../../model/collections.ts';
import { epochOf } from '../../model/position.ts';
import { sourceTableName } from '../../model/source.ts';
import { earliest } from '../../schema/times.ts';
import { metaOf } from '../../state/keys.ts';
import type { ObjectStore, StoredObject } from '../../store/store.ts';

interface Start extends Floor {
  readonly since: number;
}

/**
 * Gives today's flags with the epochs of a time, but for the tables that match `exempt`. Times between which no epoch
 * started get the very same object.
 */
export async function flagsByTime(
  lake: ObjectStore,
  flags: Flags,
  exempt: readonly string[],
): Promise<(time: number) => Flags> {
  const today = epochsOf(flags);
  if (!today || exempt.includes('*')) return () => flags;
  const { all: terms } = await new WriterTerms(lake).refresh();
  const starts: Start[] = [...terms];
  for (const table of await listTables(lake)) {
    const firstTerm = earliest(terms.filter((each) => each.table === table).map(({ since }) => since));
    starts.push(...(await startsInLog(lake, flags, table, firstTerm)));
  }
  const given = Object.entries(today.tables).filter(([pattern]) => exempt.includes(pattern));
  const atFirst = inEpochs(flags, { epoch: 0, tables: Object.fromEntries(given) });
  const known = new Map<number, Flags>();

  return (time) => {
    const begun = starts.filter(({ since }) => since <= time);
    const then = known.get(begun.length) ?? inEpochsOfAtLeast(atFirst, begun, exempt);
    known.set(begun.length, then);
    return then;
  };
}

/** Release 1 kept no terms, so up to a table's first one the log is asked. */
async function startsInLog(lake: ObjectStore, flags: Flags, table: string, until: number): Promise<Start[]> {
  const { sourceNames } = await resolveLakeTable(lake, flags, table);
  if ([table, ...sourceNames].every((source) => routedTable(flags, table, source).flags.epoch === 0)) return [];
  const objects = (await collect(listLog(lake, table))).filter(({ lastModified }) => lastModified < until);
  const read = async ({ key, lastModified }: StoredObject) => [lastModified, await firstRows(lake, key)] as const;

  const starts = new Map<string, Start>();
  for await (const [since, rows] of mapConcurrently(objects, read)) {
    for (const meta of rows.map(metaOf)) {
      const named = sourceTableName(meta.object('source') ?? JsonObject.EMPTY);
      const source = named !== undefined && resolveTable(flags, named).name === table ? named : undefined;
      const start = { table, source, epoch: epochOf(meta), since };
      const id = JSON.stringify([source, start.epoch]);
      if (since < (starts.get(id)?.since ?? Infinity)) starts.set(id, start);
    }
  }
  return [...starts.values()];
}
