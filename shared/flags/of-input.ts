// The flags that say what a file is, and not what to do with its rows. When `--set` gives them to one run, the quarantine
// keeps them, or a replay would send a backfill to another table, past that table's column rules.
import type { RefusalCode } from '../model/outcome.ts';
import type { Flags } from './schema.ts';

const OF_MEANING = ['defaultTable', 'asSnapshot', 'sourceTag', 'sourceDatabase', 'csvNull'] as const;
const OF_READING = ['csvColumns', 'csvHeader', 'encoding'] as const;

export type InputFlags = Partial<Pick<Flags, (typeof OF_MEANING)[number] | (typeof OF_READING)[number]>>;

/** Those that the `name=value` settings name, with the values that they have in the flags. */
export function inputFlagsIn(settings: readonly string[], flags: Flags): InputFlags | undefined {
  const named = [...OF_MEANING, ...OF_READING].filter((name) => settings.some((each) => each.startsWith(`${name}=`)));
  return named.length > 0 ? Object.fromEntries(named.map((name) => [name, flags[name]])) : undefined;
}

/** Without those that may have caused the refusal. */
export function trustedAfter(codes: readonly RefusalCode[], kept: InputFlags = {}): InputFlags {
  const isUnread = codes.some((code) => code === 'invalid_csv' || code === 'invalid_encoding');
  const names = isUnread ? OF_MEANING : [...OF_MEANING, ...OF_READING];
  return Object.fromEntries(names.flatMap((name) => (name in kept ? [[name, kept[name]]] : [])));
}
