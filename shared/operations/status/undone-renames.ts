// `renameColumns` stays in force whatever the source does later. A name that differs from the source's may be meant, so
// this asks only when DDL has given a column back a name that it had before.
import { newNameOf } from '../../flags/renames.ts';
import { oldestFirst, readNotes, renamedColumn } from '../../log/notes.ts';
import { commandLine } from '../../model/wording.ts';
import { folded } from '../../schema/schema.ts';
import { type Question, question } from '../../state/questions.ts';
import type { TableLog } from '../../state/table-log.ts';

export async function undoneRenames({ store, table }: TableLog): Promise<Question[]> {
  const { renameColumns } = table.flags;
  if (Object.keys(renameColumns).length === 0) return [];
  const notes = (await readNotes(store, table.related, ['ddl'])).filter((note) => note.kind === 'ddl');
  const renames = notes.sort(oldestFirst).flatMap((note) => {
    const [old, name] = renamedColumn(note) ?? [];
    return old === undefined || name === undefined ? [] : { note, old, name };
  });

  return renames.flatMap(({ note, old, name }, at) => {
    const stored = newNameOf(renameColumns, name);
    const isFollowed = folded(newNameOf(renameColumns, old)) === folded(stored);
    const leavesName = (other: { readonly old: string }): boolean => folded(other.old) === folded(name);
    const isBack = renames.slice(0, at).some(leavesName) && !renames.slice(at + 1).some(leavesName);
    if (stored === name || !isFollowed || !isBack) return [];

    const earlier = Object.keys(renameColumns).filter((each) => renameColumns[each] === stored);
    const settings = [...earlier, stored].map(
      (each) => `tables.${table.name}.renameColumns.${each}=${folded(each) === folded(name) ? '' : name}`,
    );
    const text = `At ${new Date(note.at).toISOString()} the source gave a column of ${table.name} its name ${name} back, and renameColumns still makes that ${stored}. To follow the source, run ${commandLine('flags', 'set', ...settings)}.`;
    return question(['renamed back', table.name, note], text, `it is to stay ${stored}`);
  });
}
