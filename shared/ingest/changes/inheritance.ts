import { JsonObject, type Member } from '../../json/object.ts';
import { objectOf } from '../../json/scanner.ts';
import { type Json, textOf } from '../../json/text.ts';
import { COLUMN } from '../../model/columns.ts';
import type { LogRow } from '../../model/row.ts';

/** A row as it was written. */
interface Written {
  readonly columns: readonly Member[];
  readonly partial: boolean;
  readonly line: number;
  readonly position: string;
  readonly isDelete: boolean;
}

/**
 * Gives each delete that carries only its key the values that the key held just before it, if the same batch has a
 * create or update of that key. "Before" is by position, not by arrival, so this waits for the end of the batch.
 *
 * Keeping every row until then would make the garbage collector the largest cost of an ingest. So only a hash of each
 * key is kept, and the few lines that matter are read back.
 */
export class Inheritance {
  readonly #lines: number[] = [];
  readonly #hashes: number[] = [];
  readonly #deletes = new Map<number, LogRow>();

  /** Takes note of the row that was written as this line. */
  add(line: number, row: LogRow): void {
    if (!row.key) return;
    this.#lines.push(line);
    this.#hashes.push(hashOf(row.key));
    if (row.onlySetDelete) this.#deletes.set(line, row);
  }

  /** The lines to write again, and their new rows. */
  *settle(read: (line: number) => Json): Iterable<[line: number, row: LogRow]> {
    for (const history of this.#histories(read)) {
      let known: Map<string, Json> | undefined;
      let partial = false;
      for (const written of history.sort((a, b) => (a.position < b.position ? -1 : 1))) {
        const row = this.#deletes.get(written.line);
        if (row && known) {
          const columns = JsonObject.from([...known, ...row.columns.members()]);
          yield [written.line, { ...row, columns, partial, inherited: true, onlySetDelete: false }];
        }
        if (written.isDelete) {
          known = undefined;
          continue;
        }
        if (!known || !written.partial) [known, partial] = [new Map(), written.partial];
        for (const [name, value] of written.columns) known.set(name, value);
      }
    }
  }

  /** The rows of each key that has both such a delete and another row. */
  #histories(read: (line: number) => Json): Iterable<Written[]> {
    const suspects = new Map([...this.#deletes.values()].map(({ key }) => [hashOf(key as JsonObject), [] as number[]]));
    if (suspects.size > 0) this.#hashes.forEach((hash, at) => void suspects.get(hash)?.push(this.#lines[at] as number));

    const histories = new Map<Json | undefined, Written[]>();
    for (const line of [...suspects.values()].filter((lines) => lines.length > 1).flat()) {
      const row = objectOf(read(line)) ?? JsonObject.EMPTY;
      const meta = row.object(COLUMN.meta) ?? JsonObject.EMPTY;
      const history = histories.get(meta.get('key')) ?? [];
      histories.set(meta.get('key'), history);
      history.push({
        line,
        position: meta.string('position') ?? '',
        isDelete: meta.string('op') === 'd',
        partial: meta.has('partial'),
        // The user's columns are those that come before ours.
        columns: row.members().slice(0, row.shape.indexOf(COLUMN.meta)),
      });
    }
    return histories.values();
  }
}

/** FNV-1a, cut to the integers that V8 holds without boxing. */
function hashOf(key: JsonObject): number {
  let hash = 0x811c9dc5;
  for (const value of key.values) {
    const text = textOf(value);
    for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193);
  }
  return hash >> 2;
}
