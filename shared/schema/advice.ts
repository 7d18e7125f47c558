// What is wrong with a table's columns, and the cure. Each is a clause without its full stop.
import { newNameOf } from '../flags/renames.ts';
import { MAX_COLUMNS } from '../model/columns.ts';
import { commandLine, counted } from '../model/wording.ts';
import { canBeColumn } from './evolve.ts';
import { folded, type Schema } from './schema.ts';
import { dataTypeOf, isOurs, type Typing } from './typing.ts';

const REBUILD = '"lakemark compact --rebuild"';

/** For whoever knows the table that some advice is about, so that the others are not built again too. */
export function ofTable(advice: string, table: string): string {
  return advice.replace(REBUILD, () => commandLine('compact', '--rebuild', '--table', table));
}

/** The columns that will not take the type that they should have by themselves. */
export function staleColumns({ fields }: Schema, typing: Typing): string[] {
  return fields.flatMap(({ name, type }) => {
    if (newNameOf(typing.flags.renameColumns, name) !== name) return [];
    if (type === 'struct' || type === 'strings' || typing.follows(name, dataTypeOf(type))) return [];
    const who = typing.chosen(name)
      ? 'columnTypes says'
      : typing.given(name)
        ? "the source's type makes it"
        : 'its views have it as';
    return `the column "${name}" is ${type}, but ${who} ${typing.wanted(name)?.type}. Run ${REBUILD}`;
  });
}

/** Of values that do not fit their column. A rebuild mends a type that was inferred, or one that is stale. */
export function misfitsOf(name: string, type: string, count: number, typing: Typing, isStale = false): string {
  const fault = `_rescued has ${counted(count, 'value')} that did not fit the ${type} column "${name}"`;
  if (isStale || !typing.given(name)) return `${fault}. Run ${REBUILD} for a type that holds all`;
  const rebuild = typing.flags.tableFormats.length > 0 ? `, and run ${REBUILD}` : '';
  return `${fault}. Give it a type that holds all, such as ${type === 'date' ? 'timestamp or ' : ''}string, in columnTypes${rebuild}`;
}

/** Of the values in a table's `_rescued` that have this name. */
export function rescuedOf(name: string, count: number, { fields }: Schema, typing: Typing): string {
  const column = fields.find((field) => folded(field.name) === folded(name));
  if (column?.name === name && !isOurs(name) && column.type !== 'struct' && column.type !== 'strings') {
    return misfitsOf(name, column.type, count, typing, !typing.follows(name, dataTypeOf(column.type)));
  }
  const fault = `_rescued has ${counted(count, 'value')} of "${name}"`;
  const otherwise = 'For later rows, rename it at the source or leave it out with excludeColumns';
  if (!canBeColumn(name)) return `${fault}, a name that no column can have. ${otherwise}`;
  if (column)
    return `${fault}, which differs from the column "${column.name}" only by case. For later rows, rename it at the source`;
  if (fields.length >= MAX_COLUMNS) return `${fault}, for which ${MAX_COLUMNS} columns leave no room. ${otherwise}`;
  const enable = typing.flags.tableEvolveSchemaEnabled ? 'Run' : 'Turn on tableEvolveSchemaEnabled, and run';
  return `${fault}, which has no column. ${enable} ${REBUILD}`;
}
