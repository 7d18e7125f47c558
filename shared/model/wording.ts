import leven from 'leven';

/** ` Did you mean "x"?` when one of the names is close to a mistyped one; otherwise nothing. */
export function didYouMean(typed: string, names: Iterable<string>): string {
  const wanted = typed.toLowerCase();
  let best: string | undefined;
  // The tables of one database share all but the last part of their names.
  let bestDistance = Math.max(2, Math.floor(wanted.replace(/.*\./, '').length / 3)) + 1;
  for (const name of names) {
    const candidate = name.toLowerCase();
    const distance = candidate.endsWith(`.${wanted}`) ? 1 : leven(wanted, candidate);
    if (distance < bestDistance) [best, bestDistance] = [name, distance];
  }
  return best === undefined ? '' : ` Did you mean "${best}"?`;
}

/** `1 row`, `12,000 rows`. */
export function counted(count: number, noun: string): string {
  return `${count.toLocaleString('en-US')} ${noun}${count === 1 ? '' : 's'}`;
}

/** As one word of a shell command. */
export function shellWord(text: string): string {
  return /^[\w.,:/=@%+-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

/** A command for a person to type, in quotes. */
export function commandLine(...words: readonly string[]): string {
  return `"lakemark ${words.map(shellWord).join(' ')}"`;
}

/** The command that sets a flag for one table, and leaves the others alone. */
export function flagCommand(table: string, setting: string): string {
  return commandLine('flags', 'set', `tables.${table}.${setting}`);
}

/** What follows "run", since the command alone only shows what it would do. */
export function withYes(...words: readonly string[]): string {
  return `${commandLine(...words)}, and then again with --yes`;
}

const LISTED_NAMES = 8;

/** `a, b`, or the first few and `and 12 more`. */
export function listed(names: readonly string[]): string {
  const more = names.length - LISTED_NAMES;
  return names.slice(0, LISTED_NAMES).join(', ') + (more > 0 ? ` and ${more} more` : '');
}
