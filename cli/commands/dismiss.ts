import { noteKey, writeNote } from '../../shared/log/notes.ts';
import { UsageError } from '../../shared/model/errors.ts';
import { QUESTION_ID } from '../../shared/state/questions.ts';
import { command, type LakeOptions, lakeOption } from '../options.ts';
import { openLake } from '../reading.ts';
import { say } from '../terminal.ts';

export default command(
  'dismiss',
  'Ends a warning that you have found harmless. It comes back if the same thing happens again.',
  'lakemark dismiss 3fa9c1d2 --lake s3://lake',
  'lakemark dismiss 3fa9c1d2 --lake s3://lake --undo',
)
  .argument('<id...>', 'as the warning gives it')
  .addOption(lakeOption())
  .option('--undo', 'shows the warning again; "lakemark status --json" lists those that are dismissed')
  .action(async (ids: string[], options: LakeOptions & { readonly undo?: boolean }) => {
    const wrong = ids.find((id) => !QUESTION_ID.test(id));
    if (wrong !== undefined) {
      throw new UsageError(
        `"${wrong}" is no warning's id. A warning that can be dismissed ends with its own, and any other needs its cure`,
      );
    }
    const { lake } = await openLake(options);
    for (const id of ids) {
      const note = { kind: 'dismissed', id } as const;
      if (!options.undo) await writeNote(lake, '', note);
      else if (await lake.get(noteKey('', note))) await lake.delete([noteKey('', note)]);
      else throw new UsageError(`${id} is not dismissed. "lakemark status --json" lists the warnings that are`);
      say(
        options.undo
          ? `${id} is no longer dismissed.`
          : `The lake's readers no longer show a warning with the id ${id}.`,
      );
    }
  });
