import { readdirSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { lakemark, scratch } from '../support/cli.ts';

const ROWS = [
  '{"id":1,"email":"a@x.org","total":1.50}',
  '{"id":2,"email":"b@x.org","total":2}',
  '{"id":3,"email":"c,d@x.org","total":3}',
];

/** A folder with a lake of the table `people`, whose files were written on these days. */
async function shop(days = { '2026-01-01': ROWS }) {
  const cwd = scratch();
  const write = (name, lines) => writeFileSync(join(cwd, name), `${lines.join('\n')}\n`);
  const run = (line) =>
    lakemark(line.split(' '), { cwd, env: { LAKEMARK_LAKE: 'lake', LAKEMARK_FLAGS: 'flags.json' } });
  write('flags.json', ['{"primaryKey":["id"],"defaultTable":"people"}']);
  for (const [day, rows] of Object.entries(days)) {
    write(`${day}.jsonl`, rows);
    utimesSync(join(cwd, `${day}.jsonl`), new Date(day), new Date(day));
  }
  await run(
    `run ${Object.keys(days)
      .map((day) => `${day}.jsonl`)
      .join(' ')}`,
  );
  return { cwd, write, run };
}

test('erase takes keys from a file as a spreadsheet saves it, and its receipt holds no value', async () => {
  const { run, write } = await shop();
  write('ids.csv', ['\ufeffid\r', '1\r', '99\r']);
  const { code, stdout, stderr } = await run('erase people --keys ids.csv --match email=c,d@x.org --yes --json');
  expect([code, stderr]).toEqual([0, 'No row of the log has id=99.\n']);
  expect(JSON.parse(stdout)).toMatchObject({ command: 'erase', done: true, keys: 2, rows: 2, notFound: [1] });
  expect(JSON.parse(stdout).notReached.join()).toMatch(/retention.*source objects.*failure bucket.*Backups/);
  expect(stdout).not.toContain('x.org');
  expect((await run('state people')).stdout).toBe(`${ROWS[1]}\n`);
  write('bare.csv', ['2', '3']);
  expect(await run('erase people --keys bare.csv --yes')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('The key of people is id'),
  });
});

test('erase passes over nobody who was asked for, and takes no empty value for a name', async () => {
  const { cwd, run, write } = await shop({ '2026-01-01': [...ROWS, '{"id":4,"email":""}'] });
  write('a.csv', ['id', '1']);
  write('b.csv', ['id', '2', '3.0']);
  expect((await run('erase people --keys a.csv --keys b.csv')).stderr).toMatch(
    /^No row of the log has id=3.0.\nValues compare as text.*"3.0".*\nRows would go under id=1; id=2.\n$/,
  );
  const both = await lakemark(['erase', 'people', '--lake', 'lake', '--match', 'total=2, email=b@x.org'], { cwd });
  expect(both.stderr).toBe('Rows would go under id=2.\n');
  for (const [option, cause] of [
    ['--key id=1,id=2', 'names a column twice'],
    ['--match email=', 'lacks a value'],
  ])
    expect(await run(`erase people ${option} --yes`)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(cause),
    });
});

test('the receipt of a table without a key counts its rows', async () => {
  const { run } = await shop();
  await run('run 2026-01-01.jsonl --set primaryKey= --set defaultTable=visits');
  expect((await run('erase visits --set primaryKey= --match id=1 --yes')).stdout).toMatch(/^Erased 1 row from visits/);
});

test('an earlier name of a table is refused, since it has only some of the rows', async () => {
  const { run, write } = await shop();
  write('flags.json', ['{"primaryKey":["id"],"defaultTable":"users","tables":{"users":{"renamedFrom":["people"]}}}']);
  write('later.jsonl', ROWS);
  await run('run later.jsonl');
  for (const line of [
    'erase people --key id=1',
    'redact people --set hashColumns=email',
    'expire people --before 0d',
  ]) {
    expect(await run(line)).toMatchObject({ code: 2, stderr: expect.stringContaining('an earlier name of users') });
  }
  expect((await run('expire --before 0d')).stdout.match(/history of \w+/g)).toEqual(['history of users']);
});

test('verify compares state with an export by type, lists the keys that differ, and exits with 1', async () => {
  const { run, write } = await shop();
  write('same.csv', ['ID,total', '3,3.00', '1,1.5', '2,2']);
  expect(await run('verify people --against same.csv')).toEqual({
    code: 0,
    stdout: '',
    stderr: 'Not compared, since the export lacks them: email.\nstate: 3 rows, equal to the export.\n',
  });
  write('other.jsonl', [ROWS[0].replace('1.50', '1.51'), ROWS[2], '{"id":10,"email":null,"total":0}']);
  expect(await run('verify people --against other.jsonl')).toMatchObject({
    code: 1,
    stdout: 'state: differing {"id":"1"} in "total"\nstate: extra {"id":"2"}\nstate: missing {"id":"10"}\n',
  });
  write('cut.jsonl', [ROWS[0], '{"id":2,']);
  expect(await run('verify people --against cut.jsonl')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('cannot be read'),
  });
});

test('verify warns of an export in which a key repeats, unless it is one of changes', async () => {
  const { run, write } = await shop();
  write('twice.csv', ['id,total', '1,9', '1,1.5', '2,2', '3,3', '4,0']);
  expect((await run('verify people --against twice.csv --set where=double(row.total)>0.0')).stderr).toMatch(
    /^Warning: the export has 1 row with the key of another.*\n.*\nstate: 3 rows, equal/,
  );
  write('changes.jsonl', [ROWS[0], '{"_meta":{"op":"d"},"id":1}', ...ROWS]);
  expect((await run('verify people --against changes.jsonl')).stderr).toBe('state: 3 rows, equal to the export.\n');
});

test('verify tells null from an empty string wherever the export can', async () => {
  const { run, write } = await shop({ '2026-01-01': ['{"id":"a","note":null}', '{"id":"b","note":""}'] });
  write('same.csv', ['id,note', 'a,', 'b,']);
  expect((await run('verify people --against same.csv')).code).toBe(0);
  write('marked.csv', ['id,note', 'a,\\N', 'b,']);
  expect((await run('verify people --against marked.csv')).stderr).toContain("add --set 'csvNull=\\N'");
  write('copy.csv', ['id,note', 'a,""', 'b,']);
  expect((await run('verify people --against copy.csv --set csvNull=""')).stderr).toContain('2 differing');
  expect((await run('verify people --against same.csv --set csvNull=""')).code).toBe(0);
  write('other.csv', ['id,note', 'a,', 'b,NULL']);
  expect((await run('verify people --against other.csv --set csvNull=NULL')).stderr).toContain('2 differing');
  write('quoted.csv', ['"id","note"', '"a","NULL"', '"b",""']);
  expect((await run('verify people --against quoted.csv --set csvNull=NULL')).stderr).toContain(
    'add --set csvQuotedNull=true',
  );
  write('swapped.jsonl', ['{"id":"a","note":""}', '{"id":"b","note":null}']);
  expect((await run('verify people --against swapped.jsonl')).stderr).toContain('2 differing');
});

test('verify takes an empty cell for null in a hashed column too', async () => {
  const { run, write } = await shop();
  const hashed = '--set hashColumns=note --set defaultTable=notes';
  write('notes.jsonl', ['{"id":"a","note":null}', '{"id":"b","note":"x"}']);
  await run(`run notes.jsonl ${hashed}`);
  write('notes.csv', ['id,note', 'a,', 'b,']);
  expect((await run(`verify notes --against notes.csv ${hashed}`)).stdout).toBe(
    'state: differing {"id":"b"} in "note"\n',
  );
});

test('verify reads plain rows as plain, although they look like changes', async () => {
  const { run, write } = await shop();
  const plain = '--set inputFormat=plain --set defaultTable=jobs';
  write('jobs.csv', ['Op,id', 'D,1', 'I,2']);
  await run(`run jobs.csv ${plain}`);
  expect((await run(`verify jobs --against jobs.csv ${plain}`)).stderr).toBe('state: 2 rows, equal to the export.\n');
});

test('erase and verify refuse to hash without the secret of the writers', async () => {
  const { cwd, run } = await shop();
  const hashing = '--set defaultTable=hashed --set hashColumns=email';
  const env = { LAKEMARK_LAKE: 'lake', LAKEMARK_FLAGS: 'flags.json', LAKEMARK_HASH_SECRET: 'x'.repeat(32) };
  await lakemark(`run 2026-01-01.jsonl ${hashing}`.split(' '), { cwd, env });
  for (const line of ['erase hashed --match email=a@x.org --yes', 'verify hashed --against 2026-01-01.jsonl']) {
    expect(await run(`${line} ${hashing}`)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('hash with a secret. Set LAKEMARK_HASH_SECRET'),
    });
  }
  expect(await run('erase hashed --match email=a@x.org --yes')).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('hashed under other flags'),
  });
});

test('log objects that something else has removed are told of by state, query and status, and expired ones are not', async () => {
  const { cwd, run } = await shop({ '2026-01-01': [ROWS[0]], '2026-01-02': ROWS, '2026-01-03': [ROWS[2]] });
  const readers = () => Promise.all(['state people', 'query FROM\tpeople_current', 'status'].map(run));
  expect((await run('expire --before 2026-01-03 --yes')).stdout).toContain('1 of those left empty and deleted');
  for (const { stdout, stderr } of await readers()) expect(stdout + stderr).not.toContain('Warning');
  expect(await run('state people --as-of 2026-01-01')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('has expired'),
  });

  const folder = join(cwd, 'lake/log/people/lakemark_date=2026-01-02');
  const [name] = readdirSync(folder);
  rmSync(folder, { recursive: true });
  for (const { stdout, stderr } of await readers())
    expect(stdout + stderr).toMatch(new RegExp(`people has lost 1 log object, such as .*${name}`));
  expect((await run('expire people --before 0d --yes')).code).toBe(2);

  rmSync(join(cwd, 'lake/log'), { recursive: true });
  for (const { stdout, stderr } of await readers()) expect(stdout + stderr).toContain('people has lost 2 log objects');
});

test('an empty cell equals null beside a computed column, and a table that a filter has left empty equals its log', async () => {
  const cwd = scratch();
  const flags = { primaryKey: ['id'], tableFormats: ['delta'], computedColumns: { n: 'int(row.id) * 2' } };
  writeFileSync(join(cwd, 'flags.json'), JSON.stringify({ ...flags, tables: { none: { where: 'false' } } }));
  for (const name of ['rooms.jsonl', 'none.jsonl']) writeFileSync(join(cwd, name), '{"id":1,"room":null}\n');
  for (const name of ['export.csv', 'export.txt']) writeFileSync(join(cwd, name), 'id,room\n1,\n');
  const run = (...args) => lakemark([...args, '--lake', 'lake', '--flags', 'flags.json'], { cwd });
  await run('run', 'rooms.jsonl');
  await run('run', 'none.jsonl', '--set', 'primaryKey=');
  for (const name of ['export.csv', 'export.txt'])
    expect(await run('verify', 'rooms', '--against', name)).toMatchObject({ code: 0, stdout: '' });
  expect((await run('verify', 'rooms', '--against', 'export.csv', '--as-of', '2026-01-01')).stderr).toMatch(
    /^Warning: --as-of leaves out a backfill/,
  );
  expect(await run('verify', 'none')).toMatchObject({ code: 0, stderr: 'delta changes: 0 rows, equal to the log.\n' });
  rmSync(join(cwd, 'lake/log/rooms'), { recursive: true });
  expect(await run('verify', 'rooms')).toMatchObject({ code: 1, stderr: expect.stringContaining('not compared') });
});
