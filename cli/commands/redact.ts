import { commandLine, counted, listed } from '../../shared/model/wording.ts';
import { type Redacted, redact } from '../../shared/operations/redact.ts';
import { quarantineStatus } from '../../shared/operations/status/quarantine.ts';
import { type HashOptions, hashSecretFor, noHashSecretOption } from '../ingest.ts';
import { command } from '../options.ts';
import { openLake } from '../reading.ts';
import { OUTSIDE_THE_LAKE, openWholeLog, operate, printReceipt, type RewriteOptions, rewriting } from '../rewriting.ts';
import { EXIT } from '../terminal.ts';

export default rewriting(
  command(
    'redact',
    "Applies today's column rules to the rows that are already stored, in the log and in the tables.",
    'lakemark redact public.customers --lake lake --flags flags.json',
    'lakemark redact public.customers --lake s3://lake --flags ssm:/lakemark/prod --yes',
  )
    .argument('<table>', 'as "lakemark status" lists it')
    .addOption(noHashSecretOption()),
).action(async (table: string, options: RewriteOptions & HashOptions) => {
  const opened = await openLake(options, table);
  const log = await openWholeLog(opened, table);
  const secret = await hashSecretFor(opened.flags, options);
  const done = await operate(opened, { ...options, secret }, (operator) => redact(operator, log));

  const quarantined = (await quarantineStatus(opened.lake)).reduce((sum, { events }) => sum + events, 0);
  const { removedColumns, changedColumns, disputedColumns, alreadyHashed, unmatched } = done;
  const inPositions = done.rowsWithValueInPosition;
  await printReceipt(opened.lake.uri, options, done, {
    command: 'redact',
    table,
    headline: `${options.yes ? 'Redacted' : 'Would redact'} ${table}.`,
    details: [
      ...(removedColumns.length > 0 ? [`Columns removed: ${removedColumns.join(', ')}`] : []),
      ...(changedColumns.length > 0 ? [`Columns hashed, or hidden in part: ${changedColumns.join(', ')}`] : []),
    ],
    counts: {
      removedColumns,
      changedColumns,
      alreadyHashed,
      unmatched,
      rowsWithValueInPosition: inPositions,
      quarantined,
    },
    notReached: [
      ...OUTSIDE_THE_LAKE,
      ...(quarantined > 0
        ? [`The originals of ${counted(quarantined, 'quarantined event')}. Replay or discard them`]
        : []),
      ...disputedColumns.map(
        (column) =>
          `"${column}" in rows that do not say which table they came from, since its rule may be for other rows. To hide it in all, give the rule to "${table}"`,
      ),
      ...(inPositions > 0
        ? [`_meta.position in ${counted(inPositions, 'row')}, where orderBy put a hidden value`]
        : []),
    ],
    warnings: [
      ...(options.yes ? [] : assumedWarning(table, done)),
      ...warningsOf(done),
      ...(options.set?.length ? [ONLY_THIS_RUN] : []),
    ],
  });
  if (inPositions > 0 || disputedColumns.length > 0) process.exitCode = EXIT.incomplete;
});

const ONLY_THIS_RUN = '--set holds for this run alone. New rows are hidden only if their writers have the same rules.';

const ERASED_KEYS =
  'Earlier erasures do not know their keys by these hashes. A redelivery is still skipped, but an erased change that is sent anew would land. If that happens, erase it again.';

function assumedWarning(table: string, { assumedColumns }: Redacted): string[] {
  if (assumedColumns.length === 0) return [];
  return [
    `Rows that do not say which table they came from would have ${listed(assumedColumns)} hidden by the rule of one that is renamed or routed to ${table}. If some came as ${table} itself and must stay as they are, first run ${commandLine('flags', 'set', `tables.${table}.name=${table}`)}.`,
  ];
}

function warningsOf({ alreadyHashed, unmatched, outdatesErasures }: Redacted): string[] {
  return [
    ...(outdatesErasures ? [ERASED_KEYS] : []),
    ...alreadyHashed.map(
      (column) =>
        `Every value of "${column}" already has 64 hex digits, and is taken for a hash. If the source's own values have that form, exclude the column.`,
    ),
    ...unmatched.map((column) => `No stored row has "${column}". If that is news, check its spelling.`),
  ];
}
