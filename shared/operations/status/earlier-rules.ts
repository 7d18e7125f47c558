// A row stays as the flags of its time made it, and one that a filter kept out leaves no trace. Ingest notes those flags,
// and here they are held to today's. Only a reload is known to have replaced every row, so each difference is a question.
import { includesColumn, isExcluded } from '../../flags/conflicts.ts';
import type { Flags, TableFlags } from '../../flags/schema.ts';
import { resolveTable, routedTable } from '../../flags/tables.ts';
import { treatmentOf, withColumnRules } from '../../flags/treatment.ts';
import { fingerprintsOf, isOfRedact, type RulesNote, readNotes } from '../../log/notes.ts';
import { groupBy } from '../../model/collections.ts';
import { isMetadataColumn } from '../../model/columns.ts';
import { reloadCure } from '../../state/doubts.ts';
import { type Question, question } from '../../state/questions.ts';
import { namedScopes } from '../../state/scope.ts';
import { mayHaveRowsOf, type Reading } from './reading.ts';
import { cureForColumn, removalFrom, type StaleFindings } from './stale-rows.ts';

const SENT_AGAIN = 'they have come again since, or the change means nothing to them';

/** One way in which today's flags would write other rows than some noted ones did. */
interface Difference {
  readonly text: string;
  readonly unless: string;
  /** What each side has, so that a further change is asked about again. */
  readonly sides: readonly unknown[];
}

export interface RulesContext extends Pick<StaleFindings, 'covers'> {
  readonly flags: Flags;
  readonly noted: readonly RulesNote[];
}

export async function earlierRules(reading: Reading, { flags, noted, covers }: RulesContext): Promise<Question[]> {
  const { read, facts } = reading;
  const { name, logs, related, flags: own } = read.table;
  // A table that only feeds routes has no log of its own, and the tables that it feeds speak for it.
  if (read.objects.length === 0 && own.routeTo !== undefined) return [];
  // A reload may have been of only one tag's rows.
  const hasSeveralTags = new Set([...facts.scopes].map(({ tag }) => tag)).size > 1;
  const counts = ({ epoch }: { readonly epoch: number }): boolean => hasSeveralTags || mayHaveRowsOf(reading, epoch);
  const rules = noted.filter(counts);
  const filtersOf = async (tables: readonly string[]) =>
    (await readNotes(read.store, tables, ['filter'])).filter((note) => note.kind === 'filter');
  const under = (where: string): RulesNote[] => rules.filter(({ fingerprints }) => fingerprints?.where === where);
  // The note of a table that routes rows here has that table's epoch, which says nothing of this one's reloads.
  const routing = await filtersOf(related.filter((table) => !logs.includes(table)));
  const filters = [
    ...(await filtersOf(logs)).filter(counts),
    ...routing.filter(({ where }) => under(where).length > 0),
  ];

  const keptOut = filters.flatMap((note): Difference[] => {
    const { where } = fingerprintsOf(resolveTable(flags, note.sourceName).flags);
    if (where === note.where) return [];
    const text = `${name} may lack rows that an earlier where kept out. ${reloadCure(name)}`;
    const unless = "they have come since, or today's where keeps them out too";
    return [{ text, unless, sides: [note, under(note.where), where] }];
  });
  const isCovered = (rule: string, isNew: boolean): boolean =>
    (rule === 'where' && keptOut.length > 0) || covers(rule, isNew);
  // A table without a key is a history, in which each row is rightly as it was written.
  const changed = (facts.rules() ? rules : []).flatMap((note) => {
    const today = routedTable(flags, name, note.sourceName).flags;
    // `redact` has removed these from all rows that were written before it.
    const redactions = rules.filter((each) => isOfRedact(each) && each.at > note.at);
    const isGone = (column: string): boolean =>
      [today, ...redactions.map((each) => withColumnRules(today, each))].some((each) => isExcluded(each, column));
    return [...ofExpressions(reading, note, today, { isCovered, isGone }), ...ofColumnRules(reading, note, today)];
  });
  const left = noted.every(isOfRedact) && !covers('routeTo', true) ? leftBehind(reading) : [];
  return [...groupBy([...keptOut, ...changed, ...left], ({ text }) => text)].map(([text, alike]) =>
    question(['rules', name, ...alike.map(({ sides }) => sides)], text, alike[0]?.unless ?? ''),
  );
}

/** Rows that no rule shaped have no note. Nor does their table get one later, once its events are routed elsewhere. */
function leftBehind({ read: { table }, facts }: Reading): Difference[] {
  const { routeTo } = fingerprintsOf(table.flags);
  if (routeTo === undefined || table.sourceNames.length > 0 || !facts.rules() || facts.endsWithReload) return [];
  const text = `${writtenUnder(table.name, 'routeTo', undefined)} ${reloadCure(table.name)}`;
  return [{ text, unless: SENT_AGAIN, sides: [routeTo] }];
}

function writtenUnder(table: string, rule: string, was: string | undefined): string {
  return `In ${table}, some rows were written ${was ? 'under an earlier' : 'before the flags had this'} ${rule}, and stay so.`;
}

function* ofExpressions(
  { read, facts, status }: Reading,
  note: RulesNote,
  today: TableFlags,
  { isCovered, isGone }: { isCovered: StaleFindings['covers']; isGone: (column: string) => boolean },
): Iterable<Difference> {
  const { name } = read.table;
  if (!note.fingerprints) return;
  const now = fingerprintsOf(today);
  const hasPlainRows = namedScopes(facts.scopes).length < facts.scopes.size;
  for (const rule of Object.keys({ ...note.fingerprints, ...now })) {
    const [was, is] = [note.fingerprints[rule], now[rule]];
    if (was === is || isCovered(rule, was === undefined)) continue;
    const sides = [rule, note, is];
    const [, column] = /^computedColumns\.(.*)/s.exec(rule) ?? [];
    if (column === undefined) {
      // Without a filter, no stored row is one too many.
      const matters = rule === 'where' ? is !== undefined : rule === 'routeTo' || hasPlainRows;
      if (matters) yield { text: `${writtenUnder(name, rule, was)} ${reloadCure(name)}`, unless: SENT_AGAIN, sides };
    } else if (is === undefined ? isGone(column) : isExcluded(today, column)) {
      // Another check finds any values that are still stored.
    } else if (is !== undefined) {
      const text = `${writtenUnder(name, `expression for ${column}`, was)} ${cureForColumn(read.table, facts, column)}`;
      yield { text, unless: SENT_AGAIN, sides };
    } else if (status.sampled || includesColumn(status.columns, column)) {
      const text = `In ${name}, ${column} is no longer computed, and earlier rows keep their results. If the source has a column of that name, have those rows sent again. If it has none, ${removalFrom(name)}.`;
      yield { text, unless: 'they have come again since, or may keep them', sides };
    }
  }
}

/** Columns that are stored today, and were once left out or hashed. Another check finds those that are hidden today. */
function* ofColumnRules({ read, facts, status }: Reading, note: RulesNote, today: TableFlags): Iterable<Difference> {
  const then = withColumnRules(today, note);
  const stored = status.columns.filter((each) => !isMetadataColumn(each) && !Object.hasOwn(today.staticColumns, each));
  const paths = [...then.excludeColumns, ...then.hashColumns].filter(
    (path) => path.includes('.') && includesColumn(stored, path.replace(/\..*/, '')),
  );
  for (const column of new Set([...stored, ...paths])) {
    const [was, is] = [treatmentOf(then, column), treatmentOf(today, column)];
    if (was === is || was === 'in the clear' || is === 'left out') continue;
    const text = `In ${read.table.name}, ${column} was ${was} under earlier flags, and their rows stay so. ${cureForColumn(read.table, facts, column)}`;
    yield { text, unless: 'they have come again since, or may stay so', sides: [column, note, is] };
  }
}
