import { parseFlags } from '../../shared/flags/parse.ts';
import { applySettings, setAt } from '../../shared/flags/settings.ts';
import { flagsOfTable } from '../../shared/flags/tables.ts';
import { messageOf, UsageError } from '../../shared/model/errors.ts';
import { writeTruncate } from '../../shared/operations/resync.ts';
import { highestEpoch } from '../../shared/state/scan.ts';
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
    const logged = await highestEpoch(lake, table);

    // Read again, since reading the log takes long enough for someone else to have changed a flag.
    const source = await flagsAt(options.flags);
    const stored = await source.read();
    const epoch = 1 + Math.max(logged, ...[flags, parseFlags(stored)].map((each) => flagsOfTable(each, table).epoch));
    const path = ['tables', table, 'epoch'];
    // The flag goes first: a truncate without it would hide every row that is still written in the old epoch.
    await source.write(setAt(stored, path, epoch));
    say(`${table} is now in epoch ${epoch}, in ${source.location}.`);

    if (options.reload) {
      const raised = parseFlags(setAt(applySettings(stored, options.set ?? []), path, epoch));
      await writeTruncate({ lake, flags: raised, now: Date.now }, table).catch((error: unknown) => {
        throw new Error(`The truncate was not written (${messageOf(error)}). Run this command again`);
      });
      say(
        'The epoch starts with a truncate: earlier rows leave the state until they are sent again. The log keeps them.',
      );
    }
    say('Functions take up to 60 seconds to notice. Start the producer after that.');
  });
