import { compile } from '../../flags/expression.ts';
import { failed, Refused, type StepMaker, UNCHANGED } from './draft.ts';

/** It only judges. placement.ts turns a row that fails into the delete of its key. */
export const where: StepMaker = (flags) => {
  if (flags.where === undefined) return undefined;
  const expression = compile(flags.where);
  return (draft) => {
    const { op, truncate, plain } = draft.change;
    if (truncate) return undefined;
    if (op === 'd' || draft.changesKey || (op === 'u' && flags.routeTo !== undefined)) {
      const held = draft.evaluateOn(expression, draft.earlier);
      // `meta` is this event's, and a plain delete's values are its own: the earlier row's may have given another result.
      draft.judgeEarlier(held === true || (held === false && !expression.readsEvent && !plain) ? held : undefined);
    }
    if (op === 'd') return undefined;
    const holds = draft.evaluate('where', expression);
    if (holds instanceof Refused) return holds.refusal;
    if (typeof holds !== 'boolean' && holds !== UNCHANGED) return failed('where', 'it gave neither true nor false');
    draft.judge(holds);
    return undefined;
  };
};
