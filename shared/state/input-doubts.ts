// Doubts about how a table's input was read. Ingest notes them, since the rows do not show them, and they last until
// the table is reloaded or the flags say that the reading was right.
import type { Flags, TableFlags } from '../flags/schema.ts';
import type { InputNote } from '../log/notes.ts';
import type { InputDoubt } from '../model/change.ts';
import { groupBy } from '../model/collections.ts';
import { flagCommand } from '../model/wording.ts';

/** Whether the flags ask for just what was done. */
export function isIntended({ code }: InputDoubt, own: TableFlags, all: Flags): boolean {
  switch (code) {
    case 'null_as_text':
      return all.inputFormat === 'plain' || (own.csvNull ?? 'NULL') !== 'NULL';
    case 'null_in_quotes':
      return own.csvQuotedNull === false;
    case 'encoding_assumed':
      return own.encoding === 'windows-1252';
    case 'unknown_producer':
      return all.inputFormat === 'plain' || own.deleteWhen === 'false';
    case 'folders_merged':
      return all.tableFolders === 1;
  }
}

/** Those that give cause for a warning. */
export function unsettled(notes: readonly InputNote[], own: TableFlags, all: Flags): InputNote[] {
  const open = notes.filter((note) => !isIntended(note, own, all));
  return alike(open).flatMap((some) => (isDoubt(some) ? some : []));
}

/** `reload` is the sentence that says how to have the table read again. */
export function inputDoubts(name: string, notes: readonly InputNote[], reload: string): string[] {
  return alike(notes)
    .filter(isDoubt)
    .flatMap((some) => (some[0] ? SENTENCES[some[0].code](name, detailsOf(some).join(', '), reload) : []));
}

const SENTENCES: Record<InputDoubt['code'], (name: string, details: string, reload: string) => string> = {
  null_as_text: (name, _, reload) =>
    `In ${name}, DMS's NULL was stored as text. If it is text, set csvNull to DMS's CsvNullValue. If not, set it to NULL. ${reload}`,
  null_in_quotes: (name, _, reload) =>
    `In ${name}, csvNull in quotes was stored as text. If it is text, as PostgreSQL means it, run ${flagCommand(name, 'csvQuotedNull=false')}. If not, set that to true. ${reload}`,
  encoding_assumed: (name, _, reload) =>
    `In ${name}, CSV that is not UTF-8 was read as Windows-1252. If that is right, set encoding to windows-1252. If not, set it to the files' own. ${reload}`,
  unknown_producer: (name, producers, reload) =>
    `In ${name}, plain rows look like change events that Lakemark does not read: those of ${producers}. If they are ordinary rows, set deleteWhen to "false" or inputFormat to plain. If not, set deleteWhen to that, or their deletes stay creates. ${reload}`,
  folders_merged: (name, folders, reload) =>
    `${name} is fed by several folders, whose rows replace one another. If they are one table, set tableFolders to 1. If not, raise it, which gives the tables ${folders}. ${reload}`,
};

function alike(notes: readonly InputNote[]): InputNote[][] {
  return [...groupBy(notes, ({ code, sourceName }) => `${code} ${sourceName}`).values()];
}

function isDoubt(some: readonly InputNote[]): boolean {
  return some[0]?.code !== 'folders_merged' || detailsOf(some).length > 1;
}

function detailsOf(notes: readonly InputNote[]): string[] {
  return [...new Set(notes.flatMap(({ detail }) => detail ?? []))].sort();
}
