import { JsonObject, objectOf } from '../../json/object.ts';
import { type Json, textOf } from '../../json/text.ts';
import { groupBy } from '../../model/collections.ts';
import type { LogRow } from '../../model/row.ts';
import { SOURCE_FIELD } from '../../model/source.ts';
import { keyValue } from '../../state/keys.ts';
import { positionStart } from '../metadata/line.ts';
import { withoutTag } from './key.ts';

/**
 * What a key's history needs of a row. Its columns and position are named by their place in its line: keeping them as
 * text would keep every event of the batch, and cost half as much memory again.
 */
interface Written {
  readonly line: number;
  readonly keyHash: number;
  readonly isDelete: boolean;
  readonly partial: boolean;
  readonly columnsLength: number;
  readonly positionStart: number;
  readonly positionLength: number;
}

/**
 * Gives each delete that carries only its key the values that the key held just before it, if the same batch has a
 * create or update of that key. "Before" is by position, not by arrival, so this waits for the end of the batch.
 */
export class Inheritance {
  readonly #written: Written[] = [];
  readonly #deletes = new Map<number, LogRow>();

  /** Takes note of the row that was written as this line. */
  add(line: number, row: LogRow): void {
    if (!row.key) return;
    this.#written.push({
      line,
      keyHash: hashOf(row, row.key),
      isDelete: row.op === 'd',
      partial: row.partial,
      columnsLength: row.columns.body.length,
      positionStart: positionStart(row),
      positionLength: row.identity.position.length,
    });
    if (row.onlySetDelete) this.#deletes.set(line, row);
  }

  /** The lines to write again, and their new rows. */
  *settle(textOfLine: (line: number) => string): Iterable<[line: number, row: LogRow]> {
    const wanted = new Set([...this.#deletes.values()].map((row) => hashOf(row, row.key ?? JsonObject.EMPTY)));
    const suspects = wanted.size > 0 ? this.#written.filter(({ keyHash }) => wanted.has(keyHash)) : [];
    for (const alike of groupBy(suspects, ({ keyHash }) => keyHash).values()) {
      if (alike.length === 1) continue;
      const rows = alike.map((written) => {
        const text = textOfLine(written.line);
        const columns = objectOf(`{${text.slice(1, 1 + written.columnsLength)}}`) ?? JsonObject.EMPTY;
        return {
          ...written,
          columns,
          position: text.slice(written.positionStart, written.positionStart + written.positionLength),
        };
      });
      // Two keys may share a hash.
      const key = withoutTag(alike.map(({ line }) => this.#deletes.get(line)?.key).find(Boolean) ?? JsonObject.EMPTY);
      const keyIn = (columns: JsonObject): Json => key.map((name) => keyValue(columns.get(name) ?? 'null')).text;
      for (const history of groupBy(rows, ({ columns }) => keyIn(columns)).values()) {
        yield* this.#inherit(history.sort((a, b) => (a.position < b.position ? -1 : 1)));
      }
    }
  }

  *#inherit(history: readonly (Written & { readonly columns: JsonObject })[]): Iterable<[number, LogRow]> {
    let known: JsonObject | undefined;
    let partial = false;
    for (const each of history) {
      const row = this.#deletes.get(each.line);
      if (row && known)
        yield [
          each.line,
          { ...row, columns: known.merge(row.columns), partial, inherited: true, onlySetDelete: false },
        ];
      if (each.isDelete) known = undefined;
      else if (known && each.partial) known = known.merge(each.columns);
      else [known, partial] = [each.columns, each.partial];
    }
  }
}

/** FNV-1a, cut to the integers that V8 holds without boxing. A MongoDB `_id` that is a string hashes apart. */
function hashOf({ source }: LogRow, key: JsonObject): number {
  let hash = source.get(SOURCE_FIELD.idType) === '"string"' ? 1 : 0x811c9dc5;
  for (const value of key.values) {
    const text = textOf(value);
    for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193);
  }
  return hash >> 2;
}
