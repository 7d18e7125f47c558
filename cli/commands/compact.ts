import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { bundleOf } from '../../infra/bundles.ts';
import { compact } from '../../shared/compaction/compact.ts';
import { NO_KEY_WARNING } from '../../shared/compaction/current/keep.ts';
import { forgetLastTick } from '../../shared/compaction/dispatch.ts';
import type { TableReport } from '../../shared/compaction/job.ts';
import { THREAD_FILE, Threads } from '../../shared/compaction/threads.ts';
import { UsageError } from '../../shared/model/errors.ts';
import { counted } from '../../shared/model/wording.ts';
import { ofTable } from '../../shared/schema/advice.ts';
import { updateInventory } from '../inventory.ts';
import { command, type LakeOptions, lakeOption, repeated } from '../options.ts';
import { withProgress } from '../progress.ts';
import { openLake, warn } from '../reading.ts';
import { EXIT, say } from '../terminal.ts';

export default command(
  'compact',
  "Brings a lake's Iceberg and Delta tables up to date with its log.",
  'lakemark compact --lake lake --set tableFormats=iceberg,delta',
  'lakemark compact --lake s3://lake --flags ssm:/lakemark/prod --table public.orders --rebuild',
)
  .addOption(lakeOption())
  .option('--table <table>', 'only this table; may be repeated', repeated)
  .option('--rebuild', 'writes the tables again from the whole log, under the current flags')
  .action(async (options: LakeOptions & { table?: string[]; rebuild?: boolean }) => {
    const { lake: store, flags } = await openLake(options, ...(options.table ?? []));
    if (![flags, ...Object.values(flags.tables)].some(({ tableFormats }) => tableFormats?.length)) {
      throw new UsageError(
        'tableFormats is empty, so there is no table to write. Add --set tableFormats=iceberg (or delta)',
      );
    }

    const { tables, doubts, mayMissFormat } = await withProgress((show) =>
      compact({
        store,
        flags,
        now: Date.now,
        randomUuid: randomUUID,
        threads: new Threads(join(bundleOf('compact'), THREAD_FILE)),
        only: options.table,
        rebuild: options.rebuild,
        onProgress: (report, left) =>
          show(`${nameOf(report)}  ${counted(report.rows, 'row')}, ${counted(left, 'log object')} to go`),
      }),
    );

    await forgetLastTick(store);
    await updateInventory(store, new Set(tables.map(({ table }) => table)));

    warn(doubts, options);
    if (tables.length === 0 && options.table)
      throw new UsageError(`tableFormats is not set for ${options.table.join(' or ')}. Set it in a rule`);
    if (tables.length === 0) say('The log has no table for which tableFormats is set.');
    if (mayMissFormat && tables.every(({ rows }) => rows === 0)) process.exitCode = EXIT.usage;
    for (const report of tables) {
      const name = nameOf(report);
      const isAbsent = report.warnings.includes(NO_KEY_WARNING);
      if (report.rows > 0 || (report.failures.length === 0 && !isAbsent)) say(`${name}: ${summaryOf(report)}`);
      for (const warning of report.warnings) say(`Warning: in ${name}, ${ofTable(warning, report.table)}.`);
      for (const { message } of report.failures) say(`lakemark: ${name}: ${message}`);
      if (report.failures.length > 0) process.exitCode = EXIT.failure;
    }
  });

function nameOf({ table, format, kind }: TableReport): string {
  return `${table} (${format}${kind === 'current' ? ', current' : ''})`;
}

function summaryOf({ kind, rows, repeats, rescued, mergedFiles, removedFiles, changes }: TableReport): string {
  const parts = [
    ...new Set(changes),
    rows > 0 && (kind === 'current' ? `changed ${counted(rows, 'key')}` : `wrote ${counted(rows, 'row')}`),
    rows === 0 && changes.length === 0 && 'up to date',
    repeats > 0 && `left out ${counted(repeats, 'repeat')}`,
    rescued > 0 && `put ${counted(rescued, 'value')} in _rescued`,
    mergedFiles > 0 &&
      (kind === 'current'
        ? `replaced ${counted(mergedFiles, 'file')}`
        : `merged ${counted(mergedFiles, 'small file')}`),
    removedFiles > 0 && `removed ${counted(removedFiles, 'old file')}`,
  ];
  return parts.filter(Boolean).join(', ');
}
