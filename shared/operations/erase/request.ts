import { includesColumn } from '../../flags/conflicts.ts';
import { newNameOf } from '../../flags/renames.ts';
import type { ColumnRules } from '../../ingest/changes/column-rules.ts';
import { detach } from '../../json/cache.ts';
import type { JsonObject } from '../../json/object.ts';
import type { LakeTable } from '../../log/tables.ts';
import { ID_TYPE_KEY } from '../../model/columns.ts';
import { UsageError } from '../../model/errors.ts';
import { SOURCE_FIELD } from '../../model/source.ts';
import { didYouMean, withYes } from '../../model/wording.ts';
import { rowOf } from '../../state/fold.ts';
import { metaOf } from '../../state/keys.ts';
import type { StateRules } from '../../state/rules.ts';
import { isTruncate } from '../../state/steps.ts';
import { readFacts, type TableLog } from '../../state/table-log.ts';
import type { StoredRules } from '../stored-rules.ts';
import type { Wanted } from './search.ts';
import { combinations, Selection, type Selector, storedTextsAt } from './selection.ts';

export interface EraseRequest {
  /** Each names all the columns of the table's key. */
  readonly keys: readonly Selector[];
  /** Each names values that a row has, or has ever had. */
  readonly matches: readonly Selector[];
}

interface ReadRequest {
  readonly rules: StateRules | undefined;
  /** Those that a person names. */
  readonly keyColumns: readonly string[];
  readonly wanted: Wanted;
  /** The places in the request, keys first, of what no row has, if these are the keys that have rows. */
  readonly notFound: (ids: ReadonlySet<string>) => number[];
}

/** Reads the log once, for its key and for the rows that match. */
export async function readRequest(
  log: TableLog,
  { keys, matches }: EraseRequest,
  columnRules: ColumnRules | undefined,
  stored: StoredRules,
): Promise<ReadRequest> {
  const { table } = log;
  const selection = new Selection(matches, table.flags, columnRules);
  const [met, names, idTypes] = [new Set<number>(), new Set<string>(), new Set<string>()];
  const rows: JsonObject[] = [];
  let lastNames: readonly string[] = [];
  const facts = await readFacts(log, (row) => {
    if (isTruncate(row)) return;
    const meta = metaOf(row);
    if (row.names !== lastNames) for (const name of row.names) names.add(name);
    lastNames = row.names;
    idTypes.add(meta.object('source')?.string(SOURCE_FIELD.idType) ?? '');
    if (matches.length > 0 && table.flags.hashColumns.length > 0) stored.add(row);
    const images = matches.length > 0 ? [row, meta.object('before')] : [];
    const numbers = images.flatMap((image) => selection.metBy((column) => storedTextsAt(table.flags, image, column)));
    for (const number of numbers) met.add(number);
    if (numbers.length > 0) rows.push(rowOf(detach(row.text)));
  });
  if (!log.rewrites.unfinished.erase && names.size > 0) requireColumns(table, matches, [...names]);

  const rules = facts.rules();
  const keyColumns = rules?.key.columns.filter((column) => column !== ID_TYPE_KEY) ?? [];
  const forked = keyColumns.find((column) => includesColumn([...stored.exposed, ...stored.perhapsExposed], column));
  if (forked !== undefined) {
    const cure = includesColumn([...stored.exposed], forked)
      ? `First run ${withYes('redact', table.name)}`
      : 'Erase by key';
    throw new UsageError(
      `The key column ${forked} is not yet hashed in all rows of ${table.name}, so a match could miss a row's other changes. ${cure}`,
    );
  }
  const types = rules?.key.columns.includes(ID_TYPE_KEY) ? [[...idTypes]] : [];
  const idsOfKeys = keys.map((key) =>
    combinations([
      ...inOrder(key, keyColumns, table).map((text, at) => selection.formsOf(keyColumns[at] as string, text)),
      ...types,
    ]),
  );
  return {
    rules,
    keyColumns,
    wanted: { ids: idsOfKeys.flat(), rows },
    notFound: (ids) => [
      ...idsOfKeys.flatMap((own, at) => (own.some((id) => ids.has(id)) ? [] : at)),
      ...matches.flatMap((_, at) => (met.has(at) ? [] : keys.length + at)),
    ],
  };
}

/** A misspelled column must not pass for a person who is not in the lake. */
function requireColumns({ name, flags }: LakeTable, matches: readonly Selector[], known: readonly string[]): void {
  for (const column of new Set(matches.flatMap((match) => [...match.keys()]))) {
    const forms = [column, column.split('.')[0] ?? ''].map((form) => newNameOf(flags.renameColumns, form));
    if (forms.some((form) => includesColumn(known, form))) continue;
    throw new UsageError(`No row of ${name} has the column "${column}".${didYouMean(column, known)}`);
  }
}

function inOrder(key: Selector, columns: readonly string[], { name, flags }: LakeTable): string[] {
  if (columns.length === 0) throw new UsageError(`No key is known for ${name}. Set primaryKey, or use --match`);
  const given = [...key].map(([column, text]) => [newNameOf(flags.renameColumns, column), text] as const);
  const texts = columns.flatMap((column) => given.find(([each]) => includesColumn([each], column))?.[1] ?? []);
  if (given.length === columns.length && texts.length === columns.length) return texts;
  throw new UsageError(
    `The key of ${name} is ${columns.join(', ')}, and not ${[...key.keys()].join(', ')}. Give --key ${columns.map((column) => `${column}=…`).join(',')}, or a file whose first line is ${columns.join(',')}. For other columns, use --match or --matches`,
  );
}
