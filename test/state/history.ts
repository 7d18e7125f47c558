import fc from 'fast-check';
import { objectOf } from '../../shared/json/object.ts';
import { textOf } from '../../shared/json/text.ts';

const id = fc.integer({ min: 0, max: 4 }).map((n) => String(2n ** 53n + BigInt(n)));
const doc = fc.constantFrom(null, 'long', 'longer', '');
const n = fc.integer({ min: 0, max: 99 });

/** Things that an application tries. Those that find no row, or a taken key, change nothing. */
export const attempts = fc.record({
  existing: fc.uniqueArray(fc.record({ id, n, doc }), { selector: (row) => row.id, maxLength: 3 }),
  steps: fc.array(
    fc.oneof(
      { weight: 5, arbitrary: fc.record({ kind: fc.constant('insert'), id, n, doc }) },
      { weight: 4, arbitrary: fc.record({ kind: fc.constant('update'), id, set: fc.record({ n }) }) },
      { weight: 2, arbitrary: fc.record({ kind: fc.constant('update'), id, set: fc.record({ doc }) }) },
      { weight: 2, arbitrary: fc.record({ kind: fc.constant('move'), id, to: id }) },
      { weight: 3, arbitrary: fc.record({ kind: fc.constant('delete'), id }) },
      { weight: 1, arbitrary: fc.record({ kind: fc.constant('truncate') }) },
    ),
    { minLength: 1, maxLength: 40, size: 'max' },
  ),
});

/** Applies them to a model table. Returns what the producer sends, and every row that the table has ever held. */
export function play(producer, { existing, steps }) {
  const rows = new Map();
  const events = [];
  const live = (key) => (rows.get(key)?.deleted === false ? rows.get(key).row : undefined);
  const put = (row) => rows.set(row.id, { row, deleted: false });
  const remove = (row) => rows.set(row.id, { row, deleted: true });
  const emit = (change) => events.push(producer.send({ ...change, tick: events.length }));

  for (const row of [...existing, { id: '1', n: 1, doc: 'first' }]) {
    put(row);
    emit({ op: producer.snapshots ? 'r' : 'c', after: row });
  }
  for (const { kind, set, to, ...row } of steps) {
    const before = live(row.id);
    if (kind === 'insert' && !before) {
      put(row);
      emit({ op: 'c', after: row });
    } else if (kind === 'update' && before) {
      put({ ...before, ...set });
      emit({ op: 'u', before, after: live(row.id) });
    } else if (kind === 'delete' && before) {
      remove(before);
      emit({ op: 'd', before });
    } else if (kind === 'move' && before && !live(to)) {
      const after = { ...before, id: to };
      remove(before);
      // The documented limit: a TOAST value that is not sent cannot follow its row to another key.
      put(producer.toast ? { ...after, doc: null } : after);
      if (producer.moves) {
        emit({ op: 'u', before, after });
      } else {
        emit({ op: 'd', before });
        emit({ op: 'c', after, moved: true });
      }
    } else if (kind === 'truncate' && producer.truncates) {
      for (const each of rows.values()) remove(each.row);
      emit({ op: 't' });
    }
  }
  const model = [...rows.values()].map(({ row, deleted }) => ({ ...row, n: String(row.n), deleted }));
  return { events, model: model.sort((a, b) => a.id.localeCompare(b.id)) };
}

/** Rows of the state in the form of the model's. */
export function comparable(lines) {
  const rows = lines.map(objectOf).map((row) => {
    const cell = (name) => ((row.get(name) ?? 'null') === 'null' ? null : textOf(row.get(name)));
    return {
      id: cell('id') ?? cell('_id'),
      n: cell('n'),
      doc: cell('doc'),
      deleted: cell('__artie_delete') === 'true',
    };
  });
  return rows.sort((a, b) => a.id.localeCompare(b.id));
}
