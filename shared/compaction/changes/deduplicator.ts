import type { TableFlags } from '../../flags/schema.ts';
import { LF } from '../../json/ascii.ts';
import { MalformedError, Members } from '../../json/tokens.ts';
import { COLUMN } from '../../model/columns.ts';
import { rowId } from '../../model/position.ts';
import { microsOf, millisOf } from '../../schema/times.ts';

/** Picks the first row of each `rowId` from lines of the log, if `notBefore` and `notAfter` let it in. */
export class Deduplicator {
  readonly ids: Set<string>;
  /** When the picked rows were published, in whole milliseconds. */
  readonly times = new Set<number>();
  /** Whether some row's id is more than its uuid. */
  hasOwnUuids = false;
  /** Of all that was offered. */
  bytes = 0;
  rows = 0;
  repeats = 0;
  readonly #flags: TableFlags;
  readonly #row = new Members([COLUMN.meta, 'source']);
  #lastTime: string | undefined;

  constructor(flags: TableFlags, stored: ReadonlySet<string>) {
    this.#flags = flags;
    this.ids = new Set(stored);
  }

  /** A row is valid only until `take` returns. */
  offer(lines: Buffer, take: (row: Members) => void): void {
    this.bytes += lines.length;
    for (let at = 0; at < lines.length; at++) {
      at = this.#row.read(lines, at);
      if (at < lines.length && lines[at] !== LF) throw new MalformedError('text follows a row');
      this.rows++;
      if (this.#picks(this.#row)) take(this.#row);
    }
  }

  #picks(row: Members): boolean {
    const time = row.ascii(COLUMN.publishedAt);
    const uuid = row.inner?.members.ascii('uuid');
    const position = row.inner?.members.ascii('position') ?? '';
    if (time === undefined || uuid === undefined)
      throw new MalformedError(`a row has no _meta.uuid or no ${COLUMN.publishedAt}`);
    const { notBefore, notAfter } = this.#flags;
    if ((notBefore !== undefined && time < notBefore) || (notAfter !== undefined && time >= notAfter)) return false;
    if (time !== this.#lastTime) {
      const micros = microsOf(time);
      if (micros === undefined) throw new MalformedError(`a row's ${COLUMN.publishedAt} is no time`);
      this.times.add(millisOf(micros));
      this.#lastTime = time;
    }
    const id = rowId(uuid, position);
    this.hasOwnUuids ||= id !== uuid;
    if (this.ids.has(id)) {
      this.repeats++;
      return false;
    }
    this.ids.add(id);
    return true;
  }
}
