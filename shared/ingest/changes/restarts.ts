import type { Change } from '../../model/change.ts';

/** Sorts after every row number, so that arrival decides among the rows that have it. */
const AFTER_RESTART = 'z';

/**
 * MySQL gives all of a compressed transaction one position, and numbers the rows of each statement from 0. The
 * producer's own order mends that. Where it sends none, or too coarse a one, a restart shows only as a number that goes
 * back to one which another row already had. A number that merely comes late, or a row that comes twice, is no restart.
 */
export class Restarts {
  #last: Change | undefined;
  /** What stood under each number at the last change's position. */
  readonly #seen = new Map<string, Change[]>();
  #restarted = false;

  /** Returns this very change unless its number can no longer be trusted. */
  follow(change: Change): Change {
    const { row } = change;
    const last = this.#last;
    if (row === undefined || change.snapshot) return change;
    this.#last = change;
    if (!last || last.position !== change.position) {
      if (this.#seen.size > 0) this.#seen.clear();
      this.#restarted = false;
      return change;
    }
    const lastRow = last.row as string;
    // Two, because a change of key is a delete and a create under one number.
    this.#seen.set(lastRow, [...(this.#seen.get(lastRow)?.slice(-1) ?? []), last]);
    const goesBack = row < lastRow && this.#seen.get(row)?.every((each) => differ(each, change)) === true;
    this.#restarted = last.order === change.order && (this.#restarted || goesBack);
    return this.#restarted ? { ...change, row: AFTER_RESTART } : change;
  }
}

function differ(a: Change, b: Change): boolean {
  return a.op !== b.op || a.columns.text !== b.columns.text;
}
