import { includesColumn } from '../../shared/flags/conflicts.ts';
import { COLUMN } from '../../shared/model/columns.ts';
import { UsageError } from '../../shared/model/errors.ts';
import { counted, didYouMean } from '../../shared/model/wording.ts';
import { doubtsAbout } from '../../shared/state/doubts.ts';
import type { Fold } from '../../shared/state/fold.ts';
import { isSourceKey } from '../../shared/state/keys.ts';
import { foldLog, openLog } from '../../shared/state/table-log.ts';
import { command, type LakeOptions, lakeOption, parseTime } from '../options.ts';
import { withProgress } from '../progress.ts';
import { keyOption, openLake, printLines, warn } from '../reading.ts';

const LINES_PER_WRITE = 1000;
const ROWS_PER_STEP = 1000;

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
  .option('--not-before <time>', 'takes only changes published at or after this time', parseTime)
  .option('--not-after <time>', 'takes only changes published before this time', parseTime)
  .action(async (table: string, options: StateOptions) => {
    const { notBefore, notAfter, includeDeleted } = options;
    if (notBefore && notAfter && notBefore >= notAfter) {
      throw new UsageError('--not-before is not earlier than --not-after, so no change would count. Move one of them');
    }
    const { lake, flags } = await openLake(options, table);
    const log = await openLog(lake, flags, table);
    const { facts, fold } = await withProgress((show) => {
      let read = 0;
      const onRow = () => {
        if (++read % ROWS_PER_STEP === 0) show(counted(read, 'change'));
      };
      return foldLog(log, { key: options.key, notBefore, notAfter, onRow });
    });
    if (!fold) {
      throw new UsageError(
        `No key is known for ${table}. Name its columns with --key, as in --key id, or set primaryKey`,
      );
    }
    requireKey(fold, table);
    warn(await doubtsAbout(log, { facts, fold }));

    const lines: string[] = [];
    for (const { columns, deleted } of fold.rows()) {
      if (includeDeleted) lines.push(columns().with(COLUMN.delete, String(deleted)).text);
      else if (!deleted) lines.push(columns().text);
      if (lines.length === LINES_PER_WRITE) await printLines(lines.splice(0));
    }
    await printLines(lines);
  });

function requireKey({ keys, keyless: { others, example }, rules }: Fold, table: string): void {
  if (!example || keys > 0 || others === 0) return;
  const key = rules.key.columns;
  const absent = key.find((column) => !isSourceKey(column) && !includesColumn(example.columns, column));
  const hint = (absent && didYouMean(absent, example.columns)) || ` One has the columns ${example.columns.join(', ')}`;
  throw new UsageError(`No row of ${table} has the key ${key.join(', ')}.${hint}`);
}
