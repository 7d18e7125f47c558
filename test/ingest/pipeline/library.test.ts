import { expect, test } from 'vitest';
import { enrich, ingest, MemoryStore } from '../../../shared/index.ts';
import { CUT } from '../../../shared/ingest/pipeline/batch.ts';
import { collect } from '../../../shared/model/collections.ts';

test('enrich gives rows as text, and says which events it refused', async () => {
  const { rows, refused } = await enrich(new TextEncoder().encode('{"id":9007199254740993}\n{"id":\n'));
  expect(rows).toEqual([expect.stringMatching(/^{"id":9007199254740993,"_meta"/)]);
  expect(refused).toMatchObject([{ event: 1, code: 'invalid_json' }]);
});

test('a large input is cut in the same places each time, so a second ingest adds nothing', async () => {
  const options = { lake: new MemoryStore(), name: 'clicks.jsonl', publishTime: 1000 };
  const input = '{"n":1}\n'.repeat(CUT.events + 1);
  expect(await ingest(input, options)).toMatchObject({ written: CUT.events + 1, tables: { clicks: CUT.events + 1 } });
  expect(await ingest(input, options)).toMatchObject({ written: 0, alreadyPresent: CUT.events + 1 });
  expect(await collect(options.lake.list('log/'))).toHaveLength(2);
});

test('the same file in a later epoch is a reload, with rows of its own', async () => {
  const options = { lake: new MemoryStore(), publishTime: 1000 };
  for (const [epoch, written] of [
    [0, 1],
    [1, 1],
    [1, 0],
    [2, 1],
  ]) {
    expect((await ingest('{"id":1}', { ...options, flags: { epoch } })).written).toBe(written);
  }
});

test('with inputFormat plain, a CSV file with a column Op is not taken for one from DMS', async () => {
  const { rows } = await enrich('id,Op,v\n1,U,x\n', {
    name: 'LOAD00000001.csv',
    flags: { inputFormat: 'plain', excludeColumns: ['v'] },
  });
  expect(rows).toEqual([expect.stringMatching(/^{"id":"1","Op":"U","_meta":{[^}]*"op":"c"/)]);
});
