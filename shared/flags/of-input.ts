// The flags that say what a file is, and not what to do with its rows. When `--set` gives them to one run, the quarantine
// keeps them, or a replay would send a backfill to another table or misname its columns, past the column rules.
import type { FlagsDocument } from './parse.ts';
import type { Flags, TableRule } from './schema.ts';
import { isDocument, pathOfSetting, setAt } from './settings.ts';

const OF_INPUT: readonly string[] = [
  'defaultTable',
  'tableFolders',
  'name',
  'asSnapshot',
  'sourceTag',
  'sourceDatabase',
  'csvNull',
  'csvQuotedNull',
  'csvColumns',
  'csvHeader',
  'encoding',
] satisfies (keyof Flags | keyof TableRule)[];

type Leaf = [path: string[], value: unknown];

/** Those that the `name=value` settings name, in the shape of the flags and with their values. Null is unset. */
export function inputFlagsIn(settings: readonly string[], flags: Flags): object | undefined {
  const paths = settings.map(pathOfSetting);
  const isSet = ([path]: Leaf): boolean => paths.some((each) => each.every((part, at) => part === path[at]));
  const unset = paths.flatMap((path): Leaf[] => (path.length === (path[0] === 'tables' ? 3 : 1) ? [[path, null]] : []));
  const named = [...unset, ...leavesOf(flags).filter(isSet)].filter(([path]) => OF_INPUT.includes(path.at(-1) ?? ''));
  return named.length > 0 ? named.reduce((all, [path, value]) => setAt(all, path, value ?? null), {}) : undefined;
}

/** A replay's flags with those of an event's run, and then with its `own` settings again. */
export function asInItsRun(flags: Flags, kept: object = {}, own: object = {}): Flags {
  const leaves = [kept, own].flatMap(leavesOf);
  return leaves.reduce(
    (all, [path, value]) => setAt(all as FlagsDocument, path, value ?? undefined),
    flags as object,
  ) as Flags;
}

/** As `--set` takes them. */
export function settingsOf(kept: object): string[] {
  const textOf = (value: unknown): string => (value === null ? '' : value === '' ? '""' : String(value));
  return leavesOf(kept).map(([path, value]) => `${path.join('.')}=${textOf(value)}`);
}

function leavesOf(flags: object): Leaf[] {
  const { tables, ...global } = flags as FlagsDocument;
  const inRules = Object.entries(isDocument(tables) ? tables : {}).flatMap(([pattern, rule]) =>
    Object.entries(rule as object).map(([name, value]): Leaf => [['tables', pattern, name], value]),
  );
  return [...Object.entries(global).map(([name, value]): Leaf => [[name], value]), ...inRules];
}
