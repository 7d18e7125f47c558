// A row stays as the flags of its time made it, and one that a filter kept out leaves no trace. Ingest notes those flags,
// and here they are held to today's. Only a reload is known to have replaced every row, so each difference is a question.
import { includesColumn, isExcluded } from '../../flags/conflicts.ts';
import { withRenames } from '../../flags/renames.ts';
import type { Flags, TableFlags } from '../../flags/schema.ts';
import { resolveTable, routedTable } from '../../flags/tables.ts';
import { treatmentOf } from '../../flags/treatment.ts';
import { fingerprintsOf, type RulesNote, readNotes } from '../../log/notes.ts';
import { groupBy } from '../../model/collections.ts';
import { isMetadataColumn } from '../../model/columns.ts';
import { commandLine } from '../../model/wording.ts';
import { reloadCure } from '../../state/doubts.ts';
import { type Question, question } from '../../state/questions.ts';
import { namedScopes } from '../../state/scope.ts';
import type { Reading } from './reading.ts';
import { cureForColumn, type StaleRows } from './stale-rows.ts';

const SENT_AGAIN = 'they have come again since, or the change means nothing to them';

/** One way in which today's flags would write other rows than some noted ones did. */
interface Difference {
  readonly text: string;
  readonly unless: string;
  /** What each side has, so that a further change is asked about again. */
  readonly sides: readonly unknown[];
}

export interface RulesContext {
  readonly flags: Flags;
  /** The last epoch that the lake knows to start with a reload, which a sample may not show. */
  readonly reloadEpoch: number;
  /** It has given its warnings, which are surer than these. */
  readonly staleRows: StaleRows;
}

export async function earlierRules(
  reading: Reading,
  { flags, reloadEpoch, staleRows }: RulesContext,
): Promise<Question[]> {
  const { read, facts, status } = reading;
  const { name, logs, related, flags: own } = read.table;
  // A table that only feeds routes has no log of its own, and the tables that it feeds speak for it.
  if (read.objects.length === 0 && own.routeTo !== undefined) return [];
  const counts = ({ epoch }: { readonly epoch: number }): boolean =>
    epoch >= reloadEpoch && !facts.showsReloadSince(epoch);
  const rules = (await readNotes(read.store, logs, ['rules'])).filter((note) => note.kind === 'rules');
  const filters = (await readNotes(read.store, related, ['filter'])).filter((note) => note.kind === 'filter');

  const keptOut = filters.filter(counts).flatMap((note): Difference[] => {
    const { where } = fingerprintsOf(resolveTable(flags, note.sourceName).flags);
    if (where === note.where) return [];
    const text = `${name} lacks the rows that an earlier where kept out. ${reloadCure(name)}`;
    const written = rules.filter(({ fingerprints }) => fingerprints.where === note.where);
    return [
      { text, unless: "they have come since, or today's where keeps them out too", sides: [note, written, where] },
    ];
  });
  const isCovered = (rule: string, isNew: boolean): boolean =>
    (rule === 'where' && keptOut.length > 0) || staleRows.covers(rule, isNew, status.sampled);
  // A table without a key is a history, in which each row is rightly as it was written.
  const changed = (facts.rules() ? [...rules, ...beforeRoutes(reading, rules)] : []).filter(counts).flatMap((note) => {
    const today = routedTable(flags, name, note.sourceName).flags;
    return [...ofExpressions(reading, note, today, isCovered), ...ofColumnRules(reading, note, today)];
  });
  return [...groupBy([...keptOut, ...changed], ({ text }) => text)].map(([text, alike]) =>
    question(['rules', name, ...alike.map(({ sides }) => sides)], text, alike[0]?.unless ?? ''),
  );
}

/** Rows that no rule shaped have no note. Nor does their table get one later, once its events are routed elsewhere. */
function beforeRoutes({ read: { table }, facts, status }: Reading, noted: readonly RulesNote[]): RulesNote[] {
  const { routeTo, ...fingerprints } = fingerprintsOf(table.flags);
  if (routeTo === undefined || noted.length > 0 || table.sourceNames.length > 0 || facts.endsWithReload) return [];
  const [sourceName, epoch] = [table.name, status.epoch];
  return [{ kind: 'rules', fingerprints, excludeColumns: [], hashColumns: [], sourceName, epoch, at: '' }];
}

function* ofExpressions(
  { read, facts, status }: Reading,
  note: RulesNote,
  today: TableFlags,
  isCovered: (rule: string, isNew: boolean) => boolean,
): Iterable<Difference> {
  const { name } = read.table;
  const now = fingerprintsOf(today);
  const hasPlainRows = namedScopes(facts.scopes).length < facts.scopes.size;
  for (const rule of Object.keys({ ...note.fingerprints, ...now })) {
    const [was, is] = [note.fingerprints[rule], now[rule]];
    if (was === is || isCovered(rule, was === undefined)) continue;
    const sides = [rule, note, is];
    const written = (what: string): string =>
      `In ${name}, some rows were written ${was ? `under an earlier ${what}` : `before the flags had this ${what}`}, and stay so.`;
    const [, column] = /^computedColumns\.(.*)/s.exec(rule) ?? [];
    if (column === undefined) {
      // Without a filter, no stored row is one too many.
      const matters = rule === 'where' ? is !== undefined : rule === 'routeTo' || hasPlainRows;
      if (matters) yield { text: `${written(rule)} ${reloadCure(name)}`, unless: SENT_AGAIN, sides };
    } else if (isExcluded(today, column)) {
      // Another check finds its stored values.
    } else if (is !== undefined) {
      const text = `${written(`expression for ${column}`)} ${cureForColumn(read.table, facts, column)}`;
      yield { text, unless: SENT_AGAIN, sides };
    } else if (status.sampled || includesColumn(status.columns, column)) {
      const text = `In ${name}, ${column} is no longer computed, and earlier rows keep their results. To remove the column, add it to excludeColumns and run ${commandLine('redact', name)}. If the source has one of that name, have those rows sent again.`;
      yield { text, unless: 'they have come again since, or may keep them', sides };
    }
  }
}

/** Columns that are stored today, and were once left out or hashed. Another check finds those that are hidden today. */
function* ofColumnRules({ read, facts, status }: Reading, note: RulesNote, today: TableFlags): Iterable<Difference> {
  const { excludeColumns, hashColumns, includeColumns } = note;
  const then = withRenames({ ...today, excludeColumns, hashColumns, includeColumns });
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
