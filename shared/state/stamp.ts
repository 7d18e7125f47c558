import { JsonObject } from '../json/object.ts';
import type { Resync } from '../log/notes.ts';
import { COLUMN } from '../model/columns.ts';
import { joined, memoizeLast } from '../model/memo.ts';
import { POSITION_CLASS } from '../model/position.ts';
import { changedAt, isOfPostgres } from '../model/source.ts';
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
  /** The MySQL server that logged the change. */
  readonly server: number | undefined;
  /** Its time is that of its commit, as PostgreSQL's is, so the changes to one row are in the order of their times. */
  readonly isCommitTime?: boolean | undefined;
  /** Its position compares only with those of its own key. */
  readonly isPerKey?: boolean | undefined;
}

/** The views use these too, so they keep to what every engine's regular expressions know. */
export const RANK_PATTERN = {
  /** What the changes that may tie have in common: their epoch, class and first two numbers. */
  tie: '^([^-]+-[0-9]-(?:[a-z][0-9]+){0,2})',
  hasOrder: '^[^-]+-[12]-[^-+]+[+]',
  lacksOrder: '^[^-]+-[12]-[^-+]+-',
  /** Without the second group, a position is the one that release 1 gave the row. */
  order: '^([^+]+)([+][^+]*[+])',
  /** How release 1 wrote a PostgreSQL change that came with no last commit. */
  noLastCommit: '^([^-]+-2-)a0([a-y][0-9]+)-',
} as const;

const TIE = new RegExp(RANK_PATTERN.tie);
const HAS_ORDER = new RegExp(RANK_PATTERN.hasOrder);
const LACKS_ORDER = new RegExp(RANK_PATTERN.lacksOrder);
const ORDER = new RegExp(RANK_PATTERN.order);
const NO_LAST_COMMIT = new RegExp(RANK_PATTERN.noLastCommit);

const parseTime = memoizeLast((text: string) => Date.parse(text));

/** `resyncs` has the latest first. The facts and the fold ask for one row in turn, and it is worked out once. */
export const stampOf: (row: JsonObject, resyncs: readonly Resync[]) => Stamp = memoizeLast(readStamp);

function readStamp(row: JsonObject, resyncs: readonly Resync[]): Stamp {
  const meta = metaOf(row);
  const source = meta.object('source');
  let position = meta.string('position') ?? '';
  if (source?.get('sequence')?.startsWith('"[null')) position = position.replace(NO_LAST_COMMIT, '$1$2$2-');
  if (resyncs.length > 0) {
    position = position.replace('-', `.${resyncs.map((resync) => Number(isSince(row, resync))).join('')}-`);
  }
  return {
    rank: joined(position, ' ', meta.string('uuid') ?? ''),
    changedAt: source && changedAt(source),
    publishedAt: parseTime(row.string(COLUMN.publishedAt) ?? ''),
    server: source && serverOf(source),
    isCommitTime: isOfPostgres(source),
    isPerKey: source && isPlacedPerKey(source),
  };
}

/** Epoch milliseconds by the source's clock, or else the publish time. */
export function timeOf(row: JsonObject): number {
  return changedAt(metaOf(row).object('source') ?? JsonObject.EMPTY) ?? parseTime(row.string(COLUMN.publishedAt) ?? '');
}

/** Snapshot rows have 0, which is no server's. */
export function serverOf(source: JsonObject): number | undefined {
  return source.integer('server_id') || undefined;
}

/** Each partition of a DynamoDB table numbers its changes by itself. */
export function isPlacedPerKey(source: JsonObject): boolean {
  return source.has('SequenceNumber');
}

/** Some producers' snapshots have no time either, but one of these in their source. The views use them too. */
export const PRODUCERS_FIELDS = ['table', 'collection', 'operation'];

/** It is a plain row, or the truncate of a reload. */
export function lacksProducer(row: JsonObject): boolean {
  const source = metaOf(row).object('source') ?? JsonObject.EMPTY;
  return changedAt(source) === undefined && PRODUCERS_FIELDS.every((name) => (source.get(name) ?? 'null') === 'null');
}

export function isSince(row: JsonObject, { since, clock, backfillsSince }: Resync): boolean {
  const time = clock === 'source' ? changedAt(metaOf(row).object('source') ?? JsonObject.EMPTY) : undefined;
  if (time !== undefined) return time >= Date.parse(since);
  return (row.string(COLUMN.publishedAt) ?? '') >= (backfillsSince && lacksProducer(row) ? backfillsSince : since);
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

/** Whether the row has a source position or time, which others may share. */
export function mayTie(rank: Rank): boolean {
  return hasOrder(rank) || lacksOrder(rank);
}

/** Without the rows of release 1 that have also come with their producer's order. */
export function withoutTwins<T extends Stamp>(rows: readonly T[]): T[] {
  const nameOf = (rank: Rank): string => tieOf(rank) + rank.slice(rank.lastIndexOf(' '));
  const ordered = new Set(rows.flatMap(({ rank }) => (hasOrder(rank) ? nameOf(rank) : [])));
  return rows.filter(({ rank }) => !lacksOrder(rank) || !ordered.has(nameOf(rank)));
}

/** Release 1's rows have only their row number and arrival to compare by. Returns what ranks any row of their ties so too. */
export function tieSettler(stamps: readonly Stamp[]): <T extends Stamp>(stamp: T) => T {
  const mixed = new Set(stamps.flatMap(({ rank }) => (lacksOrder(rank) ? tieOf(rank) : [])));
  return (stamp) =>
    hasOrder(stamp.rank) && mixed.has(tieOf(stamp.rank)) ? { ...stamp, rank: withoutOrder(stamp.rank) } : stamp;
}

function withoutOrder(rank: Rank): Rank {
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

/** The same without the producer's own order, which differs when it sends a change again, or splits one in two. */
export function sharedPlaceOf(rank: Rank): string {
  return placeOf(rank).replace(/\+[^+]*\+/, '');
}

/** A rank or a position without what may be a row's own: its arrival names its object, and `orderBy` gives values. */
export function blurred(rank: Rank): Rank {
  return rank.replace(/^([^-]+-\d-)([^-]*)-.*/s, (_, head, place) => `${head}${place.includes('.') ? '' : place}-`);
}

export function arrivedBefore(a: Stamp, b: Stamp): boolean {
  const arrival = ({ rank }: Stamp): string => rank.slice(rank.indexOf('-', rank.indexOf('-') + 3));
  return a.publishedAt === b.publishedAt ? arrival(a) < arrival(b) : a.publishedAt < b.publishedAt;
}

/** Whether only MySQL's row numbers order these two. In a compressed transaction those start again with each statement. */
export function goByRowNumber(a: Stamp, b: Stamp): boolean {
  if (a.server === undefined || tieOf(a.rank) !== tieOf(b.rank) || classOfRank(a.rank) !== POSITION_CLASS.streamed)
    return false;
  const orderOf = ({ rank }: Stamp): string | undefined => ORDER.exec(rank)?.[2];
  return orderOf(a) === orderOf(b) && placeOf(a.rank) !== placeOf(b.rank);
}

export function higher<T extends Stamp>(a: T | undefined, b: T): T {
  return a && a.rank >= b.rank ? a : b;
}
