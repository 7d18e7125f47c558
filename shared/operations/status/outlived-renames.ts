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

/**
 * A row keeps an old name only if it has the new one too. That is harmless while a migration writes both, and there the
 * new column is added after the old. One that was renamed stands before any that has got its name since.
 */
function sideBySide({ read: { table, columnRenames }, status, facts }: Sample): Doubt[] {
  return status.columns.flatMap((old) => {
    const name = newNameOf(table.flags.renameColumns, old);
    if (name === old) return [];
    const isAnnounced = columnRenames.flat().some((rename) => includesColumn(rename, old));
    if (!isAnnounced && !facts.layouts.hasInOrder(name, old)) return [];
    const hide =
      treatmentOf(table.flags, name) === 'in the clear' ? '' : ' Name both in the column rule that hides them.';
    const text = `In ${table.name}, some rows have both ${old} and ${name}, so the old name may have passed to another column, which renameColumns would store as ${name}.${hide} Run ${flagCommand(table.name, `renameColumns.${old}=${old}`)}, then ${commandLine('resync', table.name, '--reload')}, and have the table sent again.`;
    return question(['both names', table.name, old, name], text, 'they are one column');
  });
}
