import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { FolderStore } from '../../shared/store/folder.ts';
import { startGlue } from '../sql/glue-mock.ts';
import { GUARD, lakemark, PROGRAM, scratch } from '../support/cli.ts';
import { deployment, PUBLISHED, record } from '../support/lake.ts';
import { startS3 } from '../support/s3-server.ts';

const change = (op, version, columns) => ({
  ...columns,
  _meta: { op, source: { table: 't', version, snapshot: !version } },
});

const EVENTS = [
  change('c', 1, { id: 1, name: 'one\x1b[2J' }),
  change('c', 2, { id: 2, name: 'two' }),
  record(change('d', 3, { id: 2 }), { time: PUBLISHED + 1000 }),
];
const ONE = '{"id":1,"name":"one\\u001b[2J"}\n';

async function lakeWith(events = EVENTS, flags = { primaryKey: ['id'] }) {
  const folder = scratch();
  const writer = deployment({ lake: new FolderStore(join(folder, 'lake')), flags });
  await writer.send(events);
  return { folder, writer, run: (...args) => lakemark([...args, '--lake', 'lake'], { cwd: folder }) };
}

async function inBucket(events = EVENTS) {
  const s3 = await startS3();
  onTestFinished(() => s3.close());
  const writer = deployment({ flags: { primaryKey: ['id'] } });
  await writer.send(events);
  for (const key of await writer.keys()) s3.put('lake', `prod/${key}`, await writer.lake.get(key));
  const run = (args, env = {}) =>
    lakemark([...args, '--lake', 's3://lake/prod'], { env: { AWS_ENDPOINT_URL_S3: s3.endpoint, ...env } });
  return { s3, run };
}

const refusal = (text) => ({ code: 2, stdout: '', stderr: expect.stringContaining(text) });

describe('state', () => {
  test('prints current rows without metadata, and deleted ones on request', async () => {
    const { run } = await lakeWith();
    expect(await run('state', 't')).toEqual({ code: 0, stdout: ONE, stderr: '' });
    expect((await run('state', 't', '--include-deleted')).stdout).toContain(
      '{"id":2,"name":"two","__artie_delete":true}\n',
    );
  });

  test('the window takes a change at its start and none at its end', async () => {
    const { run } = await lakeWith();
    const time = new Date(PUBLISHED + 1000).toISOString();
    expect((await run('state', 't', '--not-after', time)).stdout).toBe(`${ONE}{"id":2,"name":"two"}\n`);
    expect((await run('state', 't', '--not-before', time, '--include-deleted')).stdout).toMatch(
      /^\{"id":2,"__artie_delete":true\}\n$/,
    );
    expect(await run('state', 't', '--not-before', '2026-03-01 12:00')).toEqual(refusal('with its zone'));
  });

  test('without a key it asks for one; with one it applies what it can and reports the rest', async () => {
    const { run } = await lakeWith([...EVENTS, change('d', 4, { name: 'one' })], {});
    expect(await run('state', 't')).toEqual(refusal('--key'));
    expect(await run('state', 't', '--key', 'di')).toEqual(refusal('Did you mean "id"?'));
    expect(await run('state', 'T')).toEqual(refusal('Did you mean "t"?'));
    const stderr = expect.stringContaining('1 delete without the key id could not be applied');
    expect(await run('state', 't', '--key', 'id')).toEqual({ code: 0, stdout: ONE, stderr });
  });
});

describe('query', () => {
  test('prints a table in which control characters are spelled out', async () => {
    const { stdout } = await (await lakeWith()).run(
      'query',
      'SELECT id, name, NULL AS nothing, -0.50 AS d FROM t_current',
    );
    expect(stdout).toContain('│  1 │ one\\u001b[2J │ NULL    │ -0.50 │');
  });

  test('reads a lake on S3, and leaves no copy of it behind', async () => {
    const TMPDIR = scratch();
    const result = await (await inBucket()).run(['query', 'SELECT id, name FROM t_current', '--json'], { TMPDIR });
    expect(result).toEqual({ code: 0, stdout: ONE, stderr: '' });
    expect(readdirSync(TMPDIR)).toEqual([]);
  });

  test('a fault in the query is one line that names the next step', async () => {
    const { run } = await lakeWith(EVENTS, {});
    expect(await run('query', 'SELECT * FROM t_current')).toEqual(refusal('--set primaryKey=id'));
    expect(await run('query', 'SELECT * FROM tt')).toEqual(refusal('Did you mean "t"?'));
    expect((await run('query', 'SELECT nmae FROM t')).stderr).toMatch(/^lakemark: Binder Error: .*"name".*\n$/);
  });
});

describe('sql', () => {
  test("prints Athena's table over the bucket and its views, or registers them", async () => {
    const { run } = await inBucket();
    const glue = await startGlue('shop');
    onTestFinished(glue.stop);
    const { stdout } = await run(['sql', 't', '--engine', 'athena']);
    expect(stdout).toMatch(
      /^CREATE EXTERNAL TABLE IF NOT EXISTS `t___lines` .*LOCATION 's3:\/\/lake\/prod\/log\/t\/';\n/s,
    );
    expect(stdout.match(/(?<=VIEW )\S+/g)).toEqual([
      '"t___log"',
      '"t___with_deleted"',
      '"t___current"',
      '"t___history"',
    ]);
    const apply = ['sql', 't', '--engine', 'athena', '--apply'];
    expect(await run(apply)).toEqual(refusal('--database'));
    expect((await run([...apply, '--database', 'shop'], { AWS_ENDPOINT_URL_GLUE: glue.endpoint })).code).toBe(0);
    expect(glue.tables.size).toBe(5);
  });
});

describe('status', () => {
  const BAD = ['{"id":\x1b[2J', Buffer.from([0x7b, 0xff])];

  test('needs no temporary folder for a small lake, and nor does state', async () => {
    const { folder } = await lakeWith(EVENTS);
    const run = (args, env) => lakemark([...args, '--lake', 'lake'], { cwd: folder, env });
    for (const args of [['status'], ['state', 't', '--key', 'id']])
      expect((await run(args, { TMPDIR: join(scratch(), 'absent') })).code).toBe(0);
  });

  test('lists a dismissed warning and a rule that waits apart from the warnings, until that is undone', async () => {
    const { run } = await lakeWith(EVENTS);
    const settings = ['primaryKey=id', 'hashColumns=nmae', 'tables.invoices.epoch=1'].flatMap((each) => [
      '--set',
      each,
    ]);
    const status = async () => JSON.parse((await run('status', '--json', ...settings)).stdout);
    const [, id] = /"lakemark dismiss (\w+) --lake/.exec((await status()).warnings[0]);
    expect(await run('dismiss', id, '0123abcd', ...settings)).toEqual(refusal('No warning has the id 0123abcd'));
    expect(await run('dismiss', id)).toEqual(refusal('under these flags'));
    expect((await status()).dismissed).toEqual([]);
    expect(await run('dismiss', id, ...settings)).toMatchObject({ code: 0, stderr: expect.stringContaining('"nmae"') });
    expect(await status()).toMatchObject({
      warnings: [],
      dismissed: [{ ids: [id], text: expect.stringContaining('"nmae"') }],
      waitingRules: ['invoices'],
    });
    expect((await run('status', ...settings)).stdout).toMatch(/these rules: invoices\..*Dismissed: 1 warning/s);
    expect((await run('dismiss', id, '--undo')).code).toBe(0);
    expect((await status()).warnings).toHaveLength(1);
    expect(await run('dismiss', id, '--undo')).toEqual(refusal('is not dismissed'));
    expect(await run('dismiss', 't')).toEqual(refusal("no warning's id"));
  });

  test('state offers to dismiss only what status asks too, and says nothing of DDL after --as-of', async () => {
    const source = (pos) => ({ connector: 'mysql', table: 't', file: 'b.1', pos, ts_ms: Date.UTC(2026, 0, pos) });
    const created = { op: 'c', before: null, after: { id: 1, p: 1.5 }, source: source(1) };
    const { run } = await lakeWith([created, { source: source(3), ddl: 'ALTER TABLE t MODIFY p double(5,0)' }]);
    const said = async (...args) => (await run('state', 't', ...args)).stderr;
    expect(await said('--set', 'primaryKey=id')).toMatch(/rounded.*"lakemark dismiss \w+ --lake/);
    expect(await said('--key', 'id')).toMatch(/rounded.*nothing is wrong\.\n$/);
    expect(await said('--key', 'id', '--as-of', '2026-01-02')).toBe('');
  });

  test('counts rows, pending objects and the quarantine, and warns of an idle rule', async () => {
    const { run } = await lakeWith([...EVENTS, ...BAD], { tableFormats: ['delta'] });
    const status = JSON.parse((await run('status', '--json', '--set', 'hashColumns=nmae')).stdout);
    expect(status).toMatchObject({
      tables: [{ name: 't', rows: 3, objects: 1, pending: 1, lastPublishedAt: '2026-03-01T12:00:01.2500000Z' }],
      warnings: [expect.stringContaining('no known key'), expect.stringContaining('Did you mean "name"?')],
    });
    expect(status.quarantine.map(({ code, events }) => `${events} ${code}`).sort()).toEqual([
      '1 invalid_encoding',
      '1 invalid_json',
    ]);
    expect((await run('status')).stdout).toMatch(/│ t +│ +3 │.*, 1 object.*Reason: Not valid JSON.*Next: /s);
  });

  test('--quarantine shows each original as text, or as bytes when it is none', async () => {
    const { run } = await lakeWith(BAD);
    expect((await run('status', '--quarantine')).stdout.match(/(?<=Original: ).*/g)).toEqual([
      '{"id":\\u001b[2J',
      '{\\xff',
    ]);
    const { stdout } = await run('status', '--quarantine', 'invalid_json', '--json');
    expect(JSON.parse(stdout)).toMatchObject({ code: 'invalid_json', text: BAD[0] });
  });

  test('--quarantine tells the refused rows of one file apart', async () => {
    const { folder, run } = await lakeWith([]);
    writeFileSync(join(folder, 't.csv'), 'id,paid\n1,t\n2,f\n');
    await run('run', 't.csv', '--set', 'where=!row.paid');
    const { stdout } = await run('status', '--quarantine');
    expect(stdout.match(/t\.csv.*/g)).toEqual(['t.csv at offset 0', 't.csv at offset 1']);
  });

  test('someone who may not read the quarantine still sees the tables', async () => {
    const { s3, run } = await inBucket([...EVENTS, ...BAD]);
    s3.fault = ({ key }) => (key.includes('quarantine/') ? 403 : undefined);
    const { code, stdout } = await run(['status', '--json']);
    expect([code, JSON.parse(stdout)]).toMatchObject([3, { tables: [{ rows: 3 }], quarantine: null }]);
  });
});

describe('resync', () => {
  async function resynced(flags, ...options) {
    const { folder, writer, run } = await lakeWith(EVENTS, { primaryKey: ['id'], epoch: 4 });
    const file = join(folder, 'flags.json');
    writeFileSync(file, JSON.stringify(flags));
    expect((await run('resync', 't', '--flags', file, ...options)).code).toBe(0);
    writer.flags = JSON.parse(readFileSync(file, 'utf8'));
    await writer.send([change('c', undefined, { id: 2, name: 'again' })]);
    return { flags: writer.flags, state: (await run('state', 't')).stdout };
  }

  test("raises the epoch above the log's, stores no --set, and lets a snapshot beat old changes", async () => {
    expect(await resynced({ primaryKey: ['id'] }, '--set', 'historyMode=true')).toEqual({
      flags: { primaryKey: ['id'], tables: { t: { epoch: 5 } } },
      state: `${ONE}{"id":2,"name":"again"}\n`,
    });
  });

  test("--reload raises it above the flag's, and leaves only what is sent again", async () => {
    expect(await resynced({ tables: { '*': { epoch: 7 } } }, '--reload')).toEqual({
      flags: { tables: { '*': { epoch: 7 }, t: { epoch: 8 } } },
      state: '{"id":2,"name":"again"}\n',
    });
  });

  test('without flags to keep the epoch in, it refuses', async () => {
    expect(await (await lakeWith()).run('resync', 't', '--reload')).toEqual(refusal('--flags'));
  });
});

test('status shows the lake while the flags are broken, and then their fault', async () => {
  const { folder, run } = await lakeWith();
  writeFileSync(join(folder, 'flags.json'), '{"primaryKeys":["id"]}');
  const { code, stdout, stderr } = await run('status', '--flags', 'flags.json', '--json');
  expect(JSON.parse(stdout)).toMatchObject({
    tables: [{ name: 't', rows: 3 }],
    warnings: [expect.stringMatching(/^The flags cannot be used/)],
  });
  expect([code, stderr]).toEqual([2, expect.stringContaining('there is no flag "primaryKeys"')]);
});

test('a signal leaves no temporary folder behind', async () => {
  const { folder } = await lakeWith();
  const temporary = scratch();
  const endless = 'SELECT sum(hash(range)) FROM range(1000000000000)';
  const child = spawn(process.execPath, ['--import', GUARD, PROGRAM, 'query', endless, '--lake', 'lake'], {
    cwd: folder,
    env: { ...process.env, TMPDIR: temporary },
  });
  onTestFinished(() => child.kill('SIGKILL'));
  const ours = () => readdirSync(temporary).filter((name) => name.startsWith('lakemark-'));
  await vi.waitFor(() => expect(ours()).toHaveLength(1), { timeout: 20_000 });
  child.kill('SIGTERM');
  expect([(await once(child, 'exit'))[1], ours()]).toEqual(['SIGTERM', []]);
});
