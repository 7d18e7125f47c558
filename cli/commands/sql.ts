import { Option } from 'commander';
import { ENV } from '../../shared/model/environment.ts';
import { UsageError } from '../../shared/model/errors.ts';
import {
  ATHENA_STATEMENT_BYTES,
  type AthenaView,
  athenaViews,
  GLUE_VIEW_CHARACTERS,
} from '../../shared/sql/athena-views.ts';
import { type Definition, defineTable, misfitsIn, statementsOf } from '../../shared/sql/definitions.ts';
import { ENGINES, type Engine } from '../../shared/sql/dialects.ts';
import { gapsIn } from '../../shared/state/gaps.ts';
import { openLog } from '../../shared/state/table-log.ts';
import { parseS3Uri } from '../../shared/store/location.ts';
import { command, type LakeOptions, lakeOption } from '../options.ts';
import { asOfOption, keyOption, openLake, printLines, warn } from '../reading.ts';
import { say } from '../terminal.ts';

interface SqlOptions extends LakeOptions {
  readonly engine: Engine;
  readonly key?: readonly string[];
  readonly asOf?: number;
  readonly apply?: boolean;
  readonly database?: string;
}

export default command(
  'sql',
  "Prints the SQL that defines a table's log, its state with and without deleted rows, and its history.",
  'lakemark sql public.orders --engine spark --lake s3://lake > orders.sql',
  'lakemark sql public.orders --engine athena --lake s3://lake --apply --database shop',
)
  .argument('<table>', 'as "lakemark status" lists it')
  .addOption(new Option('--engine <engine>', 'whose SQL to write').choices(ENGINES).makeOptionMandatory())
  .addOption(lakeOption())
  .addOption(keyOption())
  .addOption(asOfOption())
  .option('--apply', "registers Athena's definitions in Glue instead of printing them")
  .addOption(new Option('--database <name>', 'the Glue database for --apply').env(ENV.glueDatabase))
  .action(async (table: string, options: SqlOptions) => {
    const database = options.apply ? databaseToApplyTo(options) : undefined;
    const { lake, flags } = await openLake(options, table);
    const log = await openLog(lake, flags, table);
    if (log.objects.length === 0)
      warn([
        `${table} has no rows yet, so its views lack their columns, and DuckDB refuses them. Make them again later.`,
      ]);
    const definition = await defineTable(log, { key: options.key, asOf: options.asOf });
    if (!definition.state) say(`No key is known for ${table}, so it has no state views. Name one with --key.`);
    warn([...gapsIn(log), ...misfitsIn(definition), ...(await definition.doubts())], options);

    const views = options.engine === 'athena' ? athenaViews(database ?? 'default', definition) : [];
    const unfit = views.filter(({ fits }) => !fits);
    if (database === undefined) await printStatements(options.engine, definition, unfit);
    else for (const name of await register(database, definition)) say(`Registered ${name}`);
    if (unfit.length > 0) throw tooWide(definition, unfit);
  });

async function printStatements(engine: Engine, definition: Definition, unfit: readonly AthenaView[]): Promise<void> {
  const statements = statementsOf(
    engine,
    definition,
    unfit.map(({ role }) => role),
  );
  if (engine === 'athena' && statements.some((statement) => Buffer.byteLength(statement) > ATHENA_STATEMENT_BYTES)) {
    warn([
      `Athena runs no statement of over ${ATHENA_STATEMENT_BYTES} bytes, and ${definition.table} has one. Use --apply.`,
    ]);
  }
  await printLines(`${statements.join(';\n\n')};`.split('\n'));
}

function tooWide({ table, schema }: Definition, unfit: readonly AthenaView[]): UsageError {
  return new UsageError(
    `With ${schema.columns.length} columns, ${table} is too wide for Glue's limit of ${GLUE_VIEW_CHARACTERS} characters in a view. Left out, and out of date if made earlier: ${unfit.map(({ name }) => name).join(', ')}. Set tableFormats and query its Iceberg tables instead, or use "lakemark query" or --engine spark`,
  );
}

function databaseToApplyTo({ engine, lake, database }: SqlOptions): string {
  if (engine !== 'athena') throw new UsageError(`--apply is for --engine athena. For ${engine}, run the printed SQL`);
  if (!parseS3Uri(lake)) throw new UsageError('Athena cannot read a folder. Give --lake as s3://bucket/prefix');
  if (!database) throw new UsageError('--apply needs a Glue database. Name it with --database');
  return database.toLowerCase();
}

async function register(database: string, definition: Definition): Promise<string[]> {
  const { glueClient } = await import('../glue.ts');
  const { registerInGlue } = await import('../../shared/sql/athena.ts');
  return registerInGlue(glueClient(), database, definition);
}
