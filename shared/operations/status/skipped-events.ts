// What `skip` has dropped cannot be replayed, so a table that had rows before lacks it until a reload.
import type { Flags } from '../../flags/schema.ts';
import { routedTable } from '../../flags/tables.ts';
import { readNotes } from '../../log/notes.ts';
import { commandLine, listed } from '../../model/wording.ts';
import { reloadCure } from '../../state/doubts.ts';
import { type Question, question, questionOfEach } from '../../state/questions.ts';
import { namedScopes } from '../../state/scope.ts';
import type { Sample } from './tables.ts';

/** `reloadedAt` is in epoch milliseconds. */
export async function skippedEvents(
  { read, facts, status }: Sample,
  flags: Flags,
  reloadedAt: number,
): Promise<Question[]> {
  const { name, related, sourceNames } = read.table;
  if (facts.scopes.size === 0 || facts.endsWithReload) return [];
  const noted = (await readNotes(read.store, related, ['skip'])).filter((note) => note.kind === 'skip');
  const isSkipped = (sourceName: string): boolean => routedTable(flags, name, sourceName).flags.skip;
  const ended = noted.filter(({ sourceName }) => !isSkipped(sourceName));
  const questions: Question[] = [];
  // A table under a pattern may never have been wanted. The source names have those that rows name, but plain rows name none.
  const perhaps = namedScopes(facts.scopes).length > 0 ? [] : noted.map(({ sourceName }) => sourceName);
  const halted = [...new Set([...sourceNames, ...perhaps])].filter(isSkipped);
  const isWhole =
    sourceNames.length > 0 ? sourceNames.every(isSkipped) : read.table.flags.skip || ended.length < noted.length;
  if (isWhole || halted.length > 0) {
    const what = isWhole ? `${name} is skipped, so its rows` : `${name} skips ${listed(halted)}, so those rows`;
    const text = `${what} stand still. When skip is taken off, run ${commandLine('resync', name, '--reload')} and have the table sent again.`;
    questions.push(
      question(
        ['skip', name, isWhole ? status.lastPublishedAt : [halted, status.epoch]],
        text,
        'its readers know that',
      ),
    );
  }
  const open = ended.filter(({ at }) => Date.parse(at) > reloadedAt);
  if (open.length > 0) {
    const abouts = open.map((note) => ['skipped', name, note]);
    const text = `${name} has had events skipped, and may lack their changes. ${reloadCure(name)}`;
    questions.push(questionOfEach(abouts, text, 'those had come before, or have come since'));
  }
  return questions;
}
