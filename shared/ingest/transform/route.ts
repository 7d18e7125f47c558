// `routeTo`. Ingest keeps no state, so the table that a row leaves is found from its earlier image. Where the event has
// none, the key is deleted in every other table that the expression can give, if those can be listed.
import { includesColumn } from '../../flags/conflicts.ts';
import { compile, type Expression, outcomesOf } from '../../flags/expression.ts';
import type { Change } from '../../model/change.ts';
import { memoizeLast } from '../../model/memo.ts';
import { type Refusal, refuse } from '../../model/outcome.ts';
import { type Draft, failed, Refused, SEND_WHOLE_ROWS, type StepMaker, UNCHANGED } from './draft.ts';
import { NoResult } from './evaluate.ts';
import type { Image } from './images.ts';

const LIST_THE_TABLES = `name each table in routeTo, as in row.region == 'eu' ? 'orders_eu' : 'orders_us'`;

/** Stands for the column that is lacking, where no column could tell. */
const VARYING = 'meta';

const outcomes = memoizeLast(outcomesOf);

export const routeTo: StepMaker = (flags) => {
  if (flags.routeTo === undefined) return undefined;
  const expression = compile(flags.routeTo);
  const choices = outcomes(expression);
  return (draft) => {
    const hasRow = draft.change.op !== 'd' && draft.passes !== false;
    const now = hasRow ? draft.evaluate('routeTo', expression) : undefined;
    if (now instanceof Refused) return now.refusal;
    if (now !== undefined && now !== UNCHANGED && !isName(now)) return failed('routeTo', 'it gave no name of a table');
    const earlier = earlierRoutes(draft, expression, choices);
    if ('kind' in earlier) return earlier;
    draft.route = { now, earlier };
    return undefined;
  };
};

function earlierRoutes(
  draft: Draft,
  expression: Expression,
  choices: readonly Expression[] | undefined,
): Map<string, boolean | undefined> | Refusal {
  const { change } = draft;
  if (!draft.mayReplace || (change.op === 'c' && draft.key.length === 0)) return new Map();
  const earlier = expression.varies ? new NoResult('', VARYING) : draft.evaluateOn(expression, imageToRoute(draft));
  // The values in a delete from PostgreSQL may be the columns' defaults.
  if (isName(earlier) && !(choices && change.filler)) return new Map([[earlier, true]]);
  if (choices) {
    const tables = choices.map((choice) => draft.evaluateOn(choice, draft.later)).filter(isName);
    return new Map(tables.map((table) => [table, isName(earlier) ? table === earlier : undefined]));
  }

  const lacking = earlier instanceof NoResult ? earlier.column : undefined;
  // The earlier row was filtered out, or quarantined.
  if (!change.truncate && (lacking === undefined || draft.passed === false)) return new Map();
  if (change.op !== 'c' && !change.plain) return cannotPlace(change, lacking);
  // Such a row has no before image at all, and most keep their route.
  const own = draft.evaluateOn(expression, draft.later);
  draft.warning = 'route_unknown';
  return isName(own) ? new Map([[own, undefined]]) : change.op === 'd' ? cannotPlace(change, lacking) : new Map();
}

/** A plain delete may have other values than its row had, as a soft delete does. Only its key is sure. */
function imageToRoute({ change, earlier, key }: Draft): Image {
  return change.plain ? { ...earlier, columns: earlier.columns.filter((name) => includesColumn(key, name)) } : earlier;
}

function cannotPlace({ op, truncate }: Change, lacking: string | undefined): Refusal {
  const cause = truncate
    ? 'routeTo does not list its tables, so a truncate cannot empty them. To replay it,'
    : lacking === VARYING
      ? 'routeTo reads what differs between the events of one row, so it cannot tell which table that was in. To replay it,'
      : `routeTo cannot tell which table a row was in, since this ${op === 'd' ? 'delete' : 'update'} has no before image with "${lacking}". ${SEND_WHOLE_ROWS}, or`;
  return refuse('incomplete_event', `${cause} ${LIST_THE_TABLES}`);
}

function isName(value: unknown): value is string {
  return typeof value === 'string' && value !== '';
}
