import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { oneWaySteps } from '../../cli/flags/one-way.ts';
import { parseFlags } from '../../shared/flags/parse.ts';
import { lakemark, scratch } from '../support/cli.ts';

function flagsFile(document) {
  const path = join(scratch(), 'flags.json');
  writeFileSync(path, JSON.stringify(document));
  return {
    flags: (...args) => lakemark(['flags', ...args, '--flags', path]),
    stored: () => JSON.parse(readFileSync(path, 'utf8')),
  };
}

test('flags that need each other are set together, and alone are refused unwritten', async () => {
  const { flags, stored } = flagsFile({ historyMode: true });
  const alone = await flags('set', 'persistExtraMetadata=true');
  expect([alone.code, stored()]).toEqual([2, { historyMode: true }]);
  expect(alone.stderr).toContain('set variantTypeEnabled to true');

  const together = await flags('set', 'persistExtraMetadata=true', 'variantTypeEnabled=true', 'historyMode=');
  expect([together.code, stored()]).toEqual([0, { persistExtraMetadata: true, variantTypeEnabled: true }]);
  expect(together.stderr).toContain('historyMode: true -> unset\npersistExtraMetadata: unset -> true\n');
});

test('a rule that has no flags left can be removed', async () => {
  const { flags, stored } = flagsFile({ tables: { 'public.users': {}, other: {} } });
  expect((await flags('set', 'tables.public.users=')).stderr).toContain('tables.public.users: {} -> unset\nSaved');
  expect(stored()).toEqual({ tables: { other: {} } });
});

test('a dry run warns of a one-way step and writes nothing', async () => {
  const { flags, stored } = flagsFile({});
  expect((await flags('set', 'allowIcebergV3=true', '--dry-run')).stderr).toMatch(/Warning: .* format 3 for good/);
  expect(stored()).toEqual({});
});

test('invalid flags fail the check, and can still be seen and mended', async () => {
  const { flags } = flagsFile({ softDelet: false });
  expect(await flags('check')).toMatchObject({ code: 2, stderr: expect.stringContaining('Did you mean "softDelete"') });
  expect(JSON.parse((await flags('get', '--stored')).stdout)).toEqual({ softDelet: false });
  await flags('set', 'softDelet=', 'softDelete=false');
  expect(await flags('check')).toMatchObject({ code: 0, stderr: 'The flags are valid.\n' });
});

test("get prints flags that can be read back, or one of them under a table's rules", async () => {
  const document = {
    excludeColumns: ['a'],
    notBefore: '2026-01-31',
    tables: { 'public.*': { excludeColumns: ['b'] } },
  };
  const { flags } = flagsFile(document);
  expect(parseFlags(JSON.parse((await flags('get')).stdout))).toEqual(parseFlags(document));
  expect(JSON.parse((await flags('get', 'excludeColumns', '--table', 'public.users')).stdout)).toEqual(['a', 'b']);
  expect(await flags('get', 'epoc')).toMatchObject({ code: 2, stderr: expect.stringContaining('"epoch"') });
});

test.each([
  [{}, { historyMode: true, primaryKey: ['id'] }, []],
  [{ hashColumns: ['Email'] }, { hashColumns: ['email'] }, []],
  [{ allowIcebergV3: true }, {}, [/format 3 will keep it/]],
  [{ epoch: 2 }, {}, [/rows of epoch 2 will stay in it/]],
  [{ excludeColumns: ['ssn'] }, {}, [/"ssn" will be written in the clear/]],
  [
    {},
    { hashColumns: ['ssn'], tables: { a: {} } },
    [/^if "ssn" is a key column/, /^"ssn" will be hashed in new rows only/],
  ],
  [{ primaryKey: ['id'] }, { primaryKey: ['id'], hashColumns: ['ssn'] }, [/^"ssn" will be hashed/]],
  [{ primaryKey: ['id'] }, { primaryKey: ['id'], hashColumns: ['ID'] }, [/the state forks.*redact TABLE/, /hashed/]],
  [{ hashColumns: ['id'] }, {}, [/the state forks.*resync TABLE --reload/, /in the clear/]],
  [{ tables: { users: { includeColumns: ['id'] } } }, {}, [/for the table "users", every column/]],
  [{}, { tables: { users: { excludeColumns: ['ssn'] } } }, [/until "lakemark redact users"/]],
  [{ primaryKey: ['id'] }, { primaryKey: ['sku'] }, [/reads them under the new primaryKey/]],
  [
    { excludeColumns: ['ssn'] },
    { excludeColumns: ['ssn'], renameColumns: { ssn: 'tax' } },
    [/^"tax" will be left out/],
  ],
  [{ computedColumns: { who: 'row.name' } }, {}, [/old computedColumns/, /keep "who".*lakemark redact/]],
  [{}, { tables: { a: { name: 'b', epoch: 1 } } }, [/epoch 1 will always sort after/, /stay in "a"/]],
])('from %j to %j, the one-way steps are named', (before, after, steps) => {
  expect(oneWaySteps(parseFlags(before), parseFlags(after))).toEqual(steps.map((step) => expect.stringMatching(step)));
});

test('get warns of a rule that may apply to a renamed table, and not when given the name of its source', async () => {
  const { flags } = flagsFile({ tables: { '*.orders': { name: 'orders' }, 'shop.*': { epoch: 1 } } });
  expect(await flags('get', 'epoch', '--table', 'orders')).toEqual({
    code: 0,
    stdout: '0\n',
    stderr: expect.stringMatching(/^Warning: The rule for "shop\.\*" is left out: .*\n$/),
  });
  expect(await flags('get', 'epoch', '--table', 'shop.orders')).toEqual({ code: 0, stdout: '1\n', stderr: '' });
});
