// Small inputs that each show one hazard of types, run as a user would run them.
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { FolderStore } from '../../shared/store/folder.ts';
import { lakemark, scratch } from '../support/cli.ts';
import { tableRows } from '../support/tables.ts';

function inCase(name, ...settings) {
  const cwd = scratch();
  cpSync(new URL(`../fixtures/types/${name}`, import.meta.url), cwd, { recursive: true });
  const options = ['--lake', 'lake', ...['primaryKey=id', ...settings].flatMap((each) => ['--set', each])];
  return {
    run: (...args) => lakemark([...args, ...options], { cwd }),
    rows: () => tableRows(new FolderStore(join(cwd, 'lake')), 'iceberg', 'shop.public.orders'),
  };
}

const SUM = ['query', 'SELECT sum(total)::DECIMAL(6,2) AS total FROM shop.public.orders_current', '--json'];

test('a CSV backfill beside a stream fills the columns that the stream has typed', async () => {
  const { run, rows } = inCase('csv-backfill', 'tableFormats=iceberg');
  await run('run', 'stream.jsonl');
  await run('compact');
  await run('run', 'backfill.csv', '--set', 'asSnapshot=true', '--set', 'defaultTable=shop.public.orders');
  await run('compact');

  expect(await rows()).toContainEqual(expect.objectContaining({ id: 7n, zip: 20095n, total: 70n, _rescued: null }));
  expect(await run(...SUM)).toMatchObject({ code: 2, stderr: expect.stringContaining('unless sourceTypes') });
  expect((await run(...SUM, '--set', 'sourceTypes=true')).stdout).toBe('{"total":80.00}\n');
});

test.each([false, true])('the first batch does not fix a type for good, with sourceTypes=%s', async (isOn) => {
  const { run, rows } = inCase('first-batch-fixes-type', 'tableFormats=iceberg', `sourceTypes=${isOn}`);
  for (const file of ['1.jsonl', '2.jsonl']) {
    await run('run', file);
    await run('compact');
  }
  const fault = '_rescued has 1 value that did not fit the long column "zip". Run "lakemark compact --rebuild';
  expect((await rows()).reduce((sum, { total }) => sum + total, 0)).toBe(25.75);
  expect(await run(...SUM)).toMatchObject({
    stdout: '{"total":25.75}\n',
    stderr: isOn ? expect.stringContaining(`${fault} --lake lake`) : '',
  });
  expect((await run('status')).stdout).toContain(`${fault} --table shop.public.orders --lake lake`);

  await run('compact', '--rebuild');
  expect((await rows()).map(({ zip }) => zip).sort()).toEqual(['10115', 'SW1A', null]);
  expect((await run('status')).stdout.match(/^Warning.*/gm)).toEqual([
    expect.stringContaining('postcode took the place of zip'),
  ]);
});

test('a BIT column is a number, in the view of its table and in that of all tables', async () => {
  const { run } = inCase('debezium-bits', 'sourceTypes=true');
  await run('run', 'in.jsonl');
  const { stdout } = await run(
    'query',
    'SELECT flags FROM shop.t_current UNION ALL SELECT flags FROM changes',
    '--json',
  );
  expect(stdout).toBe('{"flags":341}\n{"flags":341}\n');
});
