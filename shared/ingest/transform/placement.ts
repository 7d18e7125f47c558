// From the steps' verdicts to rows: what each table is told of one change. A table that the row does not belong in is
// told to delete its key and no more, so that the row's values never reach it.
import { JsonObject } from '../../json/object.ts';
import { quote } from '../../json/text.ts';
import { type Refusal, refuse } from '../../model/outcome.ts';
import type { LogRow } from '../../model/row.ts';
import { type FilterMark, SOURCE_FIELD } from '../../model/source.ts';
import { standInIdentity } from '../changes/identity.ts';
import { withoutTag } from '../changes/key.ts';
import { withoutQuotes } from '../changes/leaks.ts';
import { type Draft, SEND_WHOLE_ROWS, UNCHANGED, type Verdict } from './draft.ts';

/**
 * | isIn        | A write becomes               | wasIn       | A delete becomes        |
 * | `undefined` | itself                        | `true`      | itself                  |
 * | `true`      | `matched`, if it lacks values | `undefined` | its key alone           |
 * | `UNCHANGED` | `unchanged`                   | `false`     | its key, as `unmatched` |
 * | `false`     | `removed`, or nothing         |             |                         |
 */
export interface Placement {
  /** Undefined for the event's own table. */
  readonly table: string | undefined;
  /** Whether the row belongs there. Undefined if it does, and cannot be entering. */
  readonly isIn: Verdict | undefined;
  /** Whether the row that it replaces or removes did. Undefined if that cannot be told. */
  readonly wasIn: boolean | undefined;
}

const NO_KEY = refuse(
  'incomplete_event',
  'This change takes a row out of a filtered or routed table, but no key is known to remove it by. Set primaryKey',
);
const NO_VERDICT = refuse(
  'incomplete_event',
  `This update leaves out a column that where or routeTo reads, and gives its row a new key or may let it in. ${SEND_WHOLE_ROWS}`,
);

const UNFILTERED: readonly Placement[] = [{ table: undefined, isIn: undefined, wasIn: true }];

/** None for an insert that is filtered out. */
export function placementsOf({ passes, passed, route, mayReplace }: Draft): readonly Placement[] | Refusal {
  if (!route && passes === undefined && passed) return UNFILTERED;
  if (!route) return passes === false && !mayReplace ? [] : [{ table: undefined, isIn: passes, wasIn: passed }];
  const { now, earlier } = route;
  if (now === UNCHANGED && passes === true) return NO_VERDICT;
  const tables = new Set([...(typeof now === 'string' && passes !== false ? [now] : []), ...earlier.keys()]);
  return [...tables].map((table) => {
    const held = earlier.get(table);
    const isHere = passes !== false && (now === UNCHANGED ? now : now === table);
    return {
      table,
      isIn: isHere === true && held ? passes : isHere,
      wasIn: passed === true || held === false ? held : passed,
    };
  });
}

/** `rows` are those that the table would get without a filter. */
export function placed(rows: LogRow[], { isIn, wasIn }: Placement, draft: Draft): LogRow[] | Refusal {
  if (wasIn && (isIn === undefined || (isIn === true && !draft.later.mayHave))) return rows;
  const kept: LogRow[] = [];
  for (const row of rows) {
    if (row.truncate) {
      kept.push(row);
    } else if (row.op === 'd') {
      if (wasIn === false && !row.key) return NO_KEY;
      kept.push(wasIn || !row.key ? row : keyAlone(wasIn === false ? marked(row, 'unmatched') : row));
    } else if (isIn === false) {
      if (row.op === 'u' && !row.key) return NO_KEY;
      // The second row of a change of key is an insert.
      if (row.key && rows.length === 1 && draft.mayReplace) kept.push(removalOf(row));
    } else if (isIn === UNCHANGED) {
      if (row.op === 'c') return NO_VERDICT;
      kept.push(marked(row, 'unchanged'));
    } else {
      const own = wasIn ? row : withoutEarlier(row);
      kept.push(isIn && row.op === 'u' && draft.later.mayHave ? marked(own, 'matched') : own);
    }
  }
  return kept;
}

/** The earlier image of a row that enters is another table's, whose column rules may hide more. */
function withoutEarlier(row: LogRow): LogRow {
  const { before, key } = row;
  return before && key ? { ...row, before: row.op === 'c' ? before.filter((name) => key.has(name)) : undefined } : row;
}

function removalOf(write: LogRow): LogRow {
  return keyAlone({ ...marked(write, 'removed'), op: 'd', identity: standInIdentity(write.identity) });
}

function keyAlone(row: LogRow): LogRow {
  return {
    ...row,
    columns: withoutTag(row.key ?? JsonObject.EMPTY),
    source: withoutQuotes(row.source),
    before: undefined,
    shadowed: undefined,
    partial: false,
    onlySetDelete: true,
  };
}

function marked(row: LogRow, mark: FilterMark): LogRow {
  return { ...row, source: row.source.with(SOURCE_FIELD.filter, quote(mark)) };
}
