// The files of DMS and of Kafka Connect's sinks are ordered by their names. These are the signs that a name misled.
import { detach } from '../json/cache.ts';
import type { JsonObject } from '../json/object.ts';
import { aivenFileOf, confluentFileOf, dmsFileOf } from '../model/file-names.ts';
import { memoizeLast } from '../model/memo.ts';
import { POSITION_CLASS } from '../model/position.ts';
import { classOfRank, eraOf, type Rank, type Stamp } from './stamp.ts';
import { userColumnsOf } from './steps.ts';

const FROM_OBJECT = /^[^-]+-[01]-([^-]*)-(?:z[a-y](\d+)a\d)?m(\d{13})(.*)!(?:[a-y](\d+))?/;
const FIRST_OF_LOAD = /LOAD0+1\.[^/]+$/;

/** A copy stores the files of a partition in any order, but within about this time. */
const COPYING_MS = 3_600_000;

/** What the rank of a row from an object says. */
interface PlaceInFile {
  readonly key: string;
  readonly storedAt: number;
  /** The number of its event in the file. */
  readonly index: number;
  readonly hasSourceTime: boolean;
  /** From a sink, the least that its offset can be. */
  readonly offset: number | undefined;
}

const placeInFile = memoizeLast((rank: Rank): PlaceInFile | undefined => {
  const [, time, offset, storedAt, key, index = 0] = FROM_OBJECT.exec(rank) ?? [];
  if (key === undefined) return undefined;
  return {
    key,
    storedAt: Number(storedAt),
    index: Number(index),
    hasSourceTime: time !== '',
    offset: offset === undefined ? undefined : Number(offset),
  };
});

/** Whether the row is a file's, with neither a position nor a time, as those of a backfill are. */
export function isLoaded({ rank, changedAt }: Stamp): boolean {
  const place = changedAt === undefined ? placeInFile(rank) : undefined;
  return place !== undefined && !place.hasSourceTime && place.offset === undefined;
}

function partitionOf(key: string): string | undefined {
  const file = confluentFileOf(key) ?? aivenFileOf(key);
  return file && `${file.topic} ${file.partition}`;
}

/**
 * Release 1 ordered files by when they were stored, and rows that are ordered by their file's name sort after all of
 * those. That is right for each file that follows. It is wrong for an older one that is read only now, or again.
 */
export class LateFiles {
  /** By era and series: the last file of release 1's, and the first that is ordered by its name. */
  readonly #ends = new Map<string, { lastStored: number; firstNamed: number; rank: Rank }>();

  /** A rank in each era that has such a file. */
  get ranks(): Rank[] {
    return [...this.#ends.values()].flatMap(({ lastStored, firstNamed, rank }) =>
      firstNamed < lastStored ? rank : [],
    );
  }

  add(rank: Rank): void {
    const place = placeInFile(rank);
    if (!place || classOfRank(rank) === POSITION_CLASS.snapshot) return;
    const sink = confluentFileOf(place.key);
    const number = sink ? Number(sink.offset) : dmsFileOf(place.key)?.micros;
    // A source's time orders a sink's rows in every release.
    if (number === undefined || (sink && place.hasSourceTime)) return;
    const id = `${eraOf(rank)} ${sink ? partitionOf(place.key) : ''}`;
    const ends = this.#ends.get(id) ?? { lastStored: -Infinity, firstNamed: Infinity, rank };
    this.#ends.set(id, ends);
    if (place.hasSourceTime || place.offset !== undefined) ends.firstNamed = Math.min(ends.firstNamed, number);
    else ends.lastStored = Math.max(ends.lastStored, number);
  }
}

/** The files of a full load, or of a topic's partition. */
interface Series {
  readonly of: 'load' | 'topic';
  /** When its first file was first stored, by what tells that from a copy. */
  readonly starts: Map<string, number>;
  /** When any of its files was first stored. */
  earliest: number;
}

/** A second full load, and a topic that is made again, use the names of the first. Their rows then lose to older ones. */
export class SecondStarts {
  /** Only the last era counts, since a resync is the cure. */
  #era = '';
  readonly #series = new Map<string, Series>();

  /** Epoch milliseconds from which files of the last such start were stored. */
  since(of: Series['of']): number | undefined {
    const times = [...this.#series.values()].flatMap((series) => {
      const [first, last] = [Math.min(...series.starts.values()), Math.max(...series.starts.values())];
      return series.of === of && (last > first || last > series.earliest + COPYING_MS) ? last : [];
    });
    return times.length > 0 ? Math.min(...times) : undefined;
  }

  add({ rank, changedAt }: Stamp, row: JsonObject): void {
    const era = eraOf(rank);
    if (era > this.#era) this.#series.clear();
    if (era < this.#era) return;
    this.#era = era;
    const place = placeInFile(rank);
    if (place?.index !== 0) return;
    const { key, storedAt, offset, hasSourceTime } = place;
    if (offset !== undefined && !hasSourceTime) {
      // A sink that writes a file again starts it with the same message.
      this.#note('topic', partitionOf(key), storedAt, offset === 0 ? userColumnsOf(row).text : undefined);
    } else if (classOfRank(rank) === POSITION_CLASS.snapshot && FIRST_OF_LOAD.test(key)) {
      this.#note('load', key, storedAt, String(changedAt ?? storedAt));
    }
  }

  #note(of: Series['of'], name: string | undefined, storedAt: number, start: string | undefined): void {
    if (name === undefined) return;
    const series = this.#series.get(name) ?? { of, starts: new Map<string, number>(), earliest: storedAt };
    this.#series.set(detach(name), series);
    series.earliest = Math.min(series.earliest, storedAt);
    if (start !== undefined) series.starts.set(detach(start), Math.min(series.starts.get(start) ?? storedAt, storedAt));
  }
}

export function isSinkTombstone(rank: Rank): boolean {
  const place = placeInFile(rank);
  return place?.offset !== undefined && confluentFileOf(place.key)?.holds === 'tombstones';
}

/**
 * Confluent's sink writes a flush's tombstones to a file of their own, and Lakemark puts them after its values. A value
 * is known to be earlier only if its file reaches it before the first of those tombstones.
 */
export function mayFollowTombstone(write: Rank, removal: Rank): boolean {
  if (!isSinkTombstone(removal) || eraOf(write) !== eraOf(removal)) return false;
  const [value, tombstones] = [placeInFile(write), placeInFile(removal)?.key ?? ''];
  if (value?.offset === undefined || partitionOf(value.key) !== partitionOf(tombstones)) return false;
  return value.offset + value.index >= Number(confluentFileOf(tombstones)?.offset);
}
