import { renameAll, renamer } from '../flags/renames.ts';
import type { TableFlags } from '../flags/schema.ts';
import type { JsonObject } from '../json/object.ts';
import { arrayOf, quote, textOf } from '../json/text.ts';
import { COLUMN } from '../model/columns.ts';

/** Returns what gives a row of the log the names that it would be written with today. Undefined if there are no renames. */
export function rowRenamer({ renameColumns }: TableFlags): ((row: JsonObject) => JsonObject) | undefined {
  const rename = renamer(renameColumns);
  if (!rename) return undefined;
  return (row) => {
    const meta = row.object(COLUMN.meta);
    const renamed = meta?.map((name, value) => {
      const image = name === 'key' || name === 'before' ? meta.object(name) : undefined;
      const nulls = name === 'nulls' ? meta.array(name)?.map(textOf) : undefined;
      return image ? rename(image).text : nulls ? arrayOf(renameAll(renameColumns, nulls).map(quote)) : value;
    });
    return rename(renamed && renamed !== meta ? row.with(COLUMN.meta, renamed.text) : row);
  };
}
