import { dismiss, undoDismissal } from '../../shared/operations/dismiss.ts';
import { command, type LakeOptions, lakeOption } from '../options.ts';
import { openLake } from '../reading.ts';
import { withSpill } from '../scratch.ts';
import { say } from '../terminal.ts';

export default command(
  'dismiss',
  'Ends a warning that you have found harmless. It comes back if the same thing happens again.',
  'lakemark dismiss 3fa9c1d2 --lake s3://lake --flags ssm:/lakemark/prod',
  'lakemark dismiss 3fa9c1d2 --lake s3://lake --undo',
)
  .argument('<id...>', 'as the warning gives it')
  .addOption(lakeOption())
  .option('--undo', 'shows the warning again; "lakemark status --json" lists those that are dismissed')
  .action(async (ids: string[], options: LakeOptions & { readonly undo?: boolean }) => {
    const { lake, flags } = await openLake(options);
    if (options.undo) {
      await undoDismissal(lake, ids);
      for (const id of ids) say(`${id} is no longer dismissed.`);
    } else {
      const ofWriters = options.flags !== undefined;
      const dismissed = await withSpill((scratch) => dismiss(lake, flags, ids, { ofWriters, scratch }));
      for (const { text } of dismissed) say(`Dismissed: ${text}`);
    }
  });
