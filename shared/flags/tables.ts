import type { Flags, TableFlags, TableRule } from './schema.ts';

export interface ResolvedTable {
  /** The name in the lake. */
  readonly name: string;
  readonly flags: TableFlags;
}

type Rule = readonly [pattern: string, rule: TableRule];

/** The table that an event names, renamed and with its flags. Rules may call it by either name. */
export function resolveTable(flags: Flags, sourceName: string): ResolvedTable {
  const bySource = rulesFor(flags, [sourceName]);
  const name = bySource.findLast(([, rule]) => rule.name !== undefined)?.[1].name ?? sourceName;
  return { name, flags: apply(flags, name === sourceName ? bySource : rulesFor(flags, [sourceName, name])) };
}

/** The flags of a table that is known only by its name in the lake, as it is to compaction and the readers. */
export function flagsOfTable(flags: Flags, name: string): TableFlags {
  const renamed = Object.entries(flags.tables).filter(([, rule]) => rule.name === name);
  return apply(flags, rulesFor(flags, [...renamed.map(([pattern]) => pattern), name]));
}

/** Whether a rule misses this table only for want of its first parts, as `public.users` misses `shop.public.users`. */
export function isNearlyRuled(flags: Flags, name: string): boolean {
  const patterns = Object.keys(flags.tables);
  if (patterns.some((pattern) => pattern.toLowerCase() === name.toLowerCase())) return false;
  return patterns.some((pattern) => !matchesTable(pattern, name) && matchesTable(`*.${pattern}`, name));
}

/** Case is ignored, so that a rule which hides a column cannot miss its table by a capital. */
export function matchesTable(pattern: string, name: string): boolean {
  const text = name.toLowerCase();
  const [head = '', ...middle] = pattern.toLowerCase().split('*');
  const tail = middle.pop();
  if (tail === undefined) return text === head;
  let at = head.length;
  for (const part of middle) {
    at = text.indexOf(part, at);
    if (at < 0) return false;
    at += part.length;
  }
  return text.startsWith(head) && text.endsWith(tail) && at <= text.length - tail.length;
}

/** The rules for any of these names, least exact first: patterns by their length, then names in the order given. */
function rulesFor(flags: Flags, names: readonly string[]): Rule[] {
  const exactness = (pattern: string): number =>
    pattern.includes('*') ? pattern.replaceAll('*', '').length : 2 ** 30 + names.indexOf(pattern);
  return Object.entries(flags.tables)
    .filter(([pattern]) => names.some((name) => matchesTable(pattern, name)))
    .sort(([a], [b]) => exactness(a) - exactness(b));
}

function apply(global: TableFlags, rules: readonly Rule[]): TableFlags {
  let flags = global;
  for (const [, { name: _, excludeColumns = [], hashColumns = [], ...overrides }] of rules) {
    flags = {
      ...flags,
      ...overrides,
      excludeColumns: [...flags.excludeColumns, ...excludeColumns],
      hashColumns: [...flags.hashColumns, ...hashColumns],
    } as TableFlags;
  }
  return flags;
}
