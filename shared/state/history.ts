// The definition of current state, second part: how the steps of one key merge. Each takes a maximum by rank, so neither
// the order in which they are added nor their repeats can change the result, and a step that another has beaten can go.
import { JsonObject } from '../json/object.ts';
import type { Json } from '../json/text.ts';
import { POSITION_CLASS } from '../model/position.ts';
import type { FilterMark } from '../model/source.ts';
import { keyValue } from './keys.ts';
import { type Loss, losesWrongly } from './losses.ts';
import type { Scope } from './scope.ts';
import { arrivedBefore, classOfRank, goByRowNumber, higher, type Rank, type Stamp, tieOf } from './stamp.ts';

/** What one row of the log does to one key. */
export interface Step extends Stamp {
  readonly row: JsonObject;
  readonly effect: 'create' | 'replace' | 'patch' | 'delete';
  readonly scope: Scope;
  /** Of a create or a delete. */
  readonly transaction: string | undefined;
  /** A create that came without some of its values. */
  readonly lacksValues: boolean;
  readonly mark: FilterMark | undefined;
  /** Of a delete, only its key and the values that are really its own. */
  readonly columns: JsonObject;
  /** All that a delete in a transaction says of the row that it removes. */
  readonly image: JsonObject | undefined;
  /** Values that outlast later updates which have null for them. */
  readonly lasting: JsonObject | undefined;
  /** Columns that changed in a way that cannot be applied. */
  readonly unapplied: readonly string[] | undefined;
}

export interface StateRow {
  /** Without metadata columns. Those of a deleted row are its last known values. */
  readonly columns: () => JsonObject;
  readonly deleted: boolean;
  /** The last write, or the delete after it. */
  readonly last: Step;
  /** The row's last whole image, or its last write if it has had none. */
  readonly since: Step | undefined;
  readonly lacksValues: boolean;
  /** It entered a filtered table by an update that came without some values. */
  readonly enteredPartly: boolean;
  readonly isOutdated: boolean;
  readonly loss: Loss | undefined;
  /** The change that arrived last lost by nothing but its row number. */
  readonly isOrderUnsure: boolean;
}

interface Patch {
  readonly step: Step;
  /** The column's place in its row, so that the order of columns does not depend on arrival either. */
  readonly place: number;
  readonly value: Json;
}

export class KeyHistory {
  /** The last create or full update. */
  #start: Step | undefined;
  /** The one before it, for as long as `#start` is a create that may have found the key still taken. */
  #displaced: Step | undefined;
  /** Only where values may outlast an update. */
  #lastCreate: Step | undefined;
  #lastWrite: Step | undefined;
  /** The last write that puts the row in the table. One that left out what a filter reads only follows it there. */
  #lastEntry: Step | undefined;
  /** The last write that needed no earlier row to pass a filter. */
  #lastUnmarked: Step | undefined;
  /** The last delete is applied only at the end, since it may be of the displaced row. */
  #lastDelete: Step | undefined;
  #earlierDelete: Step | undefined;
  /** For each column, the last value after `#start` from a partial update or an earlier delete. */
  #patches: Map<string, Patch> | undefined;
  #lasting: Map<string, Patch> | undefined;
  #unapplied: Map<string, Step> | undefined;
  /** The last step by the source's clock. */
  #latest: Step | undefined;
  /** Of MySQL's steps. */
  #lastArrived: Step | undefined;

  constructor(steps: readonly Step[]) {
    for (const step of steps) this.add(step);
  }

  get scope(): Scope | undefined {
    return this.#lastWrite?.scope;
  }

  /** The steps that still bear on the result. */
  get steps(): Step[] {
    const steps = [this.#start, this.#lastWrite, this.#lastDelete, this.#earlierDelete, ...stepsIn(this.#patches)];
    return steps.filter((step) => step !== undefined);
  }

  /** With these alone, and any that come later, a new history ends as this one would. */
  get unbeaten(): Step[] {
    const others = [
      this.#displaced,
      this.#lastCreate,
      this.#lastEntry,
      this.#lastUnmarked,
      this.#latest,
      this.#lastArrived,
      ...stepsIn(this.#lasting),
      ...(this.#unapplied?.values() ?? []),
    ];
    return [...this.steps, ...others.filter((step) => step !== undefined)];
  }

  add(step: Step): void {
    if (step.effect === 'delete') {
      this.#delete(step);
    } else {
      this.#lastWrite = higher(this.#lastWrite, step);
      if (step.mark !== 'unchanged') this.#lastEntry = higher(this.#lastEntry, step);
      if (!step.mark) this.#lastUnmarked = higher(this.#lastUnmarked, step);
      if (step.effect === 'create' && step.lasting) this.#lastCreate = higher(this.#lastCreate, step);
      if (step.effect === 'patch') this.#patch(step);
      else this.#replace(step);
    }
    if (step.lasting?.size) this.#lasting = patched(this.#lasting, step, step.lasting);
    for (const name of step.unapplied ?? []) {
      this.#unapplied ??= new Map();
      this.#unapplied.set(name, higher(this.#unapplied.get(name), step));
    }
    const [time, latest] = [step.changedAt ?? Number.NaN, this.#latest?.changedAt ?? -Infinity];
    if (time > latest || (time === latest && step.rank > (this.#latest?.rank ?? ''))) this.#latest = step;
    if (step.server !== undefined && !(this.#lastArrived && arrivedBefore(step, this.#lastArrived)))
      this.#lastArrived = step;
  }

  /** `truncate` is the last one that concerns this key's row. */
  settle(truncate: Stamp | undefined): StateRow {
    const removal = this.#removesDisplaced() ? undefined : this.#lastDelete;
    const lastDelete = removal ?? this.#earlierDelete;
    const lastRemoval = truncate ? higher<Stamp>(lastDelete, truncate) : lastDelete;
    const deleted = !this.#lastEntry || (lastRemoval?.rank ?? '') > this.#lastEntry.rank;
    const floor = deleted ? '' : (lastRemoval?.rank ?? '');
    const start = this.#start && this.#start.rank > floor ? this.#start : undefined;
    const winner = deleted && lastRemoval ? higher<Stamp>(this.#lastWrite, lastRemoval) : this.#lastWrite;
    const arrived = this.#lastArrived;
    const columns = (): JsonObject => this.#columnsAfter(floor, start, removal);
    return {
      columns,
      deleted,
      last: lastDelete ? higher(this.#lastWrite, lastDelete) : (this.#lastWrite as Step),
      since: start ?? this.#lastWrite,
      lacksValues: start?.lacksValues === true,
      enteredPartly: (this.#lastUnmarked?.rank ?? '') <= floor,
      isOutdated: this.#isOutdated(start?.rank ?? floor),
      loss: winner && this.#lossTo(winner, deleted ? undefined : columns),
      isOrderUnsure: !!winner && !!arrived && arrived.rank < winner.rank && goByRowNumber(arrived, winner),
    };
  }

  #columnsAfter(floor: Rank, start: Step | undefined, removal: Step | undefined): JsonObject {
    const addsValues = removal && removal.rank > (this.#start?.rank ?? '');
    const patches = addsValues ? patched(new Map(this.#patches), removal, removal.columns) : this.#patches;
    const columns = overlaid(start?.columns ?? JsonObject.EMPTY, patches, ({ step }) => step.rank > floor);
    const lasts = ({ step }: Patch, name: string): boolean =>
      step.rank > floor && step.rank >= (this.#lastCreate?.rank ?? '') && (columns.get(name) ?? 'null') === 'null';
    return overlaid(columns, this.#lasting, lasts);
  }

  #isOutdated(since: Rank): boolean {
    for (const [name, { rank }] of this.#unapplied ?? []) {
      if (rank > since && rank > (this.#patches?.get(name)?.step.rank ?? '')) return true;
    }
    return false;
  }

  #replace(step: Step): void {
    const start = this.#start;
    const isLater = step.rank > (start?.rank ?? '');
    const { effect, transaction } = isLater || !start ? step : start;
    const mayDisplace = effect === 'create' && transaction !== undefined;
    const isAnother = mayDisplace && start !== undefined && tieOf(start.rank) !== tieOf(step.rank);
    if (isLater) {
      this.#displaced = isAnother ? start : mayDisplace ? this.#displaced : undefined;
      this.#start = step;
      for (const [name, patch] of this.#patches ?? []) if (patch.step.rank < step.rank) this.#patches?.delete(name);
    } else if (isAnother) {
      this.#displaced = higher(this.#displaced, step);
    }
  }

  #patch(step: Step): void {
    if (step.rank > (this.#start?.rank ?? '')) this.#patches = patched(this.#patches, step, step.columns);
  }

  #delete(step: Step): void {
    const last = this.#lastDelete;
    const [earlier, later] = last && last.rank >= step.rank ? [step, last] : [last, step];
    this.#lastDelete = later;
    if (!earlier || earlier.rank === later.rank) return;
    // The same delete may come twice, under two uuids.
    if (later.image && earlier.image?.text === later.image.text && tieOf(earlier.rank) === tieOf(later.rank)) return;
    this.#earlierDelete = higher(this.#earlierDelete, earlier);
    this.#patch(earlier);
  }

  /**
   * `SET id = id + 1` gives a row its neighbour's key before the neighbour has left it. The delete that follows in that
   * transaction shows the neighbour, and must not remove the newcomer.
   */
  #removesDisplaced(): boolean {
    const [start, displaced, removal] = [this.#start, this.#displaced, this.#lastDelete];
    if (!start?.transaction || removal?.transaction !== start.transaction) return false;
    const written = this.#lastWrite?.rank ?? '';
    const follows = removal.rank > start.rank && (written === start.rank || written > removal.rank);
    // A filter keeps out the neighbour and its values. The newcomer has passed it, and so is another row.
    if (removal.mark === 'unmatched') return follows;
    if (!displaced || !removal.image) return false;
    const image = removal.image.filter((_, value) => value !== 'null');
    return follows && shows(image, displaced.columns) && !shows(image, start.columns);
  }

  /** A snapshot row that says what the state says has lost nothing. */
  #lossTo(winner: Stamp, columns: (() => JsonObject) | undefined): Loss | undefined {
    const loser = this.#latest;
    if (!loser || !losesWrongly(loser, winner)) return undefined;
    const isSnapshot = classOfRank(loser.rank) === POSITION_CLASS.snapshot;
    return isSnapshot && columns && shows(loser.columns, columns()) ? undefined : { loser, winner };
  }
}

function stepsIn(patches: ReadonlyMap<string, Patch> | undefined): Step[] {
  return patches ? [...patches.values()].map(({ step }) => step) : [];
}

function patched(known: Map<string, Patch> | undefined, step: Step, columns: JsonObject): Map<string, Patch> {
  const patches = known ?? new Map<string, Patch>();
  for (const [place, [name, value]] of columns.members().entries()) {
    if (step.rank > (patches.get(name)?.step.rank ?? '')) patches.set(name, { step, place, value });
  }
  return patches;
}

function overlaid(
  base: JsonObject,
  patches: ReadonlyMap<string, Patch> | undefined,
  applies: (patch: Patch, name: string) => boolean,
): JsonObject {
  if (!patches?.size) return base;
  const applied = [...patches]
    .filter(([name, patch]) => applies(patch, name))
    .sort(([, a], [, b]) => a.place - b.place || (a.step.rank < b.step.rank ? -1 : 1));
  return JsonObject.from([...base.members(), ...applied.map(([name, { value }]) => [name, value] as const)]);
}

/** Whether the row has each of the image's values. */
function shows(image: JsonObject, row: JsonObject): boolean {
  return image.members().every(([name, value]) => keyValue(row.get(name) ?? 'null') === keyValue(value));
}
