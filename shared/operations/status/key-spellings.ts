// Keys compare as text, so a backfill that writes a time or a boolean otherwise than the stream does makes second rows.
import type { JsonObject } from '../../json/object.ts';
import { textOf } from '../../json/text.ts';
import { commandLine } from '../../model/wording.ts';
import { booleanOf, isNumberText } from '../../schema/conversion.ts';
import { microsOf } from '../../schema/times.ts';
import { isLoaded } from '../../state/file-order.ts';
import { metaOf } from '../../state/keys.ts';
import { type Rank, stampOf } from '../../state/stamp.ts';
import type { TableLog } from '../../state/table-log.ts';
import type { Reading } from './reading.ts';

const UUID = /^[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$/i;

/** A value of no form that another could be mistaken for. */
const TEXT = 'text';

/** By key column: each form that its values have had, with the highest row that had it. */
type Forms = Map<string, Map<string, Rank>>;

export class KeySpellings {
  readonly #log: TableLog;
  readonly #loaded: Forms = new Map();
  readonly #sent: Forms = new Map();

  constructor(log: TableLog) {
    this.#log = log;
  }

  add(row: JsonObject): void {
    const stamp = stampOf(row, this.#log.resyncs);
    const side = isLoaded(stamp) ? this.#loaded : stamp.changedAt === undefined ? undefined : this.#sent;
    for (const [name, value] of (side && metaOf(row).object('key')?.members()) ?? []) {
      const forms = side?.get(name.toLowerCase()) ?? new Map<string, Rank>();
      const form = formOf(textOf(value));
      if (value !== 'null' && stamp.rank > (forms.get(form) ?? '')) forms.set(form, stamp.rank);
      side?.set(name.toLowerCase(), forms);
    }
  }

  warnings({ facts: { lastReload } }: Reading): string[] {
    const { name } = this.#log.table;
    const current = (forms: ReadonlyMap<string, Rank> | undefined): string[] =>
      [...(forms ?? [])].flatMap(([form, rank]) => (rank > lastReload ? form : []));
    return [...this.#loaded].flatMap(([column, forms]) => {
      const [loaded, sentSince] = [current(forms), current(this.#sent.get(column))];
      // Until the stream sends again, it is taken to write as it did before the reload.
      const sent = sentSince.length > 0 ? sentSince : [...(this.#sent.get(column)?.keys() ?? [])];
      if (!loaded[0] || !sent[0] || sent.includes(TEXT) || loaded.some((form) => form === TEXT || sent.includes(form)))
        return [];
      return `In ${name}, the source writes the key column ${column} as ${sent[0]} and a backfill as ${loaded[0]}, so their rows never meet. Run ${commandLine('resync', name, '--reload')}, and load an export that writes it as the source does.`;
    });
  }
}

/** It shows no value. */
function formOf(text: string): string {
  if (isNumberText(text))
    return text
      .replace(/^-?\d+/, '0')
      .replace(/\d/g, '0')
      .replace(/^0$/, 'a whole number');
  if (microsOf(text) !== undefined) return text.replace(/\d/g, '0');
  if (UUID.test(text)) return text === text.toLowerCase() ? 'a UUID in lower case' : 'a UUID in upper case';
  if (booleanOf(text, true) === undefined) return TEXT;
  return text.length === 1 ? 't or f' : text === text.toLowerCase() ? 'true or false' : 'TRUE or FALSE';
}
