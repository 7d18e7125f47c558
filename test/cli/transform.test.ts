import { writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { FolderStore } from '../../shared/store/folder.ts';
import { lakemark, scratch } from '../support/cli.ts';
import { crmServer } from '../support/crm.ts';
import { logLines } from '../support/lake.ts';

const TIERS = resolve('examples/transform/tiers.ts');
const ORDERS = [1, 2, 1].map((customer_id, id) => JSON.stringify({ id, customer_id })).join('\n');

async function workplace() {
  const [cwd, crm] = [scratch(), await crmServer()];
  onTestFinished(() => crm.stop());
  writeFileSync(join(cwd, 'orders.jsonl'), ORDERS);
  const run = (line, env = {}) => lakemark(line.split(' '), { cwd, env: { CRM_URL: crm.url, ...env } });
  const tiersIn = async (lake) =>
    (await logLines(new FolderStore(join(cwd, lake)))).map((line) => JSON.parse(line).tier);
  return { cwd, crm, run, tiersIn };
}

test('one file runs under enrich, run and invoke, and asks for its reference once a batch', async () => {
  const { cwd, crm, run, tiersIn } = await workplace();
  const { stdout } = await run(`enrich orders.jsonl --transform ${TIERS}`);
  await run(`run orders.jsonl --lake ran --transform ${TIERS}`);
  writeFileSync(join(cwd, 'event.json'), (await run('generate-event kinesis orders.jsonl --name orders')).stdout);
  await run('invoke kinesis --event event.json --lake invoked', { LAKEMARK_TRANSFORM: TIERS });
  const enriched = stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line).tier);
  expect([enriched, await tiersIn('ran'), await tiersIn('invoked')]).toEqual(Array(3).fill(['gold', null, 'gold']));
  expect(crm.asked).toEqual(Array(3).fill(['1', '2']));

  crm.isDown = true;
  expect(await run(`run orders.jsonl --lake down --transform ${TIERS}`)).toMatchObject({
    code: 3,
    stderr: 'lakemark: The CRM does not answer\n',
  });
  expect(await tiersIn('down')).toEqual([]);
});

test('what a transform failed on is replayed with the mended one, and never without one by oversight', async () => {
  const { cwd, run, tiersIn } = await workplace();
  writeFileSync(join(cwd, 'helper.ts'), "export const fail = (): never => { throw new Error('not yet'); };");
  writeFileSync(join(cwd, 'broken.ts'), "export { fail as default } from './helper.ts';");
  expect(await run('run orders.jsonl --lake lake --transform broken.ts')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('not yet'),
  });
  for (const line of ['replay', 'run orders.jsonl']) {
    expect(await run(`${line} --lake lake`)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('--no-transform'),
    });
  }
  expect((await run(`replay --lake lake --transform ${TIERS}`)).code).toBe(0);
  expect(await tiersIn('lake')).toEqual(['gold', null, 'gold']);
  expect((await run('replay --lake lake --no-transform')).code).toBe(0);
});

test.for([
  ['a.cjs', 'module.exports = () => ({ a: 1 });', 0, '"a":1'],
  ['a.ts', '\ufeffexport default () => ({ a: 1 });\r\n', 0, '"a":1'],
  ['a.mjs', 'setInterval(() => {}, 1000); export default () => ({ a: 1 });', 0, '"a":1'],
  ['a.mjs', "export default () => void Promise.reject(new Error('stray'));", 3, 'lakemark: stray'],
  ['a.ts', 'export const prepare = () => {};', 2, 'a.ts must export a function as its default'],
  ['a.ts', 'export default (row => {', 2, 'Cannot bundle the transform, at a.ts:1:25'],
  ['a.mjs', "throw new Error('no setting');", 2, 'Cannot load the transform a.mjs: no setting'],
])('the file %s with %j ends with %i', async ([name, text, code, shown]) => {
  const { cwd, run } = await workplace();
  writeFileSync(join(cwd, name), text);
  const result = await run(`enrich orders.jsonl --transform ${name}`);
  expect([result.code, result.stdout + result.stderr]).toEqual([code, expect.stringContaining(shown)]);
});
