import { type JsonObject, objectOf } from '../../json/object.ts';
import { textOf } from '../../json/text.ts';
import { groupBy } from '../../model/collections.ts';
import type { LogRow } from '../../model/row.ts';
import { SOURCE_FIELD } from '../../model/source.ts';
import { keyValue } from '../../state/keys.ts';

/** As little of a row as its key's history needs. Keeping whole rows would make the garbage collector the largest cost. */
interface Step {
  readonly line: number;
  readonly position: string;
  /** The text between the row's braces. Undefined for a delete. */
  readonly columns: string | undefined;
  readonly partial: boolean;
  readonly key: JsonObject;
  readonly idType: string | undefined;
}

/**
 * Gives each delete that carries only its key the values that the key held just before it, if the same batch has a
 * create or update of that key. "Before" is by position, not by arrival, so this waits for the end of the batch.
 */
export class Inheritance {
  readonly #steps: Step[] = [];
  readonly #deletes = new Map<number, LogRow>();

  /** Takes note of the row that was written as this line. */
  add(line: number, row: LogRow): void {
    const { key, partial } = row;
    if (!key) return;
    const columns = row.op === 'd' ? undefined : row.columns.body;
    this.#steps.push({
      line,
      position: row.identity.position,
      columns,
      partial,
      key,
      idType: row.source.get(SOURCE_FIELD.idType),
    });
    if (row.onlySetDelete) this.#deletes.set(line, row);
  }

  /** The lines to write again, and their new rows. */
  *settle(): Iterable<[line: number, row: LogRow]> {
    for (const history of this.#histories()) {
      let known: JsonObject | undefined;
      let partial = false;
      for (const step of history.sort((a, b) => (a.position < b.position ? -1 : 1))) {
        const row = this.#deletes.get(step.line);
        if (row && known) {
          yield [
            step.line,
            { ...row, columns: known.merge(row.columns), partial, inherited: true, onlySetDelete: false },
          ];
        }
        const columns = step.columns === undefined ? undefined : objectOf(`{${step.columns}}`);
        if (columns && known && step.partial) known = known.merge(columns);
        else [known, partial] = [columns, step.partial];
      }
    }
  }

  /** The rows of each key that has both such a delete and another row. */
  #histories(): Step[][] {
    if (this.#deletes.size === 0) return [];
    // The first value alone rules out nearly every row, and costs less than the whole key.
    const firstValue = (key: JsonObject | undefined): string => textOf(key?.values[0] ?? '');
    const wanted = new Set([...this.#deletes.values()].map(({ key }) => firstValue(key)));
    const steps = this.#steps.filter(({ key }) => wanted.has(firstValue(key)));
    const histories = groupBy(steps, ({ key, idType }) => key.map((_, value) => keyValue(value)).text + idType);
    return [...histories.values()].filter((history) => history.length > 1);
  }
}
