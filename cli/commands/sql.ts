import { Option } from 'commander';
import { ENV } from '../../shared/model/environment.ts';
import { UsageError } from '../../shared/model/errors.ts';
import { type Definition, defineTable, misfitsIn, statementsOf } from '../../shared/sql/definitions.ts';
import { ENGINES, type Engine } from '../../shared/sql/dialects.ts';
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
    const definition = await defineTable(await openLog(lake, flags, table), { key: options.key, asOf: options.asOf });
    if (!definition.state) say(`No key is known for ${table}, so it has no state views. Name one with --key.`);
    warn([...misfitsIn(definition), ...(await definition.doubts())]);

    if (database === undefined)
      await printLines(`${statementsOf(options.engine, definition).join(';\n\n')};`.split('\n'));
    else for (const name of await register(database, definition)) say(`Registered ${name}`);
  });

function databaseToApplyTo({ engine, lake, database }: SqlOptions): string {
  if (engine !== 'athena') throw new UsageError(`--apply is for --engine athena. For ${engine}, run the printed SQL`);
  if (!parseS3Uri(lake)) throw new UsageError('Athena cannot read a folder. Give --lake as s3://bucket/prefix');
  if (!database) throw new UsageError('--apply needs a Glue database. Name it with --database');
  return database.toLowerCase();
}

async function register(database: string, definition: Definition): Promise<string[]> {
  const { GlueClient } = await import('@aws-sdk/client-glue');
  const { CLIENT_OPTIONS } = await import('../../functions/runtime/clients.ts');
  const { registerInGlue } = await import('../../shared/sql/athena.ts');
  return registerInGlue(new GlueClient(CLIENT_OPTIONS), database, definition);
}
