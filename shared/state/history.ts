// All that is kept for one key. Every step takes a maximum by rank, so neither the order in which steps are added nor
// their repeats can change the result, and nothing needs to be kept of a step that another has beaten.
import { detach } from '../json/cache.ts';
import { JsonObject, objectOf } from '../json/object.ts';
import type { Json } from '../json/text.ts';
import { POSITION_CLASS } from '../model/position.ts';
import { keyValue } from './keys.ts';
import { type Loss, losesWrongly } from './losses.ts';
import type { Scope } from './scope.ts';
import { arrivedBefore, classOfRank, goByRowNumber, higher, type Rank, type Stamp, tieOf } from './stamp.ts';

/** What one row of the log does to one key. */
export interface Step extends Stamp {
  readonly effect: 'create' | 'replace' | 'patch' | 'delete';
  readonly scope: Scope;
  /** Of a create or a delete. */
  readonly transaction: string | undefined;
  /** A create that came without some of its values. */
  readonly lacksValues: boolean;
}

export interface StepValues {
  /** Of a delete, only its key and the values that are really its own. */
  readonly columns: JsonObject;
  /** All that a delete says of the row that it removes. */
  readonly image?: JsonObject | undefined;
  /** Values that outlast later updates which have null for them. */
  readonly lasting?: JsonObject | undefined;
  /** Columns that changed in a way that cannot be applied. */
  readonly unapplied?: readonly string[] | undefined;
}

export interface StateRow {
  /** Without metadata columns. Those of a deleted row are its last known values. */
  readonly columns: () => JsonObject;
  readonly deleted: boolean;
  /** The row's last whole image, or its last write if it has had none. */
  readonly since: Step | undefined;
  readonly lacksValues: boolean;
  readonly isOutdated: boolean;
  readonly loss: Loss | undefined;
  /** The change that arrived last lost by nothing but its row number. */
  readonly isOrderUnsure: boolean;
}

interface Version {
  readonly step: Step;
  readonly columns: Json;
  readonly image?: Json | undefined;
}

interface Patch {
  readonly step: Step;
  /** The column's place in its row, so that the order of columns does not depend on arrival either. */
  readonly place: number;
  readonly value: Json;
}

export class KeyHistory {
  /** The last create or full update. */
  #start: Version | undefined;
  /** The one before it, for as long as `#start` is a create that may have found the key still taken. */
  #displaced: Version | undefined;
  #lastCreate: Rank = '';
  #lastWrite: Step | undefined;
  /** The last delete is applied only at the end, since it may be of the displaced row. */
  #lastDelete: Version | undefined;
  #earlierDelete: Step | undefined;
  /** For each column, the last value after `#start` from a partial update or an earlier delete. */
  #patches: Map<string, Patch> | undefined;
  #lasting: Map<string, Patch> | undefined;
  #unapplied: Map<string, Rank> | undefined;
  /** The last step by the source's clock, and its columns if it is of a snapshot. */
  #latest: Step | undefined;
  #latestColumns: Json | undefined;
  /** Of MySQL's steps. */
  #lastArrived: Step | undefined;

  get scope(): Scope | undefined {
    return this.#lastWrite?.scope;
  }

  /** The steps that still bear on the result. */
  get steps(): Step[] {
    const patches = [...(this.#patches?.values() ?? [])].map(({ step }) => step);
    const steps = [this.#start?.step, this.#lastWrite, this.#lastDelete?.step, this.#earlierDelete, ...patches];
    return steps.filter((step) => step !== undefined);
  }

  add(step: Step, { columns, image, lasting, unapplied }: StepValues): void {
    if (step.effect === 'delete') {
      this.#delete({ step, columns: detach(columns.text), image: image && step.transaction && detach(image.text) });
    } else {
      this.#lastWrite = higher(this.#lastWrite, step);
      if (step.effect === 'create' && step.rank > this.#lastCreate) this.#lastCreate = step.rank;
      if (step.effect === 'patch') this.#patch(step, columns);
      else this.#replace(step, columns);
    }
    if (lasting?.size) this.#lasting = patched(this.#lasting, step, lasting);
    for (const name of unapplied ?? []) {
      this.#unapplied ??= new Map();
      if (step.rank > (this.#unapplied.get(name) ?? '')) this.#unapplied.set(detach(name), step.rank);
    }
    this.#noteTime(step, columns);
    if (step.server !== undefined && !(this.#lastArrived && arrivedBefore(step, this.#lastArrived)))
      this.#lastArrived = step;
  }

  /** `truncate` is the last one that concerns this key's row. */
  settle(truncate: Stamp | undefined): StateRow {
    const removal = this.#removesDisplaced() ? undefined : this.#lastDelete;
    const lastDelete = removal?.step ?? this.#earlierDelete;
    const lastRemoval = truncate ? higher<Stamp>(lastDelete, truncate) : lastDelete;
    const deleted = (lastRemoval?.rank ?? '') > (this.#lastWrite?.rank ?? '');
    const floor = deleted ? '' : (lastRemoval?.rank ?? '');
    const start = this.#start && this.#start.step.rank > floor ? this.#start : undefined;
    const winner = deleted ? lastRemoval : this.#lastWrite;
    const arrived = this.#lastArrived;
    const columns = (): JsonObject => this.#columnsAfter(floor, start, removal);
    return {
      columns,
      deleted,
      since: start?.step ?? this.#lastWrite,
      lacksValues: start?.step.lacksValues === true,
      isOutdated: this.#isOutdated(start?.step.rank ?? floor),
      loss: winner && this.#lossTo(winner, deleted ? undefined : columns),
      isOrderUnsure: !!winner && !!arrived && arrived.rank < winner.rank && goByRowNumber(arrived, winner),
    };
  }

  #columnsAfter(floor: Rank, start: Version | undefined, removal: Version | undefined): JsonObject {
    const addsValues = removal && removal.step.rank > (this.#start?.step.rank ?? '');
    const patches = addsValues ? patched(new Map(this.#patches), removal.step, parsed(removal.columns)) : this.#patches;
    const columns = overlaid(parsed(start?.columns), patches, ({ step }) => step.rank > floor);
    const lasts = ({ step }: Patch, name: string): boolean =>
      step.rank > floor && step.rank >= this.#lastCreate && (columns.get(name) ?? 'null') === 'null';
    return overlaid(columns, this.#lasting, lasts);
  }

  #isOutdated(since: Rank): boolean {
    for (const [name, rank] of this.#unapplied ?? []) {
      if (rank > since && rank > (this.#patches?.get(name)?.step.rank ?? '')) return true;
    }
    return false;
  }

  #replace(step: Step, columns: JsonObject): void {
    const start = this.#start;
    const isLater = step.rank > (start?.step.rank ?? '');
    const { effect, transaction } = isLater || !start ? step : start.step;
    const mayDisplace = effect === 'create' && transaction !== undefined;
    const isAnother = mayDisplace && start !== undefined && tieOf(start.step.rank) !== tieOf(step.rank);
    if (isLater) {
      this.#displaced = isAnother ? start : mayDisplace ? this.#displaced : undefined;
      this.#start = { step, columns: detach(columns.text) };
      for (const [name, patch] of this.#patches ?? []) if (patch.step.rank < step.rank) this.#patches?.delete(name);
    } else if (isAnother && step.rank > (this.#displaced?.step.rank ?? '')) {
      this.#displaced = { step, columns: detach(columns.text) };
    }
  }

  #patch(step: Step, columns: JsonObject): void {
    if (step.rank > (this.#start?.step.rank ?? '')) this.#patches = patched(this.#patches, step, columns);
  }

  #delete(version: Version): void {
    const last = this.#lastDelete;
    const [earlier, later] = last && last.step.rank >= version.step.rank ? [version, last] : [last, version];
    this.#lastDelete = later;
    // The same delete may come twice, under two uuids.
    if (
      !earlier ||
      (later.image !== undefined &&
        earlier.image === later.image &&
        tieOf(earlier.step.rank) === tieOf(later.step.rank))
    )
      return;
    this.#earlierDelete = higher(this.#earlierDelete, earlier.step);
    this.#patch(earlier.step, parsed(earlier.columns));
  }

  /**
   * `SET id = id + 1` gives a row its neighbour's key before the neighbour has left it. The delete that follows in that
   * transaction shows the neighbour, and must not remove the newcomer.
   */
  #removesDisplaced(): boolean {
    const [start, displaced, removal, written] = [
      this.#start,
      this.#displaced,
      this.#lastDelete,
      this.#lastWrite?.rank ?? '',
    ];
    if (!start || !displaced || !removal?.image || removal.step.transaction !== start.step.transaction) return false;
    const follows = removal.step.rank > start.step.rank && (written === start.step.rank || written > removal.step.rank);
    const image = parsed(removal.image).filter((_, value) => value !== 'null');
    return follows && shows(image, parsed(displaced.columns)) && !shows(image, parsed(start.columns));
  }

  #noteTime(step: Step, columns: JsonObject): void {
    const [time, latest] = [step.changedAt, this.#latest?.changedAt ?? -Infinity];
    if (time === undefined || time < latest || (time === latest && step.rank <= (this.#latest?.rank ?? ''))) return;
    this.#latest = step;
    const isSnapshot = classOfRank(step.rank) === POSITION_CLASS.snapshot;
    this.#latestColumns = !isSnapshot
      ? undefined
      : step === this.#start?.step
        ? this.#start.columns
        : detach(columns.text);
  }

  /** A snapshot row that says what the state says has lost nothing. */
  #lossTo(winner: Stamp, columns: (() => JsonObject) | undefined): Loss | undefined {
    if (!this.#latest || !losesWrongly(this.#latest, winner)) return undefined;
    return this.#latestColumns && columns && shows(parsed(this.#latestColumns), columns())
      ? undefined
      : { loser: this.#latest, winner };
  }
}

function patched(known: Map<string, Patch> | undefined, step: Step, columns: JsonObject): Map<string, Patch> {
  const patches = known ?? new Map<string, Patch>();
  for (const [place, [name, value]] of columns.members().entries()) {
    if (step.rank > (patches.get(name)?.step.rank ?? ''))
      patches.set(detach(name), { step, place, value: detach(value) });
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

function parsed(text = '{}'): JsonObject {
  return objectOf(text) ?? JsonObject.EMPTY;
}
