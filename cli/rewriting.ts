// What `erase`, `redact` and `expire` share: their options, their world, and their receipt.
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Command, Option } from 'commander';
import { ENV } from '../shared/model/environment.ts';
import { UsageError } from '../shared/model/errors.ts';
import { counted } from '../shared/model/wording.ts';
import type { Operator } from '../shared/operations/rewrite/operator.ts';
import type { Rewritten } from '../shared/operations/rewrite/rewrite.ts';
import { openLog, type TableLog } from '../shared/state/table-log.ts';
import { parseS3Uri } from '../shared/store/location.ts';
import { type LakeOptions, lakeOption } from './options.ts';
import { withProgress } from './progress.ts';
import type { OpenLake } from './reading.ts';
import { lines } from './status-report.ts';
import { print } from './terminal.ts';

/** As long as a function keeps for storing its batch. */
const SETTLING_MS = 15_000;

export interface RewriteOptions extends LakeOptions {
  readonly yes?: boolean;
  readonly json?: boolean;
  readonly database?: string;
}

export function rewriting(command: Command): Command {
  return command
    .addOption(lakeOption())
    .addOption(
      new Option('--database <name>', "the Glue database, whose tables' pointers move too").env(ENV.glueDatabase),
    )
    .option('--yes', 'does it, for good; without this it only shows what it would do')
    .option('--json', 'prints the receipt as JSON');
}

/** Under an earlier name, a command would see only a part of the table. */
export async function openWholeLog({ lake, flags }: OpenLake, name: string): Promise<TableLog> {
  const log = await openLog(lake, flags, name);
  const present = log.table.presentName;
  if (present) throw new UsageError(`${name} is an earlier name of ${present}. Give that name, which covers both`);
  return log;
}

export async function operate<T>(
  { lake, flags }: OpenLake,
  options: RewriteOptions & { readonly secret?: string | undefined },
  work: (operator: Operator) => Promise<T>,
): Promise<T> {
  const isOnS3 = parseS3Uri(options.lake) !== undefined;
  if (isOnS3 && options.flags === undefined)
    throw new UsageError("A lake in S3 is changed only under its deployment's flags. Add --flags ssm:/path");
  const catalog = isOnS3 && options.database ? (await import('./glue.ts')).catalogOf(options.database) : undefined;
  return withProgress((show) =>
    work({
      lake,
      flags,
      hashSecret: options.secret,
      now: Date.now,
      randomUuid: randomUUID,
      catalog,
      dryRun: !options.yes,
      async settle() {
        show('waiting for writes that are under way');
        if (isOnS3) await sleep(SETTLING_MS);
      },
      onProgress: show,
    }),
  );
}

export interface Receipt {
  readonly command: string;
  readonly table: string;
  /** A sentence, and lines below it. */
  readonly headline: string;
  readonly details: readonly string[];
  /** What only this command has to say, for `--json`. */
  readonly counts: object;
  /** Where the data may still be. */
  readonly notReached: readonly string[];
  readonly warnings: readonly string[];
}

/** It holds no value of any row, so that it can be kept. */
export function printReceipt(lake: string, options: RewriteOptions, done: Rewritten, receipt: Receipt): Promise<void> {
  const { command, table, headline, details, counts, notReached } = receipt;
  const { rows, objects, deletedObjects, tables, tableFiles, oldFiles, oldVersions } = done;
  const isPointerStale = parseS3Uri(lake) && !options.database && oldFiles > 0;
  const warnings = [
    ...receipt.warnings,
    ...(isPointerStale ? ['Queries through Glue fail until the next compaction. --database avoids that.'] : []),
  ];
  if (options.json) {
    const head = { command, table, lake, at: new Date().toISOString(), done: options.yes === true };
    const all = { rows, objects, deletedObjects, tables, tableFiles, oldFiles, oldVersions, ...counts };
    return print(`${JSON.stringify({ ...head, ...all, notReached, warnings })}\n`);
  }
  const ofTables = options.yes
    ? [
        tables.length > 0 && `Tables: ${counted(tableFiles, 'file')} written again, in ${tables.join(', ')}`,
        oldFiles > 0 && `Their earlier versions: ${counted(oldFiles, 'file')} deleted`,
        oldVersions > 0 && `Noncurrent versions of objects: ${oldVersions} deleted`,
      ]
    : [tables.length > 0 && `Tables: ${tables.join(', ')}`];
  const deleted = deletedObjects > 0 ? `, and ${deletedObjects} of those left empty and deleted` : '';
  const body = [`Log: ${counted(rows, 'row')} in ${counted(objects, 'object')}${deleted}`, ...ofTables, ...details];
  return print(
    lines(
      headline,
      ...body.flatMap((line) => (line ? `  ${line}` : [])),
      ...(notReached.length > 0 ? ['Not reached:', ...notReached.map((place) => `  ${place}`)] : []),
      ...warnings.map((warning) => `Warning: ${warning}`),
      ...(options.yes ? [] : ['Nothing was changed. Add --yes to do it.']),
    ),
  );
}

/** What lies outside a lake, and so beyond `erase` and `redact`. */
export const OUTSIDE_THE_LAKE = [
  'The stream or topic, until its retention has passed',
  'The source objects and files that the rows were read from',
  'The failure bucket',
  'Backups and replicas of the lake, and results of queries',
];
