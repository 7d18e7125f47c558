// A row is not its key. It may move to another, and its old one may pass to another row. A life is one row's time under
// one key, and a move joins two lives.
import { type JsonObject, objectOf } from '../../json/object.ts';
import { POSITION_CLASS } from '../../model/position.ts';
import { SOURCE_FIELD } from '../../model/source.ts';
import { changeIdOf, type ErasedRow } from '../../state/erasures.ts';
import { isLoaded } from '../../state/file-order.ts';
import { metaOf, type RowKeys } from '../../state/keys.ts';
import { TRANSACTION_FIELDS } from '../../state/rules.ts';
import { classOfRank, eraOf, type Rank, type Stamp, sharedPlaceOf } from '../../state/stamp.ts';
import { userColumnsOf } from '../../state/steps.ts';
import { type Cells, cellsOf, isLike, likeness, mostlyAgrees } from './likeness.ts';

/** What the search keeps of one row of the log. */
export interface Trace extends ErasedRow, RowKeys {
  readonly rank: Rank;
  readonly op: string;
  /** It is a backfill's, and so sorts before its era's changes whenever it was exported. */
  readonly isLoaded: boolean;
  readonly cells: Cells;
  readonly transaction: string | undefined;
  /** Of a create or a delete: what it shares with the other half of a move. */
  readonly place: string | undefined;
  /** Of a create or a delete whose place other statements may share. */
  readonly image: string | undefined;
}

export interface Life {
  readonly id: string;
  readonly traces: Trace[];
  /** The row that ended it, unless a truncate did or nothing has. */
  end?: Trace;
  /** Only reloads lie between it and the life before, and its first row is like that one's. */
  isReloaded: boolean;
}

export interface Truncate {
  readonly rank: Rank;
  readonly isReload: boolean;
}

export function traceOf(row: JsonObject, keys: RowKeys, stamp: Stamp): Trace {
  const meta = metaOf(row);
  const [op, source, place] = [meta.string('op') ?? '', meta.object('source'), placeOfHalf(row, stamp)];
  // One record of PostgreSQL's log changes one row.
  const image = place && !source?.has('lsn') ? (meta.object('before') ?? userColumnsOf(row)) : undefined;
  const trace = {
    ...keys,
    uuid: meta.string('uuid') ?? '',
    rank: stamp.rank,
    op,
    isLoaded: isLoaded(stamp),
    cells: cellsOf(row),
    change: keys.id ? changeIdOf(keys.id, stamp) : undefined,
    changedAt: stamp.changedAt,
    publishedAt: stamp.publishedAt,
    transaction: TRANSACTION_FIELDS.map((name) => source?.get(name) ?? 'null').find((value) => value !== 'null'),
    place,
    image: image?.text,
  };
  // Otherwise each of its texts would keep a whole block of the log in memory.
  return structuredClone(trace);
}

/** Lakemark splits a move in two, and so does Debezium. MongoDB's keys never change. */
export function placeOfHalf(row: JsonObject, { rank }: Stamp): string | undefined {
  const meta = metaOf(row);
  if (meta.get('op') === '"u"' || meta.object('source')?.has(SOURCE_FIELD.idType)) return undefined;
  return classOfRank(rank) === POSITION_CLASS.streamed
    ? `${eraOf(rank)} ${sharedPlaceOf(rank)}`
    : rank.slice(0, rank.lastIndexOf(' ')).replace(/\.$/, '');
}

/** Whether these two are the halves of one move. */
export function isMove(removal: Trace, creation: Trace): boolean {
  if (removal.op !== 'd' || creation.op !== 'c' || removal.place !== creation.place || !removal.place) return false;
  if (creation.formerId !== undefined) return creation.formerId === removal.id;
  return removal.id !== creation.id && isCopy(removal.image, creation.image);
}

/** Two images of one source, keys and all. */
function isCopy(one: string | undefined, other: string | undefined): boolean {
  if (one === undefined || other === undefined) return one === other;
  const [before, after] = [objectOf(one)?.filter((_, value) => value !== 'null'), objectOf(other)];
  return !!before && 2 * before.filter((name, value) => after?.get(name) === value).size >= before.size;
}

/** The lives under one key, the oldest first, from all the rows that have it or had it just before. */
export function livesOf(id: string, traces: readonly Trace[], truncates: readonly Truncate[]): Life[] {
  const between = (a: Trace, b: Trace): Truncate[] => truncates.filter(({ rank }) => rank > a.rank && rank < b.rank);
  const own = traces.filter((trace) => trace.id === id || trace.op === 'u').sort((a, b) => (a.rank < b.rank ? -1 : 1));
  const lives: Life[] = [];
  /** A life whose key another row took in this transaction, just before it left. */
  let displaced: { readonly life: Life; readonly transaction: string } | undefined;
  for (const [at, trace] of own.entries()) {
    const { op, transaction, place } = trace;
    const isEnd = op === 'd' || trace.id !== id;
    let life = lives.at(-1);
    const last = life?.traces.at(-1);
    let isReloaded = false;
    if (isEnd && displaced && displaced.transaction === transaction && place !== last?.place) {
      const isRepeat = !displaced.life.end || displaced.life.end.place === place;
      if (isRepeat) life = displaced.life;
    } else if (life && last && !isEnd) {
      const leavesLater = (): boolean =>
        own.slice(at).some((each) => each.op === 'd' && each.transaction === transaction);
      const displaces = op === 'c' && !life.end && place !== last.place && transaction !== undefined && leavesLater();
      if (displaces) displaced = { life, transaction };
      const passed = between(last, trace);
      isReloaded = !life.end && passed.length > 0 && passed.every(({ isReload }) => isReload);
      if (life.end || displaces || passed.length > 0) life = undefined;
    }
    if (isEnd && life?.end && isAnotherEnd(life.end, trace)) life = undefined;
    life ??= lives[lives.push({ id, traces: [], isReloaded }) - 1] as Life;
    life.traces.push(trace);
    if (isEnd) life.end ??= trace;
  }
  placeBackfills(lives, between);
  // Only now, since a later owner's backfill sorts first.
  for (const [at, life] of lives.entries())
    life.isReloaded &&= isLike(life.traces[0]?.cells ?? [], lives[at - 1]?.traces ?? []);
  return lives;
}

/** No repeat of the first. The rows between them have been erased, have expired or were never sent. */
function isAnotherEnd(first: Trace, second: Trace): boolean {
  const isPlaced = ({ rank }: Trace): boolean => classOfRank(rank) === POSITION_CLASS.streamed;
  return isPlaced(first) && isPlaced(second) && sharedPlaceOf(first.rank) !== sharedPlaceOf(second.rank);
}

/** A backfill's row is of the life that it is most like, among those that had begun when its file was stored. */
function placeBackfills(lives: readonly Life[], between: (a: Trace, b: Trace) => Truncate[]): void {
  for (const [at, life] of lives.entries()) {
    for (const trace of life.traces.filter(({ isLoaded, op }) => isLoaded && op === 'c')) {
      const hadBegun = ({ traces: [first] }: Life): boolean =>
        !!first && !first.isLoaded && first.publishedAt <= trace.publishedAt && between(trace, first).length === 0;
      const sentIn = ({ traces }: Life): Trace[] => traces.filter((each) => !each.isLoaded);
      const likenessTo = (other: Life): number => likeness(trace.cells, sentIn(other));
      // Against a life of which only the key is known, any one value would win.
      const isKnown = sentIn(life).some(({ cells }) => cells.length > 0);
      const later = lives
        .slice(at + 1)
        .filter((each) => hadBegun(each) && (isKnown || mostlyAgrees(trace.cells, sentIn(each))));
      const owner = later.reduce((best, each) => (likenessTo(each) > likenessTo(best) ? each : best), life);
      if (owner !== life) owner.traces.push(...life.traces.splice(life.traces.indexOf(trace), 1));
    }
  }
}
