import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { DEFAULT_FLAGS } from '../../shared/flags/schema.ts';
import { objectOf } from '../../shared/json/object.ts';
import { sortable } from '../../shared/model/position.ts';
import { LogFacts } from '../../shared/state/facts.ts';
import { Fold } from '../../shared/state/fold.ts';

const BY_ID = new LogFacts(DEFAULT_FLAGS, []).rules(['id']);

function line(at, columns, meta = {}) {
  const _meta = { uuid: 'u', op: 'u', position: sortable(String(at)), ...meta };
  return JSON.stringify({ ...columns, _meta, __artie_only_set_delete: false });
}

function fold(lines) {
  const folding = new Fold(BY_ID);
  for (const each of lines) folding.add(objectOf(each));
  return [...folding.rows()].map(({ columns, deleted }) => [columns().text, deleted]);
}

const step = fc.tuple(
  fc.record({ id: fc.nat(2), a: fc.option(fc.nat(9)), b: fc.option(fc.nat(9)) }, { requiredKeys: ['id'] }),
  fc.constantFrom(
    { op: 'c' },
    { op: 'u' },
    { partial: true },
    { partial: true },
    { op: 'd' },
    { op: 'd', truncate: true },
  ),
);

test('any rows, however shuffled and repeated, give the same text, and the live rows of a replay in order', () => {
  const logs = fc.array(step, { maxLength: 20, size: 'max' }).chain((steps) => {
    const lines = steps.map(([columns, meta], at) => line(at, columns, meta));
    return fc.tuple(
      fc.constant(steps),
      fc.constant(lines),
      fc.shuffledSubarray([...lines, ...lines], { minLength: 2 * lines.length }),
    );
  });
  fc.assert(
    fc.property(logs, ([steps, lines, shuffled]) => {
      const table = new Map();
      for (const [columns, { op, partial, truncate }] of steps) {
        if (truncate) table.clear();
        else if (op === 'd') table.delete(columns.id);
        else table.set(columns.id, { ...(partial && table.get(columns.id)), ...columns });
      }
      const rows = fold(shuffled);
      expect(rows).toEqual(fold(lines));
      expect(rows.filter(([, deleted]) => !deleted).map(([text]) => JSON.parse(text))).toEqual(
        [...table.values()].sort((a, b) => a.id - b.id),
      );
    }),
    { numRuns: 300 },
  );
});

test('rows come out in the order of their keys, 9 before 10', () => {
  const ids = [9, 10, 'a9', 'a10', 'b'];
  expect(fold(ids.toReversed().map((id, at) => line(at, { id }))).map(([text]) => JSON.parse(text).id)).toEqual(ids);
});

test('the fold holds on to neither beaten rows nor the chunks that its rows were cut from', () => {
  setFlagsFromString('--expose-gc');
  const heap = () => {
    runInNewContext('gc')();
    return process.memoryUsage().heapUsed;
  };
  const folding = new Fold(BY_ID);
  const start = heap();
  let read = 0;
  for (let key = 0; key < 200; key++) {
    const columns = {
      id: `a key that is long enough to be a slice ${key}`,
      a_name_that_is_a_slice_too: 'x'.repeat(1000),
    };
    const meta = [{}, { partial: true }, { op: 'd' }][key % 3];
    const chunk = Array.from({ length: 100 }, (_, at) => line(at, columns, meta)).join('\n');
    for (const each of chunk.split('\n')) folding.add(objectOf(each));
    read += chunk.length;
  }
  expect(heap() - start).toBeLessThan(read / 10);
  expect([...folding.rows()]).toHaveLength(200);
});
