import { withRenames } from './renames.ts';
import type { Flags, TableFlags, TableRule } from './schema.ts';

export interface ResolvedTable {
  /** The name in the lake. */
  readonly name: string;
  readonly flags: TableFlags;
}

type Rule = readonly [pattern: string, rule: TableRule];

/** The table that an event names, renamed and with its flags. */
export function resolveTable(flags: Flags, sourceName: string): ResolvedTable {
  const today = presentName(flags, sourceName);
  const name = rulesFor(flags, [today]).findLast(([, rule]) => rule.name !== undefined)?.[1].name ?? today;
  return { name, flags: flagsOfTable(flags, name, [sourceName]) };
}

/** A table that `routeTo` gave for an event. It takes the rules of the event's table, and then its own. */
export function routedTable(flags: Flags, name: string, sourceName: string): ResolvedTable {
  return { name, flags: flagsOfTable(flags, name, [sourceName, resolveTable(flags, sourceName).name]) };
}

/** Those that `renamedFrom` gives. */
function formerNames(flags: Flags, name: string): readonly string[] {
  return rulesFor(flags, [name]).flatMap(([, { renamedFrom = [] }]) => renamedFrom);
}

/** What the source calls a table now, if `renamedFrom` says that this is an earlier name. */
function presentName({ tables }: Flags, name: string): string {
  const isRenamed = (pattern: string): boolean =>
    !!tables[pattern]?.renamedFrom?.some((old) => matchesTable(old, name));
  return Object.keys(tables).find(isRenamed) ?? name;
}

/** The flags of a table in the lake, whose events named these tables. Rules may call it by any of those names. */
export function flagsOfTable(flags: Flags, name: string, sourceNames: readonly string[]): TableFlags {
  const names = [...sourceNames.map((each) => presentName(flags, each)), name];
  return apply(
    flags,
    rulesFor(
      flags,
      names.flatMap((each) => [...formerNames(flags, each), each]),
    ),
  );
}

/** The names and patterns that rules rename to this name. */
export function renamedTo(flags: Flags, name: string): string[] {
  return Object.keys(flags.tables).filter((pattern) => flags.tables[pattern]?.name === name);
}

/**
 * The rules of which the flags alone cannot tell whether they apply to a table in the lake. If `*.orders` is renamed to
 * `orders`, then `shop.*` applies only if some of its events came from the shop.
 */
export function undecidedRules(flags: Flags, name: string): string[] {
  const renamed = renamedTo(flags, name);
  const decided = new Set(rulesFor(flags, [...renamed, name]).map(([pattern]) => pattern));
  return Object.keys(flags.tables).filter(
    (pattern) => !decided.has(pattern) && renamed.some((each) => each.includes('*') && overlaps(each, pattern)),
  );
}

/** Whether a rule misses this table only for want of its first parts, as `public.users` misses `shop.public.users`. */
export function isNearlyRuled(flags: Flags, name: string): boolean {
  // A rule that holds only an epoch is Lakemark's own, and names its table exactly.
  const patterns = Object.entries(flags.tables).flatMap(([pattern, rule]) =>
    Object.keys(rule).join() === 'epoch' ? [] : pattern,
  );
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

/** Whether some name matches both. Between the ends of two patterns, one name can hold whatever either asks for. */
function overlaps(pattern: string, other: string): boolean {
  if (!other.includes('*')) return matchesTable(pattern, other);
  const [a = [], b = []] = [pattern, other].map((each) => each.toLowerCase().split('*'));
  const [headA = '', headB = '', tailA = '', tailB = ''] = [a[0], b[0], a.at(-1), b.at(-1)];
  return (headA.startsWith(headB) || headB.startsWith(headA)) && (tailA.endsWith(tailB) || tailB.endsWith(tailA));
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
      renameColumns: { ...flags.renameColumns, ...overrides.renameColumns },
      computedColumns: { ...flags.computedColumns, ...overrides.computedColumns },
    } as TableFlags;
  }
  return withRenames(flags.currentTables ? { ...flags, sourceTypes: true } : flags);
}
