import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import type { Flags } from '../../shared/flags/schema.ts';
import { ColumnRules } from '../../shared/ingest/changes/column-rules.ts';
import { lakeOutputs } from '../../shared/ingest/pipeline/lake-output.ts';
import { JsonObject } from '../../shared/json/object.ts';
import { arrayOf, quote } from '../../shared/json/text.ts';
import { listTables } from '../../shared/log/read.ts';
import { WriterTerms } from '../../shared/log/writers.ts';
import { UsageError } from '../../shared/model/errors.ts';
import { commandLine, counted, shellWord } from '../../shared/model/wording.ts';
import { jobsFor } from '../../shared/operations/rewrite/tables.ts';
import { requireSecret, secretsOf } from '../../shared/operations/secrets.ts';
import { verifyExport } from '../../shared/operations/verify/export.ts';
import type { Difference, OnDifference } from '../../shared/operations/verify/join.ts';
import { verifyTable } from '../../shared/operations/verify/tables.ts';
import { gapsIn } from '../../shared/state/gaps.ts';
import { openLog, type TableLog } from '../../shared/state/table-log.ts';
import { FolderStore } from '../../shared/store/folder.ts';
import { OverlayStore } from '../../shared/store/overlay.ts';
import { ingestInputs, noHashSecretOption, openLakePipeline, type WriteOptions } from '../ingest.ts';
import { findInputs } from '../inputs.ts';
import { command, lakeOption, repeated } from '../options.ts';
import { withProgress } from '../progress.ts';
import { asOfOption, keyOption, openLake, printLines, warn } from '../reading.ts';
import { withScratch } from '../scratch.ts';
import { EXIT, say } from '../terminal.ts';
import { noTransformOption, transformOption } from '../transform.ts';

/** The names of files that can tell null from an empty string. */
const HAS_NULLS = /\.(?:jsonl?|ndjson|avro|parquet)(?:\.gz)?$/i;

interface VerifyOptions extends WriteOptions {
  readonly against?: readonly string[];
  readonly key?: readonly string[];
  readonly asOf?: number;
  readonly json?: boolean;
}

export default command(
  'verify',
  "Compares a table's Iceberg and Delta tables with its log, or its state with an export of the source. Lists the keys that differ.",
  'lakemark verify public.orders --lake s3://lake --flags ssm:/lakemark/prod',
  'lakemark verify public.orders --lake lake --against orders.csv',
)
  .argument('<table>', 'as "lakemark status" lists it')
  .addOption(lakeOption())
  .option('--against <input>', 'an export, in any form that "run" reads; may be repeated', repeated)
  .addOption(keyOption())
  .addOption(asOfOption())
  .addOption(noHashSecretOption())
  .addOption(transformOption())
  .addOption(noTransformOption())
  .option('--json', 'prints each difference as a line of JSON')
  .action(async (table: string, options: VerifyOptions) => {
    if (!options.against && (options.key || options.asOf !== undefined))
      throw new UsageError('--key and --as-of are for a comparison with an export. Add --against FILE');
    const { lake, flags } = await openLake(options, table);
    const log = await openLog(lake, flags, table);
    warn(gapsIn(log), options);
    await withScratch((scratch) =>
      options.against ? againstExport(log, options.against, options, scratch) : againstLog(log, options, scratch),
    );
  });

async function againstLog(log: TableLog, options: VerifyOptions, scratch: FolderStore): Promise<void> {
  const store = new OverlayStore(log.store, scratch);
  const jobs = await jobsFor({ store, now: Date.now, randomUuid: randomUUID }, [log.table]);
  if (jobs.length === 0)
    throw new UsageError(
      `${log.table.name} has no tableFormats. To compare its state with an export, add --against FILE`,
    );
  // A filter may have kept out all rows, and a table is made only for the first.
  const hasNeverHadRows = log.objects.length === 0 && log.losses === undefined;
  for (const job of jobs) {
    const name = `${job.report.format} ${job.report.kind}`;
    const { onDifference, conclude } = listing(name, options);
    const rows = (await verifyTable(job, log, scratch, onDifference)) ?? (hasNeverHadRows ? 0 : undefined);
    if (rows !== undefined)
      conclude(rows, 'the log', ` ${commandLine('compact', '--rebuild', '--table', log.table.name)} writes it again.`);
    else
      say(
        `${name}: not compared, since it does not exist or is not as the flags have it. Run "lakemark compact", with --rebuild if it asks for that.`,
      );
    if (rows === undefined) process.exitCode = EXIT.differences;
  }
}

async function againstExport(log: TableLog, names: readonly string[], options: VerifyOptions, scratch: FolderStore) {
  const { name, sourceNames } = log.table;
  const store = new FolderStore(join(scratch.uri, 'export'));
  const given = await openLakePipeline(options, log.store);
  if (log.table.flags.hashColumns.length > 0)
    requireSecret(log.table, secretsOf(await new WriterTerms(log.store).refresh(), log.table), given.hashSecret);
  const defaultTable = sourceNames.find((each) => !each.includes('*')) ?? name;
  // An export is seldom in the producer's format, and plain rows must not be taken for a producer's.
  const inputFormat = given.flags.inputFormat === 'plain' ? 'plain' : 'auto';
  const flags: Flags = { ...given.flags, defaultTable, inputFormat };
  const inputs = await findInputs(names, log.store);
  await withProgress((show) => ingestInputs({ ...given, flags, output: lakeOutputs(store) }, inputs, show));
  for (const [code, events] of given.report.quarantined)
    throw new UsageError(`${counted(events, 'event')} of the export cannot be read: ${given.report.reasons.get(code)}`);
  const tables = await listTables(store);
  if (tables.length > 0 && !tables.includes(name))
    throw new UsageError(`The export has rows of ${tables.join(', ')}, and none of ${name}`);

  const { onDifference, conclude } = listing('state', options);
  const exported = await openLog(store, flags, name);
  const mayBeCsv = !inputs.every((input) => HAS_NULLS.test(input.name));
  const isCsv = inputs.every((input) => /\.[ct]sv(?:\.gz)?$/i.test(input.name));
  const rules = ColumnRules.of(log.table.flags, given.hashSecret);
  const format = { mayBeCsv, isCsv, emptyIn: (column: string) => rules?.value(column, '""') };
  const compared = await verifyExport(log, exported, { ...options, scratch, ...format }, onDifference);
  const { rows, erased, repeated: repeats, loadedLater, nullCell, uncompared } = compared;
  if (repeats > 0) {
    say(
      `Warning: the export has ${counted(repeats, 'row')} with the key of another, and only the last of each key was compared. If the source has them all, the key is not unique, and the state lacks them.`,
    );
  }
  if (loadedLater !== undefined) {
    say(
      `Warning: --as-of leaves out a backfill or a reload of ${new Date(loadedLater).toISOString()}, since its rows have only their file's time. Differences may come of that alone, so compare with a later export.`,
    );
  }
  const setting = nullCell === log.table.flags.csvNull ? 'csvQuotedNull=true' : `csvNull=${nullCell}`;
  if (nullCell !== undefined && mayBeCsv)
    say(
      `Warning: the export has ${nullCell} where the state has null. If it means that, add --set ${shellWord(setting)}.`,
    );
  if (uncompared.length > 0) say(`Not compared, since the export lacks them: ${uncompared.join(', ')}.`);
  if (erased > 0) say(`The export still has ${counted(erased, 'row')} that "lakemark erase" has removed.`);
  conclude(rows, 'the export', '');
}

function listing(subject: string, { json }: VerifyOptions) {
  const counts: Record<Difference['kind'], number> = { missing: 0, extra: 0, differing: 0 };
  const onDifference: OnDifference = ({ kind, key, columns }) => {
    counts[kind]++;
    const members = { in: quote(subject), kind: quote(kind), key, columns: columns && arrayOf(columns.map(quote)) };
    const text = `${subject}: ${kind} ${key}${columns ? ` in ${columns.map(quote).join(', ')}` : ''}`;
    return printLines([json ? JsonObject.from(Object.entries(members)).text : text]);
  };
  function conclude(rows: number, reference: string, cure: string): void {
    const found = Object.entries(counts).flatMap(([kind, count]) => (count ? `${count} ${kind}` : []));
    const outcome = found.length > 0 ? `${found.join(', ')} against ${reference}.${cure}` : `equal to ${reference}.`;
    say(`${subject}: ${counted(rows, 'row')}, ${outcome}`);
    if (found.length > 0) process.exitCode = EXIT.differences;
  }
  return { onDifference, conclude };
}
