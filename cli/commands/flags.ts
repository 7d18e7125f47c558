import { Command } from 'commander';
import { type FlagsDocument, FlagsError, parseFlags } from '../../shared/flags/parse.ts';
import { FLAG_NAMES, type Flags, type TableFlags } from '../../shared/flags/schema.ts';
import { applySettings, isDocument } from '../../shared/flags/settings.ts';
import type { FlagsSource } from '../../shared/flags/source.ts';
import { deployedPath } from '../../shared/flags/source.ts';
import { flagsOfTable, renamedTo, resolveTable, undecidedRules } from '../../shared/flags/tables.ts';
import { UsageError } from '../../shared/model/errors.ts';
import { didYouMean } from '../../shared/model/wording.ts';
import { oneWaySteps } from '../flags/one-way.ts';
import { command, type FlagsOptions, flagsAt, flagsDocument } from '../options.ts';
import { print, say } from '../terminal.ts';

const get = command(
  'get',
  'Prints the flags in force as JSON, with their defaults.',
  'lakemark flags get --flags ssm:/lakemark/prod',
  'lakemark flags get primaryKey --table public.orders --flags flags.json',
)
  .argument('[name]', 'one flag')
  .option('--table <table>', 'applies the rules for this table')
  .option('--stored', 'prints only what is stored, even if it is invalid')
  .action(async (name: string | undefined, options: FlagsOptions & { table?: string; stored?: boolean }) => {
    if (name !== undefined && !FLAG_NAMES.includes(name)) {
      throw new UsageError(`There is no flag "${name}".${didYouMean(name, FLAG_NAMES) || ' Leave it out to see all'}`);
    }
    if (options.stored && options.table) throw new UsageError('--stored applies no rules. Leave out --table');
    const document = await flagsDocument(options);
    const flags = options.stored ? document : inForce(parseFlags(document), options.table);
    await print(`${JSON.stringify(name === undefined ? flags : (flags[name] ?? null), null, 2)}\n`);
  });

const set = command(
  'set',
  'Changes flags in SSM or in a file, all at once and only if the result is valid.',
  'lakemark flags set persistExtraMetadata=true variantTypeEnabled=true --flags ssm:/lakemark/prod',
  'lakemark flags set tables.public.users.excludeColumns=ssn,salary --flags flags.json',
)
  .argument('<name=value...>', 'JSON or plain text; a list may be a,b; nothing after the = removes the flag')
  .option('--dry-run', 'shows the changes and warnings, and writes nothing')
  .action(async (settings: string[], options: FlagsOptions & { dryRun?: boolean }) => {
    if (options.flags === undefined) throw new UsageError('Name the flags to change: --flags ssm:/path or a JSON file');
    const source = await flagsAt(options.flags);
    const stored = await source.read();
    const wanted = applySettings(stored, [...(options.set ?? []), ...settings]);
    const warnings = await warningsAbout(wanted, stored, source);
    const changes = differences(stored, wanted);
    const writes = changes.length > 0 && !options.dryRun;
    if (writes) await source.write(wanted);

    for (const { name, from, to } of changes) say(`${name}: ${from} -> ${to}`);
    for (const warning of warnings) say(`Warning: ${warning}.`);
    const when = isInSsm(source) ? ' The functions follow within a minute.' : '';
    say(writes ? `Saved to ${source.location}.${when}` : `${source.location} was left as it is.`);
  });

const check = command(
  'check',
  'Validates flags, and says how those in SSM differ from what was deployed.',
  'lakemark flags check --flags ssm:/lakemark/prod',
  'lakemark flags check --flags flags.json --set allowIcebergV3=true',
).action(async (options: FlagsOptions) => {
  if (options.flags === undefined && !options.set) {
    throw new UsageError('Name the flags to check: --flags ssm:/path or a JSON file');
  }
  const source = options.flags === undefined ? undefined : await flagsAt(options.flags);
  const stored = (await source?.read()) ?? {};
  for (const warning of await warningsAbout(applySettings(stored, options.set ?? []), stored, source)) {
    say(`Warning: ${warning}.`);
  }
  say('The flags are valid.');
});

export default new Command('flags')
  .description('Reads, changes and validates flags.')
  .addHelpText('after', '\nExample:\n  lakemark flags set historyMode=true --flags ssm:/lakemark/prod')
  .addCommand(get)
  .addCommand(set)
  .addCommand(check);

function inForce(flags: Flags, table: string | undefined): FlagsDocument {
  if (table === undefined) return { ...flags };
  for (const pattern of undecidedRules(flags, table)) {
    say(
      `Warning: The rule for "${pattern}" is left out: the flags alone cannot tell whether it matches a table that is renamed to ${table}. Give --table the name that events use.`,
    );
  }
  return { ...ruledFlags(flags, table), tables: undefined };
}

/** The name may be the one that events give, or one that they are renamed to. */
function ruledFlags(flags: Flags, table: string): TableFlags {
  return flagsOfTable(flags, resolveTable(flags, table).name, [...renamedTo(flags, table), table]);
}

/** Throws if the wanted flags are invalid. The stored ones may be: that is when they need changing. */
async function warningsAbout(wanted: FlagsDocument, stored: FlagsDocument, source?: FlagsSource): Promise<string[]> {
  const flags = parseFlags(wanted);
  const before = await unlessInvalid(async () => parseFlags(stored));
  return [
    ...(before ? oneWaySteps(before, flags) : []),
    ...(source && isInSsm(source) ? await drift(source, flags) : []),
  ];
}

/** Flags that no deploy wrote have no copy, and so cannot drift. */
async function drift(source: FlagsSource, flags: Flags): Promise<string[]> {
  const deployed = await unlessInvalid(async () =>
    parseFlags(await (await flagsAt(deployedPath(source.location))).read()),
  );
  return (deployed ? differences(deployed, flags) : []).map(
    ({ name, from, to }) =>
      `${name} is ${to} but was deployed as ${from}. Copy it to the CDK app, or a deploy that changes any flag will undo it`,
  );
}

async function unlessInvalid(read: () => Promise<Flags>): Promise<Flags | undefined> {
  try {
    return await read();
  } catch (error) {
    if (error instanceof FlagsError) return undefined;
    throw error;
  }
}

function isInSsm(source: FlagsSource): boolean {
  return source.location.startsWith('ssm:');
}

interface Difference {
  /** As `--set` takes it. */
  readonly name: string;
  /** JSON, or "unset". */
  readonly from: string;
  readonly to: string;
}

/** The values in which two documents of flags differ. */
function differences(before: unknown, after: unknown): Difference[] {
  const [old, current] = [new Map(leaves(before)), new Map(leaves(after))];
  // A rule without flags has no leaf to show that it has gone.
  for (const [name, rule] of Object.entries(rulesIn(before)))
    if (leaves(rule).length === 0 && !Object.hasOwn(rulesIn(after), name)) old.set(`tables.${name}`, '{}');
  return [...new Set([...old.keys(), ...current.keys()])]
    .map((name) => ({ name, from: old.get(name) ?? 'unset', to: current.get(name) ?? 'unset' }))
    .filter(({ from, to }) => from !== to);
}

function rulesIn(flags: unknown): FlagsDocument {
  return isDocument(flags) && isDocument(flags.tables) ? flags.tables : {};
}

function leaves(value: unknown, path: readonly string[] = []): [name: string, json: string][] {
  if (!isDocument(value)) return [[path.join('.'), JSON.stringify(value)]];
  return Object.entries(value).flatMap(([name, inner]) => leaves(inner, [...path, name]));
}
