// The names that a source has given a column, and the flags that make them one. A column may be renamed twice, or back,
// and `renameColumns` takes no chain, so a cure is for all of its names at once.
import { includesColumn } from '../flags/conflicts.ts';
import { newNameOf } from '../flags/renames.ts';
import { isUncovered } from '../flags/treatment.ts';
import type { Rename } from '../log/notes.ts';
import type { LakeTable } from '../log/tables.ts';
import { commandLine, withYes } from '../model/wording.ts';
import type { Layout } from './layouts.ts';
import { type Question, question } from './questions.ts';

export interface RenamedColumn {
  /** The oldest first. One comes twice if the column got it back. */
  readonly names: readonly string[];
  readonly present: string;
  /** Another column has had one of them. `renameColumns` goes by name alone, and would merge the two. */
  readonly isShared: boolean;
}

/** The renames of one step, as of one statement, happen at once. */
export function renamedColumns(steps: readonly (readonly Rename[])[], layouts: readonly Layout[]): RenamedColumn[] {
  const all: string[][] = [];
  for (const step of steps) {
    const owners = step.map(([old]) => all.find((names) => includesColumn(names.slice(-1), old)));
    for (const [at, [old, name]] of step.entries()) {
      const owner = owners[at];
      // Each of several merged tables sends the same statement.
      const isKnown = all.some((names) => names.some((each, place) => each === old && names[place + 1] === name));
      if (owner) owner.push(name);
      else if (!isKnown) all.push([old, name]);
    }
  }
  return all.map((names) => {
    const countIn = (columns: readonly string[]): number =>
      columns.filter((each) => includesColumn(names, each)).length;
    const isShared =
      all.some((other) => other !== names && countIn(other) > 0) || layouts.some((each) => countIn(each.names) > 1);
    return { names, present: names.at(-1) as string, isShared };
  });
}

/** The command after which these names are read as one: the last, unless the flags have chosen another. */
export function followCommand(table: LakeTable, names: readonly string[]): string {
  const stored = names.map((name) => newNameOf(table.flags.renameColumns, name));
  return renameCommand(table, names, stored.find((name) => !includesColumn(names, name)) ?? (stored.at(-1) as string));
}

/** It sets only the table's own rule. There a name that is given to itself cancels an entry of any other rule. */
export function renameCommand({ name: table, flags }: LakeTable, names: readonly string[], wanted: string): string {
  const storedAs = (name: string): string => newNameOf(flags.renameColumns, name);
  const stored = names.map(storedAs);
  const earlier = Object.keys(flags.renameColumns).filter((old) => includesColumn(stored, storedAs(old)));
  const settings = [...earlier, ...stored]
    .filter((old, at, all) => !includesColumn(all.slice(0, at), old) && storedAs(old) !== wanted)
    .map((old) => `tables.${table}.renameColumns.${old}=${wanted}`);
  return commandLine('flags', 'set', ...settings);
}

/** Whether it was hidden under one name and stored under another. If so, sending its rows again would store all values. */
export function leakOf(
  table: LakeTable,
  { names, isShared }: RenamedColumn,
  layouts: readonly Layout[],
): Question | undefined {
  // A name from before the hidden one may also be from before the first row.
  const mayBeStored = (name: string, hidden: string): boolean =>
    names.lastIndexOf(name) > names.indexOf(hidden) || layouts.some((each) => includesColumn(each.names, name));
  const clearFor = (hidden: string): string | undefined =>
    names.find((name) => isUncovered(table.flags, hidden, name) && mayBeStored(name, hidden));
  const hidden = names.find((name) => clearFor(name) !== undefined);
  if (hidden === undefined) return undefined;
  const clear = clearFor(hidden);
  const cure = isShared ? `give ${clear} the same column rule` : `run ${followCommand(table, names)}`;
  return question(
    ['uncovered', table.name, hidden, clear],
    `In ${table.name}, the column ${clear} took the place of the hidden ${hidden}, and is stored in the clear. If it was renamed, ${cure}. Then run ${withYes('redact', table.name)}.`,
    `${clear} need not be hidden, and older rows may lack it`,
  );
}
