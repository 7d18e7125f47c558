// `renameColumns` stays in force whatever the source does later: take the old name back, or give it to another column.
import { includesColumn } from '../../flags/conflicts.ts';
import { newNameOf } from '../../flags/renames.ts';
import { treatmentOf } from '../../flags/treatment.ts';
import { commandLine, flagCommand } from '../../model/wording.ts';
import { type Doubt, question } from '../../state/questions.ts';
import { renameCommand, renamedColumns } from '../../state/renamed-columns.ts';
import type { Sample } from './tables.ts';

export function outlivedRenames(sample: Sample): Doubt[] {
  return [...takenBack(sample), ...sideBySide(sample)];
}

/** A name that differs from the source's may be meant, so this asks only if DDL shows that the column had it before. */
function takenBack({ read: { table, columnRenames }, layouts }: Sample): Doubt[] {
  const storedAs = (name: string): string => newNameOf(table.flags.renameColumns, name);
  return renamedColumns(columnRenames, layouts).flatMap(({ names, present, isShared }) => {
    const stored = storedAs(present);
    const isBack = includesColumn(names.slice(0, -1), present) && includesColumn(names, stored);
    if (isShared || !isBack || stored === present || names.some((name) => storedAs(name) !== stored)) return [];
    const text = `The source gave a column of ${table.name} its name ${present} back, and renameColumns still makes that ${stored}. To follow the source, run ${renameCommand(table, names, present)}.`;
    return question(['renamed back', table.name, names], text, `it is to stay ${stored}`);
  });
}

/** A row keeps an old name only if it has the new one too. */
function sideBySide({ read: { table }, status }: Sample): string[] {
  return status.columns.flatMap((old) => {
    const name = newNameOf(table.flags.renameColumns, old);
    if (name === old) return [];
    const hide =
      treatmentOf(table.flags, name) === 'in the clear' ? '' : ' Name both in the column rule that hides them.';
    return `In ${table.name}, some rows have both ${old} and ${name}, so renameColumns cannot make them one.${hide} Run ${flagCommand(table.name, `renameColumns.${old}=${old}`)}. If they are different columns, then run ${commandLine('resync', table.name, '--reload')} and have the table sent again.`;
  });
}
