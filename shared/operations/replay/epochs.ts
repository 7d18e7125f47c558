// Lambda does not say in which epoch a batch failed. Replayed in today's, it would beat all that came after a resync.
import { inEpochs } from '../../flags/epochs.ts';
import type { Flags } from '../../flags/schema.ts';
import { firstRows, listLog, listTables } from '../../log/read.ts';
import { resolveLakeTable } from '../../log/tables.ts';
import { WriterTerms } from '../../log/writers.ts';
import { collect, mapConcurrently } from '../../model/collections.ts';
import { epochOf } from '../../model/position.ts';
import { metaOf } from '../../state/keys.ts';
import type { ObjectStore, StoredObject } from '../../store/store.ts';

interface Start {
  readonly epoch: number;
  readonly since: number;
}

/** Gives today's flags with the epochs of a time. Times between which no epoch started get the very same object. */
export async function flagsByTime(lake: ObjectStore, flags: Flags): Promise<(time: number) => Flags> {
  const terms = await new WriterTerms(lake).refresh();
  const startsOf = async (name: string): Promise<[string, Start[]]> => {
    const { epoch } = (await resolveLakeTable(lake, flags, name)).flags;
    const logged = epoch > 0 ? await startsInLog(lake, name) : [{ epoch, since: -Infinity }];
    return [name, [...logged, ...terms.all.filter(({ table }) => table === name)]];
  };
  const names = new Set([...(await listTables(lake)), ...terms.all.map(({ table }) => table)]);
  const tables = await collect(mapConcurrently(names, startsOf));
  const starts = tables.flatMap(([, own]) => own).filter(({ epoch }) => epoch > 0);
  const known = new Map<number, Flags>();

  return (time) => {
    if (starts.length === 0 && flags.epoch === 0) return flags;
    const era = starts.filter(({ since }) => since <= time).length;
    const then = known.get(era) ?? inEpochs(flags, { epoch: flags.epoch, tables: epochsAt(tables, time) });
    known.set(era, then);
    return then;
  };
}

function epochsAt(tables: readonly [string, Start[]][], time: number): Record<string, number> {
  const highest = (starts: readonly Start[]): number =>
    Math.max(0, ...starts.filter(({ since }) => since <= time).map(({ epoch }) => epoch));
  return Object.fromEntries(tables.map(([name, starts]) => [name, highest(starts)]));
}

/** Release 1 kept no terms, so the log is asked too. Epochs rise with time, and halving finds each step. */
async function startsInLog(lake: ObjectStore, table: string): Promise<Start[]> {
  const objects = (await collect(listLog(lake, table))).sort((a, b) => a.lastModified - b.lastModified);
  const probe = async (at: number): Promise<Start & { at: number }> => {
    const { key, lastModified } = objects[at] as StoredObject;
    const [row] = await firstRows(lake, key);
    return { at, epoch: row ? epochOf(metaOf(row)) : 0, since: lastModified };
  };
  async function steps(from: Start & { at: number }, to: Start & { at: number }): Promise<Start[]> {
    if (to.epoch <= from.epoch) return [];
    if (to.at === from.at + 1) return [to];
    const middle = await probe((from.at + to.at) >> 1);
    return [...(await steps(from, middle)), ...(await steps(middle, to))];
  }
  if (objects.length === 0) return [];
  const first = await probe(0);
  return [{ ...first, since: -Infinity }, ...(await steps(first, await probe(objects.length - 1)))];
}
