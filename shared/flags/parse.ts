import type * as z from 'zod';
import { scan } from '../json/scan.ts';
import { UsageError } from '../model/errors.ts';
import { didYouMean } from '../model/wording.ts';
import { conflictsIn, conflictsInRenamedTables } from './conflicts.ts';
import { withRenames } from './renames.ts';
import { DEFAULT_FLAGS, FLAG_NAMES, type Flags, flagsSchema, TABLE_RULE_NAMES } from './schema.ts';
import { resolveTable } from './tables.ts';

/** Flags as they are stored, before validation. */
export type FlagsDocument = Record<string, unknown>;

export class FlagsError extends UsageError {
  override readonly name: string = 'FlagsError';
}

/** Validates flags and fills in the defaults. Throws a `FlagsError` that lists every problem with its fix. */
export function parseFlags(document: unknown = {}): Flags {
  const parsed = flagsSchema.safeParse(document);
  if (!parsed.success) throw invalid(parsed.error.issues.flatMap(explain));
  const { $schema: _, ...given } = withoutUndefined(parsed.data);
  const tables = Object.entries(given.tables ?? {}).map(([pattern, rule]) => [pattern, withoutUndefined(rule)]);
  const flags = { ...DEFAULT_FLAGS, ...given, tables: Object.fromEntries(tables) } as Flags;

  const global = [...conflictsIn(withRenames(flags)), ...conflictsInRenamedTables(flags)];
  const inTables = Object.keys(flags.tables).flatMap((pattern) =>
    conflictsIn(resolveTable(flags, pattern).flags)
      .filter((conflict) => !global.includes(conflict))
      .map((conflict) => `for the table "${pattern}", ${conflict}`),
  );
  if (global.length + inTables.length > 0) throw invalid([...global, ...inTables]);
  return flags;
}

/** Reads the JSON text of a file or a parameter. `where` names it in errors. */
export function parseDocument(text: string, where: string): FlagsDocument {
  const scanned = scan(text.replace(/^\ufeff/, ''));
  if (!scanned.ok) throw new FlagsError(`Cannot read the flags in ${where}. ${scanned.message}`);
  if (!scanned.object) throw new FlagsError(`The flags in ${where} must be a JSON object, such as {}`);
  // Keeping the last of two "excludeColumns" would publish the columns of the first.
  if (scanned.repairs.includes('duplicate_key')) {
    throw new FlagsError(`The flags in ${where} give one name twice in an object: join the two`);
  }
  return JSON.parse(scanned.text) as FlagsDocument;
}

function explain(issue: z.core.$ZodIssue): string[] {
  const path = issue.path.join('.');
  if (issue.code === 'invalid_value') return [`${path} must be one of ${issue.values.join(', ')}`];
  if (issue.code === 'invalid_type' && ['object', 'record'].includes(issue.expected)) {
    return [`${path || 'the flags'} must be a JSON object`];
  }
  if (issue.code !== 'unrecognized_keys') return [`${path} ${issue.message}`];
  return issue.keys.map((key) => {
    if (path && FLAG_NAMES.includes(key)) return `${key} is global only: move it out of ${path}`;
    const hint = didYouMean(key, path ? TABLE_RULE_NAMES : FLAG_NAMES) || ' Remove it';
    return `there is no flag "${key}"${path && ` in ${path}`}.${hint}`;
  });
}

function invalid(problems: readonly string[]): FlagsError {
  return new FlagsError(`Invalid flags: ${problems.join('; ')}`);
}

function withoutUndefined<T extends object>(object: T): T {
  return Object.fromEntries(Object.entries(object).filter(([, value]) => value !== undefined)) as T;
}
