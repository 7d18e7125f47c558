import { Command, InvalidArgumentError, Option } from 'commander';
import { type FlagsDocument, parseFlags } from '../shared/flags/parse.ts';
import type { Flags } from '../shared/flags/schema.ts';
import { applySettings } from '../shared/flags/settings.ts';
import { type FlagsSource, openFlags } from '../shared/flags/source.ts';
import { ENV } from '../shared/model/environment.ts';
import { parsePublishedAt } from '../shared/model/uuid.ts';
import { shellWord } from '../shared/model/wording.ts';
import { openStore } from '../shared/store/location.ts';
import type { RewritableStore } from '../shared/store/store.ts';

export interface FlagsOptions {
  readonly flags?: string;
  readonly set?: readonly string[];
}

export interface LakeOptions extends FlagsOptions {
  readonly lake: string;
}

/** A command with its examples and the options that every command takes. */
export function command(name: string, description: string, ...examples: string[]): Command {
  return new Command(name)
    .description(description)
    .addOption(new Option('--flags <source>', 'a JSON file of flags, or ssm:/path').env(ENV.flags))
    .option('--set <name=value>', 'sets a flag for this run; may be repeated', repeated)
    .addHelpText(
      'after',
      `\nExample${examples.length > 1 ? 's' : ''}:\n${examples.map((line) => `  ${line}`).join('\n')}`,
    );
}

export function lakeOption(): Option {
  return new Option('--lake <lake>', 'a folder, or s3://bucket/prefix').env(ENV.lake).makeOptionMandatory();
}

export function repeated(value: string, earlier: readonly string[] = []): string[] {
  return [...earlier, value];
}

/** The SDK is loaded only for a location that needs it. */
export function storeAt(location: string): Promise<RewritableStore> {
  return openStore(location, async (bucket, prefix) => (await import('./aws.ts')).storeOnS3(bucket, prefix));
}

export function flagsAt(location: string): Promise<FlagsSource> {
  return openFlags(location, async (path) => (await import('./aws.ts')).flagsInSsm(path));
}

/** What `--flags` holds, with `--set` applied. It is not validated. */
export async function flagsDocument({ flags, set = [] }: FlagsOptions): Promise<FlagsDocument> {
  return applySettings(flags === undefined ? {} : await (await flagsAt(flags)).read(), set);
}

export async function loadFlags(options: FlagsOptions): Promise<Flags> {
  return parseFlags(await flagsDocument(options));
}

/** For an option. The time comes back in the form of `flow_published_at`. */
export function parseTime(text: string): string {
  const parsed = parsePublishedAt(text);
  if (!parsed) throw new InvalidArgumentError('Give a date, or a time with its zone, such as 2026-01-31T08:00:00Z');
  return parsed;
}

/**
 * Adds to each command that a sentence quotes the options that this one was given, so that it can be typed as it stands
 * and meets the same lake under the same flags. What the environment gives needs no repeating.
 */
export function withOptions(text: string, { lake, flags, set = [] }: LakeOptions): string {
  const option = (name: string, value: string | undefined, inherited?: string): string =>
    value === undefined || value === inherited ? '' : ` ${name} ${shellWord(value)}`;
  const ofFlags = option('--flags', flags, process.env[ENV.flags]);
  const ofLake =
    option('--lake', lake, process.env[ENV.lake]) + ofFlags + set.map((each) => option('--set', each)).join('');
  return text.replace(/"lakemark ([a-z]+) [^"]+(?=")/g, (line, name) => line + (name === 'flags' ? ofFlags : ofLake));
}
