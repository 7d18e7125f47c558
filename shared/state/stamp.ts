import type { JsonObject } from '../json/object.ts';
import type { Resync } from '../log/notes.ts';
import { COLUMN } from '../model/columns.ts';
import { joined, memoizeLast } from '../model/memo.ts';
import { POSITION_CLASS } from '../model/position.ts';
import { changedAt } from '../model/source.ts';
import { metaOf } from './keys.ts';

/**
 * A row's position with its resyncs after the epoch, and then its uuid, which decides between equal positions. Empty
 * text stands before every row.
 */
export type Rank = string;

export interface Stamp {
  readonly rank: Rank;
  /** Epoch milliseconds by the source's clock. */
  readonly changedAt: number | undefined;
  readonly publishedAt: number;
}

/** The views use these too, so they keep to what every engine's regular expressions know. */
export const PATTERN = {
  /** What the changes that may tie have in common: their epoch, class and first two numbers. */
  tie: '^([^-]+-[0-9]-(?:[a-z][0-9]+){0,2})',
  hasOrder: '^[^-]+-[12]-[^-+]+[+]',
  lacksOrder: '^[^-]+-[12]-[^-+]+-',
  /** Without the second group, a position is the one that release 1 gave the row. */
  order: '^([^+]+)([+][^+]*[+])',
  /** How release 1 wrote a PostgreSQL change that came with no last commit. */
  noLastCommit: '^([^-]+-2-)a0([a-y][0-9]+)-',
} as const;

const TIE = new RegExp(PATTERN.tie);
const HAS_ORDER = new RegExp(PATTERN.hasOrder);
const LACKS_ORDER = new RegExp(PATTERN.lacksOrder);
const ORDER = new RegExp(PATTERN.order);
const NO_LAST_COMMIT = new RegExp(PATTERN.noLastCommit);

/** More than clocks drift, and than MySQL lets a statement wait for a lock. */
const CLEARLY_MS = 60_000;

const parseTime = memoizeLast((text: string) => Date.parse(text));

/** `resyncs` has the latest first. The facts and the fold ask for one row in turn, and it is worked out once. */
export const stampOf: (row: JsonObject, resyncs: readonly Resync[]) => Stamp = memoizeLast(readStamp);

function readStamp(row: JsonObject, resyncs: readonly Resync[]): Stamp {
  const meta = metaOf(row);
  const source = meta.object('source');
  const published = row.string(COLUMN.publishedAt) ?? '';
  const time = source && changedAt(source);
  let position = meta.string('position') ?? '';
  if (source?.get('sequence')?.startsWith('"[null')) position = position.replace(NO_LAST_COMMIT, '$1$2$2-');
  if (resyncs.length > 0) {
    const passed = resyncs.map(({ since, clock }) =>
      Number(clock === 'source' && time !== undefined ? time >= Date.parse(since) : published >= since),
    );
    position = position.replace('-', `.${passed.join('')}-`);
  }
  return { rank: joined(position, ' ', meta.string('uuid') ?? ''), changedAt: time, publishedAt: parseTime(published) };
}

/** The rank without its resyncs. */
export function positionOf(rank: Rank): string {
  return rank.replace(/^([^-.]*)\.\d+/, '$1');
}

export function tieOf(rank: Rank): string {
  return TIE.exec(rank)?.[1] ?? '';
}

export function hasOrder(rank: Rank): boolean {
  return HAS_ORDER.test(rank);
}

/** Whether the row has a source position or time but not its producer's order, as none of release 1's has. */
export function lacksOrder(rank: Rank): boolean {
  return LACKS_ORDER.test(rank);
}

export function withoutOrder(rank: Rank): Rank {
  return rank.replace(ORDER, '$1');
}

/** The epoch with the resyncs. Rows of different eras are in the order that someone asked for. */
export function eraOf(rank: Rank): string {
  return rank.slice(0, rank.indexOf('-'));
}

export function classOfRank(rank: Rank): number {
  return Number(rank[rank.indexOf('-') + 1]);
}

/** The source position, so that a snapshot's compares with a streamed change's: PostgreSQL's has no last commit. */
export function placeOf(rank: Rank): string {
  const start = rank.indexOf('-') + 3;
  return rank.slice(start, rank.indexOf('-', start)).replace(/^a0(?=[a-y]\d+(?:$|\+))/, '');
}

/**
 * Whether `winner` outranks `loser` though it is clearly older by the source's clock. A first snapshot's rows are often
 * newer than the changes that rightly beat them, but it is sent before those, and starts at an earlier position.
 */
export function losesWrongly(loser: Stamp, winner: Stamp): boolean {
  if (!isClearlyAfter(loser.changedAt, winner.changedAt) || loser.rank >= winner.rank) return false;
  if (eraOf(loser.rank) !== eraOf(winner.rank)) return false;
  if (classOfRank(loser.rank) !== POSITION_CLASS.snapshot) return true;
  return isClearlyAfter(loser.publishedAt, winner.publishedAt) || startsAfter(loser, winner);
}

/**
 * The same, where that is sure to be a fault even between rows of different keys. A snapshot without a position is no
 * proof: it may be a table's first, taken beside a stream that has long been running.
 */
export function isReset(loser: Stamp, winner: Stamp): boolean {
  if (!losesWrongly(loser, winner)) return false;
  const kind = classOfRank(loser.rank);
  return kind === POSITION_CLASS.snapshot ? startsAfter(loser, winner) : kind === POSITION_CLASS.streamed;
}

export function startsAfter(snapshot: Stamp, change: Stamp): boolean {
  return classOfRank(change.rank) === POSITION_CLASS.streamed && placeOf(snapshot.rank) > placeOf(change.rank);
}

export function isClearlyAfter(time: number | undefined, other: number | undefined): boolean {
  return time !== undefined && other !== undefined && time > other + CLEARLY_MS;
}

export function higher<T extends Stamp>(a: T | undefined, b: T): T {
  return a && a.rank >= b.rank ? a : b;
}
