import { InvalidArgumentError } from 'commander';
import { lists } from '../../shared/flags/companions.ts';
import { readLog } from '../../shared/log/read.ts';
import { resolveLakeTable } from '../../shared/log/tables.ts';
import { COLUMN, TAG_KEY } from '../../shared/model/columns.ts';
import { UsageError } from '../../shared/model/errors.ts';
import { didYouMean } from '../../shared/model/nearest.ts';
import { parsePublishedAt } from '../../shared/model/uuid.ts';
import { Fold } from '../../shared/state/fold.ts';
import { keyColumnsOf } from '../../shared/state/key-columns.ts';
import { command, type LakeOptions, lakeOption } from '../options.ts';
import { withProgress } from '../progress.ts';
import { keyOption, openLake, printLines } from '../reading.ts';
import { counted, say } from '../terminal.ts';

const LINES_PER_WRITE = 1000;

interface StateOptions extends LakeOptions {
  readonly key?: readonly string[];
  readonly includeDeleted?: boolean;
  readonly notBefore?: string;
  readonly notAfter?: string;
}

export default command(
  'state',
  "Prints a table's current rows as JSON lines, in the order of their keys.",
  'lakemark state public.orders --lake lake',
  'lakemark state orders --lake lake --key id --include-deleted --not-after 2026-01-31',
)
  .argument('<table>', 'as "lakemark status" lists it')
  .addOption(lakeOption())
  .addOption(keyOption())
  .option('--include-deleted', `also prints deleted rows, with their last known values, and adds ${COLUMN.delete}`)
  .option('--not-before <time>', 'takes only changes published at or after this time', time)
  .option('--not-after <time>', 'takes only changes published before this time', time)
  .action(async (table: string, options: StateOptions) => {
    const { notBefore, notAfter, includeDeleted } = options;
    if (notBefore && notAfter && notBefore >= notAfter) {
      throw new UsageError('--not-before is not earlier than --not-after, so no change would count. Move one of them');
    }
    const { lake, flags } = await openLake(options, table);
    const keyColumns =
      options.key ?? (await keyColumnsOf(lake, (await resolveLakeTable(lake, flags, table)).flags, table));
    if (!keyColumns) {
      throw new UsageError(
        `No key is known for ${table}. Name its columns with --key, as in --key id, or set primaryKey`,
      );
    }

    const fold = new Fold({ keyColumns, notBefore, notAfter });
    await withProgress(async (show) => {
      let read = 0;
      for await (const rows of readLog(lake, table)) {
        for (const row of rows) fold.add(row);
        read += rows.length;
        show(counted(read, 'change'));
      }
    });
    reportKeyless(fold, table, keyColumns);

    const lines: string[] = [];
    for (const { columns, deleted } of fold.rows()) {
      if (includeDeleted) lines.push(columns.with(COLUMN.delete, String(deleted)).text);
      else if (!deleted) lines.push(columns.text);
      if (lines.length === LINES_PER_WRITE) await printLines(lines.splice(0));
    }
    await printLines(lines);
  });

function time(text: string): string {
  const parsed = parsePublishedAt(text);
  if (!parsed) throw new InvalidArgumentError('Give a date, or a time with its zone, such as 2026-01-31T08:00:00Z');
  return parsed;
}

function reportKeyless(
  { keyless: { deletes, others, example }, keys }: Fold,
  table: string,
  key: readonly string[],
): void {
  if (!example) return;
  if (keys === 0 && others > 0) {
    const absent = key.find((column) => column !== TAG_KEY && !lists(example.columns, column));
    const hint =
      (absent && didYouMean(absent, example.columns)) || ` One has the columns ${example.columns.join(', ')}`;
    throw new UsageError(`No row of ${table} has the key ${key.join(', ')}.${hint}`);
  }
  const left = [deletes && counted(deletes, 'delete'), others && counted(others, 'row')].filter(Boolean).join(' and ');
  say(
    `Warning: ${left} without the key ${key.join(', ')} could not be applied. One has the _meta.uuid ${example.uuid}.`,
  );
}
