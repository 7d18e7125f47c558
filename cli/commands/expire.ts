import { Option } from 'commander';
import { messageOf, UsageError } from '../../shared/model/errors.ts';
import { formatPublishedAt } from '../../shared/model/uuid.ts';
import { counted } from '../../shared/model/wording.ts';
import { expire } from '../../shared/operations/expire.ts';
import { DAY_MS } from '../../shared/schema/times.ts';
import { openLog, type TableLog } from '../../shared/state/table-log.ts';
import { command, parseTime } from '../options.ts';
import { type OpenLake, openLake } from '../reading.ts';
import { openWholeLog, operate, printReceipt, type RewriteOptions, rewriting } from '../rewriting.ts';
import { withScratch } from '../scratch.ts';
import { EXIT, say } from '../terminal.ts';

interface ExpireOptions extends RewriteOptions {
  readonly before: string;
  readonly dropKeyless?: boolean;
}

export default rewriting(
  command(
    'expire',
    'Removes the history that was published before a time, and keeps each row that current state still needs.',
    'lakemark expire public.orders --before 2026-01-01 --lake lake',
    'lakemark expire --before 90d --lake s3://lake --flags ssm:/lakemark/prod --yes',
  )
    .argument('[table]', 'as "lakemark status" lists it; by default all')
    .addOption(
      new Option('--before <time>', 'a date, a time with its zone, or an age in days such as 90d')
        .argParser(timeOrAge)
        .makeOptionMandatory(),
    )
    .option('--drop-keyless', 'also removes old rows that have no key, such as all of a table of plain events'),
).action(async (table: string | undefined, options: ExpireOptions) => {
  if (Date.parse(options.before) > Date.now())
    throw new UsageError('--before is in the future. To keep no history, give --before 0d');
  const opened = await openLake(options, table);
  if (table !== undefined) return expireTable(opened, await openWholeLog(opened, table), options);
  // On a schedule, one table that needs a look must not keep all others from expiring.
  for (const name of opened.tables) {
    try {
      const log = await openLog(opened.lake, opened.flags, name);
      if (!log.table.presentName) await expireTable(opened, log, options);
    } catch (error) {
      say(`lakemark: ${name}: ${messageOf(error)}`);
      process.exitCode = error instanceof UsageError ? EXIT.usage : EXIT.failure;
    }
  }
});

async function expireTable(opened: OpenLake, log: TableLog, options: ExpireOptions): Promise<void> {
  const table = log.table.name;
  const done = await withScratch((scratch) =>
    operate(opened, options, (operator) => expire(operator, log, { ...options, scratch })),
  );
  const { keptRows, keylessRows } = done;
  const asOf = done.asOf === undefined ? undefined : new Date(done.asOf).toISOString();
  await printReceipt(opened.lake.uri, options, done, {
    command: 'expire',
    table,
    headline: `${options.yes ? 'Expired' : 'Would expire'} the history of ${table} before ${options.before.replace(/\.?0*Z$/, 'Z')}.`,
    details: [
      `Kept, since state needs them: ${counted(keptRows, 'older row')}`,
      asOf ? `The earliest time for --as-of: ${asOf}` : '',
    ],
    counts: { before: options.before, keptRows, keylessRows, earliestAsOf: asOf ?? null },
    notReached: [],
    warnings:
      keylessRows > 0
        ? [`${counted(keylessRows, 'older row')} without a key stayed. Set primaryKey, or add --drop-keyless.`]
        : [],
  });
}

function timeOrAge(text: string): string {
  const days = /^(\d{1,4})d$/.exec(text)?.[1];
  return days === undefined ? parseTime(text) : formatPublishedAt(Date.now() - Number(days) * DAY_MS);
}
