import { resolveLakeTable } from '../../shared/log/tables.ts';
import { messageOf, UsageError } from '../../shared/model/errors.ts';
import { raiseEpoch, writeTruncate } from '../../shared/operations/resync.ts';
import { command, flagsAt, type LakeOptions, lakeOption } from '../options.ts';
import { openLake } from '../reading.ts';
import { say } from '../terminal.ts';

export default command(
  'resync',
  "Raises a table's epoch, so that what is written from now on sorts after all that is there. For a failover, a new producer or a reload.",
  'lakemark resync public.orders --lake s3://lake --flags ssm:/lakemark/prod',
  'lakemark resync public.orders --lake lake --flags flags.json --reload',
)
  .argument('<table>', 'as "lakemark status" lists it')
  .addOption(lakeOption())
  .option('--reload', 'starts the epoch with a truncate, so that the state holds only what is sent again')
  .action(async (table: string, options: LakeOptions & { reload?: boolean }) => {
    if (options.flags === undefined) {
      throw new UsageError(
        'The epoch is kept in the flags. Name the ones that writers use with --flags FILE or ssm:/path',
      );
    }
    const { lake, flags } = await openLake(options, table);
    const resolved = await resolveLakeTable(lake, flags, table);
    const source = await flagsAt(options.flags);
    // The flag goes first: a truncate without it would hide every row that is still written in the old epoch.
    const epoch = await raiseEpoch(lake, resolved, source);
    say(`${table} is now in epoch ${epoch}, in ${source.location}.`);

    if (options.reload) {
      await writeTruncate({ lake, now: Date.now }, { name: table, flags: { ...resolved.flags, epoch } }).catch(
        (error: unknown) => {
          throw new Error(`The truncate was not written (${messageOf(error)}). Run this command again`);
        },
      );
      say(
        'The epoch starts with a truncate: earlier rows leave the state until they are sent again. The log keeps them.',
      );
    }
    say('Functions take up to 60 seconds to notice. Start the producer after that.');
  });
