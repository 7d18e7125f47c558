// Rows from before a change of flags, and that the command which `status` names ends the warning.
import { expect, test, vi } from 'vitest';
import { withOptions } from '../../cli/options.ts';
import { nextStep } from '../../cli/status-report.ts';
import { ingest } from '../../shared/index.ts';
import { MemoryStore } from '../../shared/store/memory.ts';
import { commands } from './commands.ts';
import { ANN, BO, change, lakeWith, only } from './warned.ts';

test.for(['excludeColumns=name', 'hashColumns=name', 'includeColumns=id,prefs', 'excludeColumns=prefs.phone'])(
  'rows from before %s are warned of until they are redacted',
  async (rule) => {
    const row = { id: 1, name: 'Ann', prefs: { phone: '555' } };
    const { lakemark, warnings, set } = await lakeWith([change('c', 1, row)], { staticColumns: { region: 'eu' } });
    set(rule);
    await lakemark.send([change('u', 2, row)]);
    expect(await warnings()).toEqual(only(/still show .* in (name|prefs)\. Run "lakemark redact t"/));
    await commands(lakemark, 't').redact();
    expect(await warnings()).toEqual([]);
  },
);

test.for([
  ["where=row.name != 'Bo'", /where would keep out 1 row/],
  ['computedColumns.twice=row.id * 2', /twice is missing from 2 rows/],
])('rows from before %s are warned of, and so is the empty table during the reload', async ([flag, warning]) => {
  const events = [change('c', 1, ANN), change('c', 2, BO)];
  const { lakemark, warnings, set, reload } = await lakeWith(events);
  set(flag);
  expect(await warnings()).toEqual(only(warning));
  await reload();
  expect(await warnings()).toEqual(only(/^t was emptied for a reload/));
  await lakemark.send(events);
  expect(await warnings()).toEqual([]);
});

test.for([{ hashColumns: ['name'] }, { computedColumns: { name: "'x'" } }])(
  'a filter is not tried on a value that %j has changed',
  async (flags) => {
    const { warnings } = await lakeWith([change('c', 1, ANN)], { where: "row.name == 'Ann'", ...flags });
    expect(await warnings()).toEqual([]);
  },
);

test('the results of an earlier expression are warned of, until their rows are sent again', async () => {
  const { lakemark, warnings, set } = await lakeWith([change('c', 1, ANN)], {
    computedColumns: { n: 'row.shop * 1.5' },
  });
  set('computedColumns.n=1.5 * row.shop');
  expect(await warnings()).toEqual([]);
  set('computedColumns.n=row.shop * 2');
  expect(await warnings()).toEqual(only(/n has the result of an earlier expression in 1 row/));
  await lakemark.send([change('u', 2, ANN)]);
  expect(await warnings()).toEqual([]);
});

test.for(['where=', "where=row.name != ''"])('rows that a filter kept out are missed after %s', async (setting) => {
  const events = [change('c', 1, ANN), change('c', 2, BO)];
  const { lakemark, warnings, set, reload } = await lakeWith(events, { where: "row.name == 'Ann'" });
  expect(await warnings()).toEqual([]);
  set(setting);
  expect(await warnings()).toEqual(only(/may lack rows that an earlier where kept out/));
  await reload();
  await lakemark.send(events);
  expect(await warnings()).toEqual([]);
});

test('a command that status quotes has the options that status was given, but for those of the environment', () => {
  const options = { lake: 'my lake', flags: 'f.json', set: ['epoch=1'] };
  expect(withOptions('"lakemark redact t", "lakemark flags set a=b" or "lakemark expire"', options)).toBe(
    `"lakemark redact t --lake 'my lake' --flags f.json --set epoch=1", "lakemark flags set a=b --flags f.json" or "lakemark expire"`,
  );
  vi.stubEnv('LAKEMARK_LAKE', 'lake');
  const step = nextStep('invalid_json', { lake: 'lake', flags: 'f.json' });
  vi.unstubAllEnvs();
  expect(step).toContain('"lakemark replay --code invalid_json --discard --flags f.json"');
});

test.for([
  ['snn', 1],
  ['sns', 1],
  ['ssn_', 1],
  ['isn', 0],
])('excludeColumns=%s beside a stored ssn gives %i warnings', async ([column, count]) => {
  const { warnings } = await lakeWith([change('c', 1, { id: 1, ssn: '1', isn: '2' })], { excludeColumns: [column] });
  expect(await warnings()).toEqual(Array(count).fill(expect.stringContaining('Did you mean "ssn"?')));
});

test("a batch of deletes says nothing of a column rule's spelling", async () => {
  const unmatched = async (event) =>
    (await ingest(JSON.stringify(event), { lake: new MemoryStore(), flags: { excludeColumns: ['ssn'] } }))
      .unmatchedColumns;
  expect([await unmatched(change('d', 1, { id: 1 })), await unmatched(change('c', 1, ANN))]).toEqual([[], ['ssn']]);
});

test('an earlier result is told from a new one that a double would round to the same', async () => {
  const { warnings, set } = await lakeWith([change('c', 1, ANN)], {
    computedColumns: { n: 'row.id + 9007199254740991' },
  });
  set('computedColumns.n=row.id + 9007199254740992');
  expect(await warnings()).toEqual(only(/n has the result of an earlier expression in 1 row/));
});
