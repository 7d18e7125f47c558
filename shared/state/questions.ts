// Some warnings are about what the lake cannot tell, such as whether a snapshot was meant to be partial. A person can,
// and says so by dismissing them.
import { digestOf, readNotes } from '../log/notes.ts';
import { commandLine } from '../model/wording.ts';
import type { ObjectStore } from '../store/store.ts';

export const QUESTION_ID = /^[0-9a-f]{8}$/;

export interface Question {
  readonly id: string;
  readonly text: string;
  /** The clause that says when nothing is wrong. */
  readonly unless: string;
}

/** Whole sentences, with their cure. Plain text is sure, and cannot be dismissed. */
export type Doubt = string | Question;

export interface Sifted {
  readonly warnings: string[];
  readonly dismissed: Pick<Question, 'id' | 'text'>[];
}

/**
 * `about` gives the id. It must tell this occurrence from the next, which is then asked about again, and must not
 * change as rows come. Lakes keep the ids that were dismissed, so a release that changes one asks again too.
 */
export function question(about: readonly unknown[], text: string, unless: string): Question {
  return { id: digestOf(JSON.stringify(about)).slice(0, 8), text, unless };
}

export async function sift(lake: ObjectStore, doubts: readonly Doubt[]): Promise<Sifted> {
  const questions = doubts.filter((doubt) => typeof doubt !== 'string');
  const notes = questions.length > 0 ? await readNotes(lake, [], ['dismissed']) : [];
  const ids = new Set(notes.flatMap((note) => (note.kind === 'dismissed' ? note.id : [])));
  const warnings = doubts.flatMap((doubt) => {
    if (typeof doubt === 'string') return doubt;
    return ids.has(doubt.id) ? [] : `${doubt.text} If ${doubt.unless}, run ${commandLine('dismiss', doubt.id)}.`;
  });
  return { warnings, dismissed: questions.flatMap(({ id, text }) => (ids.has(id) ? { id, text } : [])) };
}
