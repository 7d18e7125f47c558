// `erase` removes a key's delete too, so nothing beats its row in an older export that is copied afterwards.
import type { JsonObject } from '../../json/object.ts';
import { textOf } from '../../json/text.ts';
import { messageOf } from '../../model/errors.ts';
import { counted, withYes } from '../../model/wording.ts';
import { type Erased, erasedOf } from '../../state/erasures.ts';
import { isLoaded } from '../../state/file-order.ts';
import { idOf, keyFinder } from '../../state/keys.ts';
import type { StateRules } from '../../state/rules.ts';
import { stampOf } from '../../state/stamp.ts';
import { eachRow, type TableLog } from '../../state/table-log.ts';

const NAMED_KEYS = 10;

export async function erasedKeysBack(log: TableLog, { key }: StateRules, isSample: boolean): Promise<string[]> {
  const { name } = log.table;
  // Most readers may not read erased/, and need not if nothing has rewritten this table.
  if (log.rewrites.turn === 0) return [];
  let erased: Erased | undefined;
  try {
    erased = await erasedOf(log.store, log.table);
  } catch (error) {
    return [
      `Whether a backfill of ${name} has erased keys is not known (${messageOf(error)}). That needs erased/ in the lake.`,
    ];
  }
  if (!erased) return [];

  const keyOf = keyFinder(key);
  const [loaded, sent] = [new Map<string, JsonObject>(), new Set<string>()];
  await eachRow(log, (row) => {
    const own = keyOf(row);
    if (!own || !erased.hasKey(idOf(own))) return;
    if (isLoaded(stampOf(row, log.resyncs))) loaded.set(idOf(own), own);
    else sent.add(idOf(own));
  });
  // The source may have given the key to a new row.
  const back = [...loaded].flatMap(([id, own]) => (sent.has(id) ? [] : [own]));
  if (back.length === 0) return [];
  if (isSample)
    return [`In ${name}, a backfill may have brought back erased keys. "lakemark status --exact" names them.`];
  const erase = withYes('erase', name, ...back.slice(0, NAMED_KEYS).flatMap((own) => ['--key', selectorOf(own)]));
  return [`In ${name}, a backfill has brought back ${counted(back.length, 'erased key')}. Run ${erase}.`];
}

function selectorOf(key: JsonObject): string {
  return key.names.map((column, at) => `${column}=${textOf(key.values[at] ?? 'null')}`).join();
}
