// A file does not say when its rows were exported, yet they may outrank what the source has sent: its snapshot, if they
// are loaded without `asSnapshot`, and all that came before a resync.

import type { JsonObject } from '../../json/object.ts';
import { POSITION_CLASS } from '../../model/position.ts';
import { commandLine } from '../../model/wording.ts';
import { isLoaded } from '../../state/file-order.ts';
import { isClearlyAfter } from '../../state/losses.ts';
import { type Doubt, question, questionOfEach } from '../../state/questions.ts';
import type { StateRules } from '../../state/rules.ts';
import { classOfRank, eraOf, positionOf, type Rank, type Stamp, stampOf } from '../../state/stamp.ts';
import { isTruncate } from '../../state/steps.ts';
import type { TableLog } from '../../state/table-log.ts';
import { erasedKeysBack } from './erased-keys.ts';
import { overruled } from './overruled.ts';
import { type Reading, rowsCounted } from './reading.ts';
import { undoneByRepeats } from './repeated-changes.ts';

/** What the rows of one class have in common within an era. */
interface Group {
  /** Of any of them. */
  readonly rank: Rank;
  /** Epoch milliseconds: when the last file was stored, or the last change was made. */
  latest: number;
  earliest: number;
}

/** Of the files that a question names by an id each. More than these share one. */
const FEW_FILES = 8;

export class Backfills {
  readonly #log: TableLog;
  readonly #loaded = new Map<string, Group>();
  readonly #sent = new Map<string, Group>();
  /** By the time at which each loaded file was stored, a row of it. */
  readonly #files = new Map<number, Rank>();

  constructor(log: TableLog) {
    this.#log = log;
  }

  /** A backfill that is older than a sample is left to `--exact`, or it would be asked about for ever. */
  add(row: JsonObject, inSequence: boolean): void {
    if (isTruncate(row)) return;
    const stamp = stampOf(row, this.#log.resyncs);
    // A source's clock may be ahead, but no change is made after it was published.
    if (stamp.changedAt !== undefined) note(this.#sent, stamp, Math.min(stamp.changedAt, stamp.publishedAt));
    if (!inSequence || !isLoaded(stamp)) return;
    note(this.#loaded, stamp, stamp.publishedAt);
    if (!this.#files.has(stamp.publishedAt)) this.#files.set(stamp.publishedAt, stamp.rank);
  }

  async warnings(reading: Reading): Promise<Doubt[]> {
    const { read, facts, status } = reading;
    const rules = facts.rules();
    const loaded = [...this.#loaded.values()].filter(({ rank }) => rank > facts.lastReload);
    if (!rules || loaded.length === 0 || this.#sent.size === 0) return [];
    const fault = this.#tooOld(loaded, facts.lastReload) ?? (await this.#overruling(loaded, reading, rules));
    const faults = [fault, await this.#undone(loaded, reading, rules)].filter((each) => each !== undefined);
    return [...(await erasedKeysBack(read, rules, status.sampled)), ...faults];
  }

  /** The time of the last change that the lake had before a reload. */
  #changedBefore(reload: Rank): number {
    return Math.max(...[...this.#sent.values()].flatMap(({ rank, latest }) => (rank < reload ? latest : [])));
  }

  async #undone(loaded: readonly Group[], reading: Reading, rules: StateRules): Promise<Doubt | undefined> {
    const { lastReload } = reading.facts;
    const changed = this.#changedBefore(lastReload);
    const hasRepeats = [...this.#sent.values()].some(({ rank, earliest }) => rank > lastReload && earliest <= changed);
    if (!hasRepeats || loaded.every(({ latest }) => latest <= changed)) return undefined;
    const count = await undoneByRepeats(reading, rules, changed);
    if (count === 0) return undefined;
    const { name } = this.#log.table;
    return question(
      ['repeats', name, positionOf(lastReload)],
      `In ${name}, changes from before the reload came again, and overrule its export in ${rowsCounted(reading, count)}. If their producer has caught up, or files were run again, ${this.#cure}.`,
      'the export is older than those changes',
    );
  }

  /** By the time of the files. */
  #tooOld(loaded: readonly Group[], lastReload: Rank): string | undefined {
    const sent = [...this.#sent.values()];
    const stored = Math.max(...loaded.map(({ latest }) => latest));
    const changed = this.#changedBefore(lastReload);
    const isSentAgain = ({ rank, earliest }: Group): boolean =>
      rank > lastReload && (classOfRank(rank) === POSITION_CLASS.snapshot || earliest <= changed);
    if (!isClearlyAfter(changed, stored) || sent.some(isSentAgain)) return undefined;
    const [from, to] = [stored, changed].map((time) => new Date(time).toISOString());
    return `${this.#log.table.name} was reloaded from a file of ${from}, so it lacks the changes from then to ${to}. To cure that, ${this.#cure}.`;
  }

  /** By the values of their rows. */
  async #overruling(loaded: readonly Group[], reading: Reading, rules: StateRules): Promise<Doubt | undefined> {
    const outranked = [...this.#sent.values()].filter((each) => loaded.some(({ rank }) => rank > each.rank));
    if (outranked.length === 0) return undefined;
    const { differing, outdated, isWhole } = await overruled(reading, rules);
    const rows = (count: number): string => rowsCounted(reading, count, isWhole);
    const { name } = this.#log.table;
    const subject = `In ${name}, a backfill`;
    // A further file is asked about again, and so is a later snapshot that loses to one.
    const files = [...this.#files].flatMap(([time, rank]) => (rank > reading.facts.lastReload ? time : []));
    const newest = Math.max(...loaded.map(({ latest }) => latest));
    const later = outranked.flatMap(({ latest }) => (latest > newest ? latest : []));
    const abouts = [...(files.length > FEW_FILES ? [files] : files), ...later].map((each) => ['backfill', name, each]);
    const ask = (fault: string): Doubt =>
      questionOfEach(
        abouts,
        `${subject} ${fault}. If the table's key is right, ${this.#cure}.`,
        'its export is the newer',
      );
    if (outdated > 0) return ask(`has put back an earlier version of ${rows(outdated)}`);
    if (differing > 0) return ask(`overrules what the source last sent for ${rows(differing)}`);
    // Between two eras there may be a reload that the sample lacks.
    const isInOneEra = outranked.some((each) => loaded.some(({ rank }) => eraOf(rank) === eraOf(each.rank)));
    if (!reading.status.sampled || !isInOneEra) return undefined;
    const text = `${subject} without asSnapshot may overrule the snapshot. "lakemark status --exact" compares them.`;
    return questionOfEach(abouts, text, 'that finds nothing, or its export is the newer');
  }

  get #cure(): string {
    return `run ${commandLine('resync', this.#log.table.name, '--reload')}, and load an export that is taken after that`;
  }
}

function note(groups: Map<string, Group>, { rank }: Stamp, time: number): void {
  const id = `${eraOf(rank)} ${classOfRank(rank)}`;
  const group = groups.get(id) ?? { rank, latest: time, earliest: time };
  group.earliest = Math.min(group.earliest, time);
  group.latest = Math.max(group.latest, time);
  groups.set(id, group);
}
