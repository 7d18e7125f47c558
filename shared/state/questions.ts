// Some warnings are about what the lake cannot tell, such as whether a snapshot was meant to be partial. A person can,
// and says so by dismissing them.
import { digestOf, readNotes } from '../log/notes.ts';
import { commandLine } from '../model/wording.ts';
import type { ObjectStore } from '../store/store.ts';

export interface Question {
  /** One for each thing that it asks about. It stands until all are dismissed. */
  readonly ids: readonly string[];
  readonly text: string;
  /** The clause that says when nothing is wrong. */
  readonly unless: string;
}

/** Whole sentences, with their cure. Plain text is sure, and cannot be dismissed. */
export type Doubt = string | Question;

export interface Sifted {
  readonly warnings: string[];
  readonly dismissed: Pick<Question, 'ids' | 'text'>[];
  /** Whether dismissed or not. */
  readonly questions: readonly Question[];
}

/**
 * `about` gives the id. It must tell this occurrence from the next, which is then asked about again, and must not
 * change as rows come. Lakes keep the ids that were dismissed, so a release that changes one asks again too.
 */
export function question(about: readonly unknown[], text: string, unless: string): Question {
  return questionOfEach([about], text, unless);
}

/** For one that may come to be about fewer things, and must not be asked again for that. */
export function questionOfEach(abouts: readonly (readonly unknown[])[], text: string, unless: string): Question {
  return { ids: [...new Set(abouts.map((about) => digestOf(JSON.stringify(about)).slice(0, 8)))], text, unless };
}

export async function sift(lake: ObjectStore, doubts: readonly Doubt[], mayDismiss = true): Promise<Sifted> {
  const questions = doubts.filter((doubt) => typeof doubt !== 'string');
  const notes = questions.length > 0 ? await readNotes(lake, [], ['dismissed']) : [];
  const dismissed = new Set(notes.flatMap((note) => (note.kind === 'dismissed' ? note.id : [])));
  const openOf = ({ ids }: Question): string[] => ids.filter((id) => !dismissed.has(id));
  const warnings = doubts.flatMap((doubt) => {
    if (typeof doubt === 'string') return doubt;
    const open = openOf(doubt);
    const end = mayDismiss ? `run ${commandLine('dismiss', ...open)}` : 'nothing is wrong';
    return open.length > 0 ? `${doubt.text} If ${doubt.unless}, ${end}.` : [];
  });
  const settled = questions.filter((each) => openOf(each).length === 0);
  return { warnings, dismissed: settled.map(({ ids, text }) => ({ ids, text })), questions };
}
