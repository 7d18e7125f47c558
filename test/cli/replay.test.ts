import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { kinesisEvent, s3Event } from '../../shared/ingest/sources/samples.ts';
import { FolderStore } from '../../shared/store/folder.ts';
import { lakemark, scratch } from '../support/cli.ts';
import { logLines, PUBLISHED, quarantined } from '../support/lake.ts';
import { loopbackS3 } from '../support/s3.ts';

const CSV = 'id,card\n1,4111\n2,5500\n';
const MISTAKE = ['--set', 'inputFormat=canal'];

test('a file is read again from its place; one that is gone and standard input are named, and can be discarded', async () => {
  const cwd = scratch();
  const run = (...args) => lakemark([...args, '--lake', 'lake'], { cwd, input: CSV });
  for (const name of ['my 100%.csv', 'gone.csv']) writeFileSync(join(cwd, name), CSV);
  await run('run', 'my 100%.csv', 'gone.csv', '-', ...MISTAKE);
  rmSync(join(cwd, 'gone.csv'));

  const { code, stderr } = await run('replay');
  expect(code).toBe(1);
  expect(stderr).toContain('Retried 6 quarantined events.\nWrote 2 rows to lake.');
  expect(stderr).toMatch(/Could not retry file:.*gone\.csv: it is gone/);
  expect(stderr).toContain('Could not retry stdin: it came through a pipe');

  const discarding = await run('replay', '--code', 'wrong_format', '--discard', '--json');
  expect([discarding.code, JSON.parse(discarding.stdout)]).toMatchObject([0, { discarded: 4, left: [] }]);
  expect(await quarantined(new FolderStore(join(cwd, 'lake')))).toEqual([]);
});

test.each([
  ['--lake s3://lake --set primaryKey=id', /needs the deployment's flags/],
  ['--lake s3://lake --flags flags.json --set hashColumns=card', /LAKEMARK_HASH_SECRET_ARN.*--no-hash-secret/],
  ['--lake . --discard', /needs --code/],
  ['--lake . --since yesterday', /Give a date/],
  ['--lake . --failures my-bucket', /write --failures s3:\/\/my-bucket/],
  ['--lake . --dead-letters my-queue', /is no queue's URL/],
])('"replay %s" is refused before anything is read', async (args, message) => {
  const cwd = scratch();
  writeFileSync(join(cwd, 'flags.json'), '{}');
  expect(await lakemark(['replay', ...args.split(' ')], { cwd })).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(message),
  });
});

/** A queue on loopback that hides what was received until it is deleted or released. */
async function queueOf(...bodies) {
  const messages = new Map(bodies.map((Body, at) => [`m${at}`, { Body, hidden: false }]));
  const server = createServer(async (request, response) => {
    const { ReceiptHandle } = await json(request);
    const action = request.headers['x-amz-target'];
    const [id, next] = (action.endsWith('ReceiveMessage') && [...messages].find(([, { hidden }]) => !hidden)) || [];
    if (next) next.hidden = true;
    if (action.endsWith('DeleteMessage')) messages.delete(ReceiptHandle);
    if (action.endsWith('ChangeMessageVisibility')) messages.get(ReceiptHandle).hidden = false;
    const MD5OfBody = next && createHash('md5').update(next.Body).digest('hex');
    response.end(
      JSON.stringify(next ? { Messages: [{ MessageId: id, ReceiptHandle: id, Body: next.Body, MD5OfBody }] } : {}),
    );
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const endpoint = `http://127.0.0.1:${server.address().port}`;
  return { messages, endpoint, url: `${endpoint}/123456789012/dead-letters` };
}

test("in S3, all three places are replayed under the deployment's flags, from the version that was refused", async () => {
  const { server, store } = await loopbackS3({ versioned: true });
  const cwd = scratch();
  writeFileSync(join(cwd, 'flags.json'), '{"excludeColumns":["card"]}');
  const late = { bucket: 'landing', key: 'orders/late.json', time: PUBLISHED };
  const queue = await queueOf(
    'hello',
    JSON.stringify(s3Event({ ...late, ...server.put('landing', late.key, '{"id":3}') })),
  );
  const payload = JSON.stringify(kinesisEvent([{ data: '{"id":4}' }], { name: 'orders', time: PUBLISHED }));
  server.put('failures', 'aws/lambda/1', JSON.stringify({ KinesisBatchInfo: {}, payload }));
  const run = (...args) =>
    lakemark([...args, '--lake', 's3://lake/prod', '--flags', 'flags.json'], {
      cwd,
      env: { AWS_ENDPOINT_URL_SQS: queue.endpoint },
    });
  server.put('landing', 'orders/a.csv', CSV);
  await run('run', 's3://landing/orders/a.csv', ...MISTAKE);
  server.put('landing', 'orders/a.csv', 'id,card\n9,0\n');

  const replay = ['replay', '--failures', 's3://failures', '--dead-letters', queue.url, '--json'];
  const expected = { written: 4, retried: 2, failedBatches: 1, deadLetters: 1, left: [{ what: 'the dead letter m0' }] };
  const { put, delete: deletes } = server.counts;
  expect(JSON.parse((await run(...replay, '--dry-run')).stdout)).toMatchObject(expected);
  expect(server.counts).toMatchObject({ put, delete: deletes });
  expect(JSON.parse((await run(...replay)).stdout)).toMatchObject(expected);

  const rows = (await logLines(store('lake', 'prod'))).map((line) => JSON.parse(line));
  expect(rows.map(({ id }) => Number(id)).sort()).toEqual([1, 2, 3, 4]);
  expect(rows.filter((row) => 'card' in row)).toEqual([]);
  expect([...queue.messages.values()]).toEqual([{ Body: 'hello', hidden: false }]);
  expect([server.objects('failures').size, await quarantined(store('lake', 'prod'))]).toEqual([0, []]);
});

test('a run to S3 warns when it has no flags, and hashes without a secret only when told to', async () => {
  const { store } = await loopbackS3();
  const run = (...args) =>
    lakemark(['run', '-', '--lake', 's3://lake', '--set', 'hashColumns=card', ...args], { input: CSV });
  expect(await run()).toMatchObject({ code: 2, stderr: expect.stringContaining('--no-hash-secret') });
  expect(await logLines(store())).toEqual([]);
  expect(await run('--no-hash-secret')).toMatchObject({
    code: 0,
    stderr: expect.stringContaining('Warning: without --flags'),
  });
  expect(await logLines(store())).toHaveLength(2);
});

test('a backfill is replayed to the table that its run named, however many tries that takes', async () => {
  const cwd = scratch();
  const run = (...args) =>
    lakemark([...args, '--lake', 'lake', '--set', 'tables.shop.cards.excludeColumns=card'], { cwd });
  writeFileSync(join(cwd, 'cards.csv'), 'id,card,note\n1,4111,\n');
  const given = ['defaultTable=shop.cards', 'asSnapshot=true', 'csvNull=""'].flatMap((setting) => ['--set', setting]);
  await run('run', 'cards.csv', ...given, '--set', 'where=row.id > 0');
  expect((await run('replay', '--set', 'where=row.id >= 1')).code).toBe(1);
  expect((await run('replay')).stderr).toContain('shop.cards: 1 row');
  const rows = (await logLines(new FolderStore(join(cwd, 'lake')))).map((line) => JSON.parse(line));
  expect(rows).toEqual([expect.objectContaining({ id: '1', note: null })]);
  expect([rows[0].card, rows[0]._meta.source.snapshot]).toEqual([undefined, true]);
});

test('a replay keeps to the encoding of its run, which status shows, until it is given another', async () => {
  const cwd = scratch();
  writeFileSync(join(cwd, 'cards.csv'), Buffer.from('id,name\n1,Zoë\n2,Åsa\n', 'latin1'));
  const run = await lakemark(['run', 'cards.csv', '--lake', 'lake', '--set', 'encoding=utf-8'], { cwd });
  expect(run.stderr).toContain('invalid_encoding');
  expect((await lakemark(['status', '--lake', 'lake'], { cwd })).stdout).toContain('had --set encoding=utf-8');
  expect((await lakemark(['replay', '--lake', 'lake'], { cwd })).code).toBe(1);
  expect((await lakemark(['replay', '--lake', 'lake', '--set', 'encoding='], { cwd })).stderr).toContain(
    'cards: 2 rows',
  );
});

const FAILS = 'where=row.absent';

test.for([
  [
    'a ragged line',
    'Ann,Smith,x\nBo,Jones,5,6\n',
    ['csvColumns=first,surname,age', 'csvHeader=false'],
    [],
    { cards: [{ first: 'Ann', surname: 'Smith', age: 'x' }] },
  ],
  [
    'names other than those of the flags',
    'Ann,Smith,x\n1,2,3,4\n',
    [FAILS, 'csvColumns=c,b,a', 'csvHeader=false'],
    [],
    { cards: [{ c: 'Ann', b: 'Smith', a: 'x' }] },
    { csvColumns: ['a', 'b', 'c'] },
  ],
  [
    "a table's own settings",
    'id,v\n1,NULL\n',
    [FAILS, 'tables.cards.csvNull=NULL', 'tables.cards.name=t'],
    [],
    { t: [{ id: '1', v: null }] },
  ],
  [
    'a flag that was unset',
    'id,v\n1,2\n',
    [FAILS, 'defaultTable='],
    [],
    { cards: [{ id: '1', v: '2' }] },
    { defaultTable: 'events' },
  ],
  [
    'a replay that failed under other settings',
    'id,v\n1,2\n',
    [FAILS, 'defaultTable=t'],
    [FAILS, 'defaultTable=other'],
    { t: [{ id: '1', v: '2' }] },
  ],
])('a replay reads a file as its run did: %s', async ([, text, ofRun, ofFirstReplay, expected, flags = {}]) => {
  const cwd = scratch();
  writeFileSync(join(cwd, 'cards.csv'), text);
  writeFileSync(join(cwd, 'flags.json'), JSON.stringify(flags));
  const run = (args, settings) =>
    lakemark([...args, '--lake', 'lake', '--flags', 'flags.json', ...settings.flatMap((each) => ['--set', each])], {
      cwd,
    });
  expect((await run(['run', 'cards.csv'], ofRun)).code).toBe(1);
  if (ofFirstReplay.length > 0) expect((await run(['replay'], ofFirstReplay)).code).toBe(1);
  await run(['replay'], []);
  const lake = new FolderStore(join(cwd, 'lake'));
  expect(await lake.folders('log/')).toEqual(Object.keys(expected));
  expect((await logLines(lake)).map((line) => JSON.parse(line))).toMatchObject(Object.values(expected)[0]);
});
