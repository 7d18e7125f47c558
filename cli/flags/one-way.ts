import { isDeepStrictEqual } from 'node:util';
import { includesColumn } from '../../shared/flags/conflicts.ts';
import { withRenames } from '../../shared/flags/renames.ts';
import type { Flags } from '../../shared/flags/schema.ts';
import { type ResolvedTable, resolveTable } from '../../shared/flags/tables.ts';
import { treatmentOf } from '../../shared/flags/treatment.ts';
import { shellWord } from '../../shared/model/wording.ts';

/** Ingest applies these, so a change reaches no row that is already written. */
const ROW_FLAGS = ['where', 'routeTo', 'computedColumns', 'deleteWhen', 'orderBy'] as const;

/** What a change of flags does that changing them back will not undo. */
export function oneWaySteps(before: Flags, after: Flags): string[] {
  const global = stepsBetween({ name: '', flags: withRenames(before) }, { name: '', flags: withRenames(after) });
  const inTables = Object.keys({ ...before.tables, ...after.tables }).flatMap((pattern) =>
    stepsBetween(resolveTable(before, pattern), resolveTable(after, pattern))
      .filter((step) => !global.includes(step))
      .map(
        (step) =>
          `for the table "${pattern}", ${pattern.includes('*') ? step : step.replaceAll(' TABLE', () => ` ${shellWord(resolveTable(after, pattern).name)}`)}`,
      ),
  );
  return [...global, ...inTables];
}

function stepsBetween({ name: oldName, flags: old }: ResolvedTable, { name, flags }: ResolvedTable): string[] {
  const steps: string[] = [];
  if (flags.allowIcebergV3 && !old.allowIcebergV3) {
    steps.push('allowIcebergV3 upgrades Iceberg tables to format 3 for good, and Athena cannot read that');
  }
  if (old.allowIcebergV3 && !flags.allowIcebergV3) steps.push('Iceberg tables that have format 3 will keep it');
  if (flags.epoch > old.epoch) steps.push(`rows of epoch ${flags.epoch} will always sort after those of lower epochs`);
  if (flags.epoch < old.epoch) steps.push(`a table that has rows of epoch ${old.epoch} will stay in it`);
  if (name !== oldName) steps.push(`new rows go to the table "${name}", while earlier ones stay in "${oldName}"`);
  if (old.primaryKey && String(old.primaryKey.toSorted()) !== String(flags.primaryKey?.toSorted())) {
    steps.push('earlier rows keep their _meta.key, but current state reads them under the new primaryKey');
    if (old.where !== undefined || old.routeTo !== undefined)
      steps.push(
        'rows that where or routeTo removed by the old key come back, until a reload. "lakemark status" says if any did',
      );
  }
  if (flags.skip && !old.skip) steps.push('its events will be dropped, and cannot be replayed');
  if (old.skip && !flags.skip) {
    steps.push(
      'the table lacks the changes that were skipped. Run "lakemark resync TABLE --reload" if it has rows, and have it sent whole',
    );
  }
  const changed = ROW_FLAGS.filter((flag) => !isDeepStrictEqual(old[flag], flags[flag]));
  if (changed.length > 0) {
    steps.push(
      `rows that exist keep what the old ${changed.join(' and ')} made of them. To apply it to all, run "lakemark resync TABLE --reload" and have the table sent again`,
    );
  }
  for (const column of Object.keys(old.computedColumns).filter((each) => !Object.hasOwn(flags.computedColumns, each))) {
    steps.push(`stored rows keep "${column}". If it must go, add it to excludeColumns and run "lakemark redact TABLE"`);
  }
  if (old.includeColumns && !flags.includeColumns) steps.push('every column will be written, and the log keeps it');

  const named = [old, flags].flatMap((each) => [each.excludeColumns, each.hashColumns, each.includeColumns ?? []]);
  for (const column of new Set(named.flat())) {
    const [was, is] = [treatmentOf(old, column), treatmentOf(flags, column)];
    if (was === is) continue;
    if (was === 'hashed' || is === 'hashed') steps.push(...forkOfKey(flags, column, is === 'hashed'));
    steps.push(
      is === 'in the clear'
        ? `"${column}" will be written in the clear, and the log keeps it`
        : `"${column}" will be ${is} in new rows only: those that exist stay as they are, until "lakemark redact TABLE"`,
    );
  }
  return steps;
}

/** Without `primaryKey` the events name the key, and the flags cannot tell whether the column is part of it. */
function forkOfKey({ primaryKey }: ResolvedTable['flags'], column: string, isHashed: boolean): string[] {
  if (primaryKey && !includesColumn(primaryKey, column)) return [];
  const cure = isHashed ? '"lakemark redact TABLE"' : '"lakemark resync TABLE --reload" and have the table sent again';
  return [
    `${primaryKey ? `"${column}" is a key column, so` : `if "${column}" is a key column,`} the state forks: each row gets a second key, and its old copy is never updated or deleted. To cure that, run ${cure}`,
  ];
}
