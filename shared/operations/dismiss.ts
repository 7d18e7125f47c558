// Ends warnings that a person has found harmless, by a note that every reader of the lake heeds.
import type { Flags } from '../flags/schema.ts';
import { noteKey, writeNote } from '../log/notes.ts';
import { UsageError } from '../model/errors.ts';
import type { Question } from '../state/questions.ts';
import type { ObjectStore } from '../store/store.ts';
import type { Inspection } from './status/inspection.ts';
import { lakeStatus } from './status/lake.ts';

const ID = /^[0-9a-f]{8}$/;

/** Returns the warnings. It dismisses none unless `status` finds one for each id. */
export async function dismiss(
  lake: ObjectStore,
  flags: Flags,
  ids: readonly string[],
  inspection: Omit<Inspection, 'exact'>,
): Promise<Question[]> {
  const wrong = ids.find((id) => !ID.test(id));
  if (wrong !== undefined) {
    throw new UsageError(
      `"${wrong}" is no warning's id. A warning that can be dismissed ends with its own, and any other needs its cure`,
    );
  }
  const found = new Map<string, Question>();
  for (const exact of [false, true]) {
    const { questions } = await lakeStatus(lake, flags, { ...inspection, exact });
    for (const each of questions) for (const id of each.ids) found.set(id, each);
    if (ids.every((id) => found.has(id))) break;
  }
  const unknown = ids.find((id) => !found.has(id));
  if (unknown !== undefined) {
    throw new UsageError(
      `No warning has the id ${unknown} under these flags. Give those that "lakemark status" had, or run that again for today's warnings`,
    );
  }
  for (const id of ids) await writeNote(lake, '', { kind: 'dismissed', id });
  return [...new Set(ids.flatMap((id) => found.get(id) ?? []))];
}

export async function undoDismissal(lake: ObjectStore, ids: readonly string[]): Promise<void> {
  const keyOf = (id: string): string => noteKey('', { kind: 'dismissed', id });
  for (const id of ids) {
    if (!(await lake.get(keyOf(id))))
      throw new UsageError(`${id} is not dismissed. "lakemark status --json" lists the warnings that are`);
  }
  await lake.delete(ids.map(keyOf));
}
