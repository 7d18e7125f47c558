import type { Decoded, Refusal, Rejection, Skip } from '../../model/outcome.ts';
import { Call, transformFailed } from '../transform/call.ts';
import type { Draft } from '../transform/draft.ts';
import type { TableBatch } from './table-batch.ts';
import type { Transformer } from './transformer.ts';

/** One of an event's changes, after the steps of the flags. `index` is its place among them. */
export interface Drafted {
  readonly from: TableBatch;
  readonly draft: Draft;
  readonly index: number;
}

/** What an event has come to, short of the transform. Nothing of it is counted or written yet. */
export type Plan = readonly Drafted[] | Skip | Refusal | Rejection;

const NO_TIME = transformFailed(
  "The transform had no time left for this event within the function's timeout. Replay it",
);

/** A batch's events while they wait for the transform. Those that it does not see wait too, so that all keep their order. */
export class Waiting {
  readonly #transformer: Transformer;
  readonly #settle: (event: Decoded, plan: Plan) => void;
  readonly #calls: Call[] = [];
  /** Each has the calls from the end of the one before up to its own `end`. */
  readonly #events: { event: Decoded; plan: Plan; unit: number; end: number }[] = [];

  constructor(transformer: Transformer, settle: (event: Decoded, plan: Plan) => void) {
    this.#transformer = transformer;
    this.#settle = settle;
  }

  add(event: Decoded, plan: Plan, unit: number): void {
    for (const { draft } of 'kind' in plan ? [] : plan) {
      const call = Call.of(draft);
      if (call) this.#calls.push(call);
    }
    this.#events.push({ event, plan, unit, end: this.#calls.length });
  }

  /**
   * Settles the events in order. If time runs out, it returns the first unit that is not settled whole. That is never the
   * very first, which would only come back and run out of time again: what is left of that one goes to the quarantine,
   * unless the caller `takesFirstBack`.
   */
  async run(takesFirstBack: boolean): Promise<number | undefined> {
    const events = this.#events.splice(0);
    const refusals = await this.#transformer.run(this.#calls.splice(0));
    const late = events.find(({ end }) => end > refusals.length)?.unit;
    const rest = !takesFirstBack && late !== undefined && late === events[0]?.unit ? late + 1 : late;
    let start = 0;
    for (const { event, plan, unit, end } of events) {
      if (rest !== undefined && unit >= rest) return unit;
      const isLeft = end > start && end > refusals.length;
      this.#settle(event, isLeft ? NO_TIME : (refusals.slice(start, end).find(Boolean) ?? plan));
      start = end;
    }
    return undefined;
  }
}
