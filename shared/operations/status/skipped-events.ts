// What `skip` has dropped cannot be replayed, so a table that had rows before lacks it until a reload.
import type { Flags } from '../../flags/schema.ts';
import { routedTable } from '../../flags/tables.ts';
import { readNotes } from '../../log/notes.ts';
import { commandLine } from '../../model/wording.ts';
import { reloadCure } from '../../state/doubts.ts';
import { type Question, question, questionOfEach } from '../../state/questions.ts';
import { mayHaveRowsOf, type Reading } from './reading.ts';

export async function skippedEvents(reading: Reading, flags: Flags): Promise<Question[]> {
  const { read, facts, status } = reading;
  const { name, related } = read.table;
  if (facts.scopes.size === 0 || facts.endsWithReload) return [];
  if (read.table.flags.skip) {
    const text = `${name} is skipped, so its rows stand still. When skip is taken off, run ${commandLine('resync', name, '--reload')} and have the table sent again.`;
    return [question(['skip', name, status.lastPublishedAt], text, 'its readers know that')];
  }
  const ended = (await readNotes(read.store, related, ['skip']))
    .filter((note) => note.kind === 'skip')
    .filter(({ epoch }) => epoch === undefined || mayHaveRowsOf(reading, epoch))
    .filter(({ sourceName }) => !routedTable(flags, name, sourceName).flags.skip);
  if (ended.length === 0) return [];
  const abouts = ended.map((note) => ['skipped', name, note]);
  const text = `${name} lacks the changes that came while it was skipped. ${reloadCure(name)}`;
  return [questionOfEach(abouts, text, 'they have come since, or its readers know that')];
}
