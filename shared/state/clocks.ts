// Holds the order of a log's positions to the source's clock, in one reading and in memory that does not grow with it.
import { POSITION_CLASS } from '../model/position.ts';
import { earlierLoss, isReset, type Loss, losesWrongly } from './losses.ts';
import type { Scope } from './scope.ts';
import { classOfRank, eraOf, type Rank, type Stamp } from './stamp.ts';

const LANDMARKS = 64;

/** What is kept of the rows that have been read. */
interface Seen {
  /** Some of them by rank, the lowest and the highest among them. They lie closer together towards the highest. */
  landmarks: Stamp[];
  /** By the source's clock. */
  latest: Stamp;
  /** The last snapshot row that was read. Any streamed change hides it from the highest and the latest. */
  snapshot?: Stamp;
}

export class Clocks {
  /** Some row is outranked by a clearly older one. Only the fold can tell whether they have one key. */
  mayHaveLosses = false;
  /** By era: of all its rows, and of each scope's. */
  readonly #seen = new Map<string, Map<Scope | undefined, Seen>>();
  /** By era, the first time that the positions of one source table went back. */
  readonly #resets = new Map<string, Loss>();

  firstResetAfter(rank: Rank): Loss | undefined {
    const open = [...this.#resets.values()].filter(({ winner }) => winner.rank > rank);
    return open.reduce<Loss | undefined>(earlierLoss, undefined);
  }

  add(stamp: Stamp, scope: Scope): void {
    if (stamp.changedAt === undefined) return;
    const era = eraOf(stamp.rank);
    const ofEra = this.#seen.get(era) ?? new Map<Scope | undefined, Seen>();
    this.#seen.set(era, ofEra);
    for (const within of [undefined, scope]) {
      const seen = ofEra.get(within) ?? { landmarks: [], latest: stamp };
      ofEra.set(within, seen);
      this.#compare(stamp, seen.landmarks.at(-1) ?? stamp, within);
      this.#compare(seen.latest, stamp, within);
      if (classOfRank(stamp.rank) === POSITION_CLASS.snapshot) {
        const other = seen.snapshot ?? stamp;
        this.#compare(stamp, other, within);
        this.#compare(other, stamp, within);
        seen.snapshot = stamp;
      }
      if (stamp.changedAt > (seen.latest.changedAt ?? 0)) seen.latest = stamp;
      this.#place(stamp, seen);
    }
  }

  /** If an old server's clock was ahead, its last row is both the highest and the latest, and only its earlier ones tell. */
  #place(stamp: Stamp, seen: Seen): void {
    const { landmarks } = seen;
    const at = landmarks.findLastIndex(({ rank }) => rank < stamp.rank) + 1;
    this.#compare(landmarks[at - 1] ?? stamp, stamp);
    this.#compare(stamp, landmarks[at] ?? stamp);
    landmarks.splice(at, 0, stamp);
    if (landmarks.length > LANDMARKS)
      seen.landmarks = landmarks.filter((_, index) => index % 2 === 0 || index > LANDMARKS / 2);
  }

  #compare(loser: Stamp, winner: Stamp, within?: Scope): void {
    if (!losesWrongly(loser, winner)) return;
    this.mayHaveLosses = true;
    if (!within || !isReset(loser, winner)) return;
    const era = eraOf(loser.rank);
    this.#resets.set(era, earlierLoss(this.#resets.get(era), { loser, winner }));
  }
}
