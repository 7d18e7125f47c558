// What the commands that read a lake share.
import { InvalidArgumentError, Option } from 'commander';
import type { Flags } from '../shared/flags/schema.ts';
import { listKnownTables } from '../shared/log/inventory.ts';
import { requireLake } from '../shared/log/version.ts';
import { UsageError } from '../shared/model/errors.ts';
import { didYouMean } from '../shared/model/wording.ts';
import type { RewritableStore } from '../shared/store/store.ts';
import { type LakeOptions, loadFlags, parseTime, storeAt, withOptions } from './options.ts';
import { print, printable, say } from './terminal.ts';

/** Far below the longest string that Node can make. */
const CHARACTERS_PER_WRITE = 1 << 22;

export interface OpenLake {
  readonly lake: RewritableStore;
  readonly flags: Flags;
  readonly tables: readonly string[];
}

/** Refuses a place that is no lake, and a table that is not in it. */
export async function openLake(options: LakeOptions, ...needed: (string | undefined)[]): Promise<OpenLake> {
  const flags = await loadFlags(options);
  const lake = await storeAt(options.lake);
  await requireLake(lake);
  const tables = await listKnownTables(lake);
  const table = needed.find((each) => each !== undefined && !tables.includes(each));
  if (table !== undefined) {
    const hint = didYouMean(table, tables) || ` "lakemark status --lake ${options.lake}" lists its tables`;
    throw new UsageError(`There is no table "${table}" in ${options.lake}.${hint}`);
  }
  return { lake, flags, tables };
}

export function keyOption(): Option {
  return new Option('--key <a,b>', 'the key columns; by default primaryKey, or else those in the log').argParser(
    (text) => {
      const columns = text.split(',').map((column) => column.trim());
      if (columns.includes('')) throw new InvalidArgumentError('Name the key columns, as in --key id');
      return [...new Set(columns)];
    },
  );
}

export function asOfOption(): Option {
  return new Option(
    '--as-of <time>',
    "takes only changes up to this time by the source's clock, or else by their publish time",
  ).argParser((text) => Date.parse(parseTime(text)));
}

export function warn(doubts: readonly string[], options?: LakeOptions): void {
  for (const doubt of doubts) say(`Warning: ${options ? withOptions(doubt, options) : doubt}`);
}

/** Prints lines of JSON or SQL. Both let control characters stand in a string, so a terminal gets those escaped. */
export async function printLines(lines: readonly string[]): Promise<void> {
  let text = '';
  for (const [at, line] of lines.entries()) {
    text += `${process.stdout.isTTY ? printable(line) : line}\n`;
    if (text.length < CHARACTERS_PER_WRITE && at < lines.length - 1) continue;
    await print(text);
    text = '';
  }
}
