// Why a table's current state may differ from its source, each as a sentence that names the cure. `state`, `status` and
// the views all warn from here.

import { includesColumn } from '../flags/conflicts.ts';
import { type DdlNote, isTableRename, renamedColumn } from '../log/notes.ts';
import type { DdlEffect } from '../model/change.ts';
import { ID_TYPE_KEY } from '../model/columns.ts';
import { POSITION_CLASS } from '../model/position.ts';
import { commandLine, counted, flagCommand, listed } from '../model/wording.ts';
import { cureFor } from './cure.ts';
import { deleteWhenFor } from './delete-marks.ts';
import type { LogFacts } from './facts.ts';
import type { Fold } from './fold.ts';
import { inputDoubts } from './input-doubts.ts';
import type { TableKey } from './keys.ts';
import { type Doubt, question, sift } from './questions.ts';
import { followCommand, leakOf, renamedColumns } from './renamed-columns.ts';
import { SEVERAL_TABLES, soleTable } from './scope.ts';
import { classOfRank, positionOf } from './stamp.ts';
import type { TableLog } from './table-log.ts';
import { concerns, DoubtTally } from './tally.ts';

export const SEND_AGAIN = 'Have those rows sent again, as by an incremental snapshot.';

export function reloadCure(table: string): string {
  return `Run ${commandLine('resync', table, '--reload')}, and then have the table sent again.`;
}

const DDL: Readonly<Record<DdlEffect, (note: DdlNote) => string>> = {
  columns: (note) =>
    `had ${note.other === undefined ? 'a column dropped, renamed or added with a value' : `the column ${renamedColumn(note)?.join(' renamed to ')}`}, and rows from before that keep their old columns`,
  rounded: () => 'had a column given another type, and no change says whether that rounded its values',
  partitions: () => 'had partitions dropped, truncated or exchanged, and no change says which rows went or came',
  emptied: () => 'was dropped or emptied for a reload, and rows from before that may be gone',
  renamed_to: ({ other }) => `was renamed${other ? ` to ${other}` : ''}, and its rows stay under the old name`,
  renamed_from: ({ other }) => `took over the rows of ${other} by a rename, and no change is sent for them`,
  database_dropped: ({ other }) => `was dropped with the database ${other}, and its rows stay`,
};

export interface Findings {
  readonly facts: LogFacts;
  /** Undefined if no key is known, or the facts show that there is nothing to find. */
  readonly fold: Fold | undefined;
  /** Of the fold's rows, from a caller that has taken them out of it. */
  readonly tally?: DoubtTally;
  /** The log holds only some of the table's objects. */
  readonly isSample?: boolean;
}

/** One table's findings, with the words that its sentences share. */
interface Case extends Required<Findings> {
  readonly log: TableLog;
  readonly name: string;
  /** Every row has been counted. */
  readonly isWhole: boolean;
  /** `3 rows`, or `at least 3 rows`. */
  readonly rows: (count: number, noun?: string) => string;
  /** The sentence that says how to have the table read again. */
  readonly reload: string;
}

/** Without those that are dismissed. `dismiss` finds only the doubts of a reading that `isUsual`: of all times, by the flags' key. */
export async function doubtsAbout(log: TableLog, findings: Findings, isUsual: boolean): Promise<string[]> {
  return (await sift(log.store, await allDoubts(log, findings), isUsual)).warnings;
}

export async function allDoubts(log: TableLog, findings: Findings): Promise<Doubt[]> {
  const { facts, fold, isSample = false } = findings;
  const { name, presentName } = log.table;
  if (presentName) return [`${name} is an earlier name of ${presentName}, and lacks the later changes. Read that one.`];
  const tally = findings.tally ?? new DoubtTally(log, facts, fold?.rules);
  for (const row of fold?.rows({ sorted: false }) ?? []) tally.add(row);
  const isWhole = !isSample && fold?.isWhole !== false;
  const rows = (count: number, noun = 'row'): string => `${isWhole ? '' : 'at least '}${counted(count, noun)}`;
  const found: Case = { log, name, facts, fold, tally, isSample, isWhole, rows, reload: reloadCure(name) };
  const others = [ofOrder, ofMissingKeys, ofKeys, ofValues, ofFiles, ofFlags, ofDdl].flatMap((of) => [...of(found)]);
  return [...new Set([...(await ofLosses(found)), ...others])];
}

async function ofLosses({ log, name, facts, tally, isSample, rows }: Case): Promise<string[]> {
  const loss = tally.firstLoss ?? facts.reset;
  if (!loss) return [];
  if (isSample) {
    return [
      `In ${name}, changes sort before clearly older ones, as after a failover or a second snapshot. "lakemark status --exact" gives the command that cures it.`,
    ];
  }
  const { since, clock } = await cureFor(log, loss);
  const isSnapshot = classOfRank(loss.loser.rank) === POSITION_CLASS.snapshot;
  // A reload would also empty the other tables that are merged into this one.
  const mayReload = isSnapshot && soleTable(facts.scopes) !== SEVERAL_TABLES;
  const found = tally.firstLoss
    ? `the last change to ${rows(tally.losses)} lost to a clearly older one`
    : 'changes sort before clearly older ones';
  return [
    `In ${name}, ${found}, as after ${isSnapshot ? 'a second snapshot' : 'a failover'}. Run "lakemark resync ${name} --since ${since}${clock === 'source' ? ' --source-clock' : ''}".${mayReload ? ' If the snapshot was of the whole table, add --reload to remove the rows that it did not have.' : ''}`,
  ];
}

function* ofOrder({ log, name, facts, tally, rows, reload }: Case): Iterable<string> {
  if (tally.unsure > 0) {
    yield `In ${name}, the last change to ${rows(tally.unsure)} lost by its row number alone, which starts again with each statement of a compressed MySQL transaction. Set provide.transaction.metadata in Debezium. ${reload}`;
  }
  const assumed = soleTable(facts.scopes);
  const isGuessed = assumed === SEVERAL_TABLES || (assumed === undefined && log.table.sourceNames.length > 0);
  if (isGuessed && facts.truncatesNameless) {
    yield `In ${name}, one of the merged tables was truncated or dropped, and earlier rows that name no table may have been its own or not. They ${assumed === undefined ? 'are gone' : 'stay'}. ${reload}`;
  }
}

/** When the source has renamed a key column, the key is right under either name. */
function* ofMissingKeys({ log, name, facts, fold, isSample }: Case): Iterable<Doubt> {
  const key = (fold?.rules ?? facts.rules())?.key;
  const isOfKey = (rename: readonly string[] | undefined): boolean =>
    !!rename?.some((column) => includesColumn(key?.columns ?? [], column));
  // The warning about that DDL has the cure.
  if (!key || log.ddl.some((note) => isOfKey(renamedColumn(note)))) return;

  const { deletes = 0, others = 0, example } = fold?.keyless ?? {};
  const left = [deletes && counted(deletes, 'delete'), others && counted(others, 'row')].filter(Boolean).join(' and ');
  const reload = `run "lakemark resync ${name} --reload" and have the table sent again`;
  const [old, column] = facts.layouts.renames(log.ddl, log.table.sourceNames).flat().find(isOfKey) ?? [];
  const { where, routeTo } = log.table.flags;
  const isByFilter = example?.from === 'filter' || (example?.isKeyAlone && (where ?? routeTo) !== undefined);
  // The rows from before a rename are just those that a sample of the newest lacks.
  if (old !== undefined && column !== undefined && (example || (isSample && !key.formerNames.has(column)))) {
    yield `In ${name}, the key column ${column} took the place of ${old}, so ${left || 'older rows'} could not be applied. If it was only renamed, run ${followCommand(log.table, [old, column])}. If not, set primaryKey to today's key, ${reload}.`;
  } else if (example && isByFilter && others === 0) {
    const text = `In ${name}, ${left} could not be applied, since a filter or a route wrote them under the earlier key ${listed(example.columns)}. If that was the right key, set primaryKey back. If not, ${reload}.`;
    yield question(
      ['earlier key', name, key.columns, example.columns],
      text,
      'an export shows that the table has no extra row',
    );
  } else if (example?.from === 'file' && fold?.hasKeys) {
    yield `In ${name}, ${left} without the key ${namesOf(key)} could not be applied. One is from a file with the columns ${listed(example.columns)}. If that calls the key otherwise, run ${flagCommand(name, `renameColumns.COLUMN=${key.columns[0]}`)}. If it was not this table's, ${reload}.`;
  } else if (example) {
    yield `In ${name}, ${left} without the key ${namesOf(key)} could not be applied. One has the _meta.uuid ${example.uuid}, and the columns ${listed(example.columns)}. If the key is wrong, run ${flagCommand(name, 'primaryKey=COLUMNS')}. If it is right, as when it has changed at the source or been corrected since, ${reload}.`;
  }
}

function* ofKeys({ log, name, facts, fold, tally, rows, reload }: Case): Iterable<Doubt> {
  if (tally.fillerDeletes > 0) {
    yield question(
      ['filler', name, fold?.rules.key.columns],
      `In ${name}, deletes name a row that never was, with an empty value or a zero in the key ${namesOf(fold?.rules.key)}. A source may log only some columns of a deleted row, as PostgreSQL does its replica identity. If the key is not among them, run ${flagCommand(name, 'primaryKey=COLUMNS')}.`,
      'the source has had such a key',
    );
  }
  for (const [column, count] of tally.underFormerName) {
    const old = fold?.rules.key.formerNames.get(column) ?? '';
    yield `In ${name}, the key column ${column} took the place of ${old}, which ${rows(count)} still ${count === 1 ? 'has' : 'have'}. If it was only renamed, run ${followCommand(log.table, [old, column])}. If its values changed too, they are stale copies: run "lakemark resync ${name} --reload" and have the table sent again.`;
  }
  if (facts.mayMergeIds) {
    yield `In ${name}, _id has several types that read alike, and some rows do not say which, so documents may be merged. ${reload}`;
  }
}

function* ofValues({ name, tally, rows }: Case): Iterable<string> {
  if (tally.lackingValues > 0) {
    yield `In ${name}, ${rows(tally.lackingValues)} got a key without all values, since the source does not send unchanged ones. ${SEND_AGAIN} REPLICA IDENTITY FULL or binlog_row_image=FULL avoids it.`;
  }
  if (tally.enteredPartly > 0) {
    yield `In ${name}, ${rows(tally.enteredPartly)} came in by an update that may have left out unchanged values, after a filter or a route had kept the earlier ones out. ${SEND_AGAIN} REPLICA IDENTITY FULL or binlog_row_image=FULL avoids it.`;
  }
  if (tally.outdated > 0) {
    yield `In ${name}, ${rows(tally.outdated, 'document')} missed an update inside a field, which came without the document. Set capture.mode to change_streams_update_full. ${SEND_AGAIN}`;
  }
}

function* ofFiles({ log, name, facts, tally, rows, reload }: Case): Iterable<Doubt> {
  const inputs = log.inputs.filter(({ epoch }) => !facts.isReloadedSince(epoch));
  yield* inputDoubts(name, inputs, reload);
  if (facts.lateFiles.ranks.some((rank) => !facts.isReloadedAfter(positionOf(rank)))) {
    yield `In ${name}, a file was read after release 1 had read later ones, and its rows beat theirs. ${reload}`;
  }
  const resyncFrom = (time: number): string => `lakemark resync ${name} --since ${new Date(time).toISOString()}`;
  const [loadedAgain, madeAgain] = [facts.secondStarts.since('load'), facts.secondStarts.since('topic')];
  if (loadedAgain !== undefined && !(tally.firstLoss ?? facts.reset)) {
    yield question(
      ['load', name, loadedAgain],
      `In ${name}, DMS's full load came again. It loses to older changes, and rows that it no longer has stay. Run "${resyncFrom(loadedAgain)} --reload".`,
      'its files were only copied again',
    );
  }
  if (madeAgain !== undefined) {
    yield question(
      ['topic', name, madeAgain],
      `In ${name}, a sink's offsets started again at 0, as when a topic is made again, so later rows lose to earlier ones. Run "${resyncFrom(madeAgain)}".`,
      'older files were only copied late',
    );
  }
  if (tally.perhapsMadeAgain > 0) {
    yield `In ${name}, a tombstone deleted ${rows(tally.perhapsMadeAgain)} that the same flush of Confluent's sink may have made again, since its files do not say which came first. ${SEND_AGAIN} Deletes as rows, without tombstonesAsDeletes, avoid it.`;
  }
}

function* ofFlags({ log, name, facts, fold, tally, rows, reload }: Case): Iterable<string> {
  const { unkeyedEpoch } = log;
  if (unkeyedEpoch !== undefined && (fold || facts.rules()) && !facts.isReloadedSince(unkeyedEpoch)) {
    yield `In ${name}, rows were filtered or routed while no key was known, so their earlier versions may have stayed. ${reload}`;
  }
  for (const [mark, count] of log.marksAreData ? [] : tally.markedDeleted) {
    yield `In ${name}, ${mark} says that ${rows(count)} ${count === 1 ? 'was' : 'were'} deleted, but plain rows are never deletes. Set deleteWhen to "${deleteWhenFor(mark)}", or to "false" to keep them. ${reload}`;
  }
}

function* ofDdl({ log, name, facts, fold, tally, isWhole, rows, reload }: Case): Iterable<Doubt> {
  const layouts = facts.layouts.all();
  const renamed = renamedColumns(log.columnRenames, layouts);
  // A producer may send the DDL of tables that it does not capture.
  const leaks = new Map(renamed.map((each) => [each, facts.scopes.size > 0 && leakOf(log.table, each, layouts)]));
  for (const leak of leaks.values()) if (leak) yield leak;

  for (const note of log.ddl) {
    const names = renamedColumn(note);
    const column = names && renamed.find((each) => names.every((one) => includesColumn(each.names, one)));
    // If the column has got this name back, the later statement has the cure.
    if (column && (leaks.get(column) || (!column.isShared && column.present === names?.[0]))) continue;
    const count = tally.beforeDdl.get(note) ?? 0;
    // Rows that are missing cannot be counted, nor can those that were not read. Only a reload then settles the matter.
    const isUncounted = note.effect === 'renamed_from' || !isWhole || !fold;
    const isOpen =
      isUncounted && !facts.isReloadedAfter(note.position) && [...facts.scopes].some((scope) => concerns(note, scope));
    if (count === 0 && !(isOpen && note.effect !== 'emptied')) continue;
    const stale = count > 0 ? ` The state has ${rows(count)} from before then.` : '';
    const resend = (note.effect === 'columns' || note.effect === 'rounded') && count > 0 ? SEND_AGAIN : reload;
    const rename = column && !column.isShared ? followCommand(log.table, column.names) : tableRenameFor(note);
    const cure = rename ? `To read both names as one, run ${rename}. Otherwise: ${resend}` : resend;
    const text = `At ${new Date(note.at).toISOString()} ${name} ${DDL[note.effect](note)}.${stale} ${cure}`;
    const mayBeHarmless = !rename && ['columns', 'rounded', 'partitions'].includes(note.effect);
    yield mayBeHarmless
      ? question(['ddl', name, note], text, 'no such statement up to then has changed a stored row')
      : text;
  }
}

function namesOf(key: TableKey | undefined): string | undefined {
  return key?.columns.filter((column) => column !== ID_TYPE_KEY).join(', ');
}

/** The command that follows the rename of a table. */
function tableRenameFor({ effect, other, sourceName }: DdlNote): string | undefined {
  if (other === undefined || !isTableRename({ effect })) return undefined;
  const [old, name] = effect === 'renamed_to' ? [sourceName, other] : [other, sourceName];
  return flagCommand(name, `renamedFrom=${old}`);
}
