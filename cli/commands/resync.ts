import type { Resync } from '../../shared/log/notes.ts';
import { messageOf, UsageError } from '../../shared/model/errors.ts';
import { counted } from '../../shared/model/wording.ts';
import { raiseEpoch, resyncSince, writeTruncate } from '../../shared/operations/resync.ts';
import { openLog, type TableLog } from '../../shared/state/table-log.ts';
import { command, flagsAt, type LakeOptions, lakeOption, parseTime } from '../options.ts';
import { openLake } from '../reading.ts';
import { say } from '../terminal.ts';

interface ResyncOptions extends LakeOptions {
  readonly reload?: boolean;
  readonly since?: string;
  readonly sourceClock?: boolean;
}

export default command(
  'resync',
  "Makes a table's later rows beat all earlier ones, after a failover, a new producer or a reload: those that are written from now on, or those since a time.",
  'lakemark resync public.orders --lake s3://lake --flags ssm:/lakemark/prod',
  'lakemark resync public.orders --lake lake --flags flags.json --reload',
  'lakemark resync public.orders --lake s3://lake --since 2026-01-31T08:00:00Z',
)
  .argument('<table>', 'as "lakemark status" lists it')
  .addOption(lakeOption())
  .option('--reload', 'starts with a truncate, so that the state holds only the later rows')
  .option(
    '--since <time>',
    'after the fact: what was published from this time on beats all that came before',
    parseTime,
  )
  .option('--source-clock', 'takes --since as a time of the source, for when one file holds rows from both sides')
  .action(async (table: string, { since, sourceClock, reload = false, ...options }: ResyncOptions) => {
    if (sourceClock && since === undefined) throw new UsageError('--source-clock is the clock of --since. Add that');
    const open = async (): Promise<TableLog> => {
      const { lake, flags } = await openLake(options, table);
      return openLog(lake, flags, table);
    };
    if (since !== undefined) {
      return afterTheFact(await open(), { kind: 'resync', since, clock: sourceClock ? 'source' : 'publish' }, reload);
    }
    if (options.flags === undefined) {
      throw new UsageError(
        'The epoch is written to the flags too. Name the ones that writers use with --flags FILE or ssm:/path',
      );
    }
    return fromNowOn(await open(), options.flags, reload);
  });

async function fromNowOn(log: TableLog, flags: string, reload: boolean): Promise<void> {
  const { store, table } = log;
  const source = await flagsAt(flags);
  // The epoch goes first: a truncate without it would hide every row that is still written in the old epoch.
  const epoch = await raiseEpoch(log, source, Date.now(), reload);
  say(`${table.name} is now in epoch ${epoch}, in ${source.location} and in the lake.`);

  if (reload) {
    await writeTruncate(store, { ...table, flags: { ...table.flags, epoch } }, Date.now()).catch((error: unknown) => {
      throw new Error(`The truncate was not written (${messageOf(error)}). Run this command again`);
    });
    say(
      'The epoch starts with a truncate: earlier rows leave the state until they are sent again. The log keeps them.',
    );
  }
  say('Functions take up to 60 seconds to notice. Start the producer after that.');
}

async function afterTheFact(log: TableLog, resync: Resync, reload: boolean): Promise<void> {
  const { before, after, hasRaisedFormat } = await resyncSince(log, resync, reload);
  const outcome = reload ? 'replace' : 'beat';
  say(
    `In ${log.table.name}, ${counted(after, 'row')} and all that follow now ${outcome} the ${counted(before, 'row')} from before.`,
  );
  say('No stored row has changed. Views that "lakemark sql" made earlier do not know of this: make them again.');
  if (hasRaisedFormat)
    say('The lake now has format 2, which release 1 refuses. Deploy this release if its functions still run.');
}
