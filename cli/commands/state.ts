import { includesColumn } from '../../shared/flags/conflicts.ts';
import { COLUMN } from '../../shared/model/columns.ts';
import { UsageError } from '../../shared/model/errors.ts';
import { counted, didYouMean } from '../../shared/model/wording.ts';
import { doubtsAbout } from '../../shared/state/doubts.ts';
import type { Fold } from '../../shared/state/fold.ts';
import { gapsIn, requireKept } from '../../shared/state/gaps.ts';
import { isSourceKey } from '../../shared/state/keys.ts';
import { foldLog, openLog } from '../../shared/state/table-log.ts';
import { DoubtTally } from '../../shared/state/tally.ts';
import { Spool } from '../../shared/store/spool.ts';
import { command, type LakeOptions, lakeOption, parseTime } from '../options.ts';
import { withProgress } from '../progress.ts';
import { asOfOption, keyOption, openLake, printLines, warn } from '../reading.ts';
import { withSpill } from '../scratch.ts';

interface StateOptions extends LakeOptions {
  readonly key?: readonly string[];
  readonly includeDeleted?: boolean;
  readonly notBefore?: string;
  readonly notAfter?: string;
  readonly asOf?: number;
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
  .addOption(asOfOption())
  .option('--not-before <time>', 'takes only changes published at or after this time', parseTime)
  .option('--not-after <time>', 'takes only changes published before this time', parseTime)
  .action(async (table: string, options: StateOptions) => {
    const { key, asOf, notBefore, notAfter, includeDeleted } = options;
    const isUsual = [key, asOf, notBefore, notAfter].every((each) => each === undefined);
    if (notBefore && notAfter && notBefore >= notAfter) {
      throw new UsageError('--not-before is not earlier than --not-after, so no change would count. Move one of them');
    }
    const { lake, flags } = await openLake(options, table);
    const whole = await openLog(lake, flags, table);
    const log = { ...whole, ddl: whole.ddl.filter(({ at }) => at <= (asOf ?? Infinity)) };
    requireKept(log, options);
    warn(gapsIn(log), options);
    await withSpill(async (scratch) => {
      // The rows wait for the warnings, which a reader who stops early must not miss.
      const output = new Spool(scratch);
      const doubts = await withProgress(async (show) => {
        let read = 0;
        const onRow = (): void => {
          if (++read % 4096 === 0) show(counted(read, 'change'));
        };
        const { facts, fold, settled } = await foldLog(log, { ...options, scratch, onRow });
        requireKey(fold, table);
        const tally = new DoubtTally(log, facts, fold.rules);
        for await (const { state: row } of settled) {
          tally.add(row);
          if (row.deleted && !includeDeleted) continue;
          const columns = includeDeleted ? row.columns().with(COLUMN.delete, String(row.deleted)) : row.columns();
          if (output.add(columns.text)) await output.flush();
        }
        return doubtsAbout(log, { facts, fold, tally }, isUsual);
      });
      warn(doubts, options);
      for await (const lines of output.read()) await printLines(lines);
    });
  });

function requireKey(fold: Fold | undefined, table: string): asserts fold {
  if (!fold)
    throw new UsageError(
      `No key is known for ${table}. Name its columns with --key, as in --key id, or set primaryKey`,
    );
  const { others, example } = fold.keyless;
  if (!example || fold.hasKeys || others === 0) return;
  const key = fold.rules.key.columns;
  const absent = key.find((column) => !isSourceKey(column) && !includesColumn(example.columns, column));
  const hint = (absent && didYouMean(absent, example.columns)) || ` One has the columns ${example.columns.join(', ')}`;
  throw new UsageError(`No row of ${table} has the key ${key.join(', ')}.${hint}`);
}
