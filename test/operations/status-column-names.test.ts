// Columns that the source renames more than once, or back, or whose old name it gives to another.
import { describe, expect, test } from 'vitest';
import { hashOf } from '../../shared/model/hash.ts';
import { commands, holders } from './commands.ts';
import { ANN, change, ddl, inMysql, lakeWith, only } from './warned.ts';

const HASH = expect.stringMatching(/^[0-9a-f]{64}$/);

const settingsIn = (warning) => /"lakemark flags set ([^"]+)"/.exec(warning)[1].split(' ');

describe.for([
  ['with DDL', true],
  ['without DDL', false],
])('%s', ([, isAnnounced]) => {
  /** For each name: the statement that gave it, and a row that has it. */
  const eventsOf = (names) =>
    names.map((name, at) => [
      ...(isAnnounced && at > 0 ? [ddl(2 * at, `RENAME COLUMN ${names[at - 1]} TO ${name}`)] : []),
      (isAnnounced ? inMysql : change)('c', 2 * at + 1, { id: at, [name]: `secret ${at}`, shop: 7 }),
    ]);
  const WAYS = ['a b', 'a b c', 'a b a', 'a b c a', 'a b a c', 'a b c b', 'a b a b'];

  test.for(WAYS)('the names %s become one, by the commands of one status', async (way) => {
    const names = way.split(' ');
    const { warnings, set, state } = await lakeWith(eventsOf(names).flat());
    for (const warning of await warnings()) set(...settingsIn(warning));
    expect(await warnings()).toEqual([]);
    expect(await state()).toEqual(names.map((_, id) => ({ id, [names.at(-1)]: `secret ${id}`, shop: 7 })));
  });

  test.for(WAYS)('the names %s stay one, if each is followed as it comes', async (way) => {
    const names = way.split(' ');
    const { lakemark, warnings, set, state } = await lakeWith([]);
    for (const events of eventsOf(names)) {
      await lakemark.send(events);
      for (const warning of await warnings()) set(...settingsIn(warning));
      expect(await warnings()).toEqual([]);
    }
    // Without DDL, nothing shows that a name which the flags replace has come back.
    const name = isAnnounced ? names.at(-1) : [...new Set(names)].at(-1);
    expect(await state()).toEqual(names.map((_, id) => ({ id, [name]: `secret ${id}`, shop: 7 })));
  });

  describe.for(['excludeColumns', 'hashColumns'])('under %s', (rule) => {
    test.for(WAYS)(
      'a hidden column with the names %s is said to be in the clear, until it is redacted',
      async (way) => {
        const names = way.split(' ');
        const { lakemark, warnings, set, state } = await lakeWith(eventsOf(names).flat(), { [rule]: ['a'] });
        const found = await warnings();
        expect(found).toEqual(only(/took the place of the hidden a, and is stored in the clear.*again with --yes/));
        set(...settingsIn(found[0]));
        await commands(lakemark, 't').redact();
        expect([await warnings(), await holders(lakemark.lake, ['secret '])]).toEqual([[], []]);
        const hashOnce = (id) => (rule === 'hashColumns' ? hashOf(`secret ${id}`, undefined) : undefined);
        expect((await state()).map((row) => row[names.at(-1)])).toEqual(names.map((_, id) => hashOnce(id)));
      },
    );
  });
});

const THERE_AND_BACK = [
  inMysql('c', 1, ANN),
  ddl(2, 'RENAME COLUMN name TO nick'),
  ddl(3, 'RENAME COLUMN nick TO name'),
];
const FOLLOWED = { renameColumns: { name: 'nick' } };

test.for([
  ['at the top', FOLLOWED],
  ['under a pattern', { tables: { 't*': FOLLOWED } }],
  ["in the table's rule", { tables: { t: FOLLOWED } }],
])('a name that has come back can be followed with the entry %s, and stays hidden', async ([, flags]) => {
  const { lakemark, warnings, set, state } = await lakeWith(THERE_AND_BACK, { ...flags, hashColumns: ['nick'] });
  const found = await warnings();
  expect(found).toEqual(only(/its name name back, and renameColumns still makes that nick/));
  set(...settingsIn(found[0]));
  await lakemark.send([inMysql('c', 4, { ...ANN, id: 2 })]);
  expect([await warnings(), await state()]).toEqual([[], [1, 2].map((id) => ({ id, shop: 7, name: HASH }))]);
});

test('a name that the flags have chosen is not asked about, and is kept through the next rename', async () => {
  const kept = await lakeWith(THERE_AND_BACK.slice(0, 2), { renameColumns: { nick: 'name' } });
  expect(await kept.warnings()).toEqual([]);
  const { warnings } = await lakeWith(THERE_AND_BACK.slice(0, 2), { renameColumns: { name: 'title' } });
  expect(settingsIn((await warnings())[0])).toEqual(['tables.t.renameColumns.nick=title']);
});

test('no flag is offered for a name that has passed to another column', async () => {
  const events = [
    inMysql('c', 1, { id: 1, p: 1, p_new: 10 }),
    ddl(2, 'RENAME COLUMN p TO p_old, RENAME COLUMN p_new TO p'),
  ];
  const { lakemark, warnings } = await lakeWith(events);
  expect(await warnings()).toEqual([1, 2].map(() => expect.stringMatching(/before then\. Have those rows sent again/)));
  await lakemark.send([inMysql('u', 3, { id: 1, p_old: 1, p: 10 })]);
  expect(await warnings()).toEqual([]);
});

test('an entry whose old name is used again is warned of, and the hidden column under either name', async () => {
  const events = [inMysql('c', 1, ANN), ddl(2, 'RENAME COLUMN name TO nick, ADD COLUMN name text')];
  const { lakemark, warnings, set } = await lakeWith(events, { ...FOLLOWED, hashColumns: ['name'] });
  await lakemark.send([inMysql('u', 3, { id: 1, shop: 7, nick: 'Ann', name: 'Anne' })]);
  const found = await warnings();
  expect(found).toEqual(only(/some rows have both name and nick.*Name both in the column rule/));
  set(...settingsIn(found[0]));
  expect((await warnings())[0]).toMatch(/nick took the place of the hidden name.*give nick the same column rule/);
  set('hashColumns=name,nick');
  expect(await warnings()).toEqual([]);
});

test('earlier DDL does not hide a rename that came without any', async () => {
  const events = [
    ddl(1, 'ADD COLUMN shop int NOT NULL'),
    inMysql('c', 2, ANN),
    inMysql('c', 3, { id: 2, shop: 7, nick: 'Bo' }),
  ];
  const { warnings } = await lakeWith(events, { hashColumns: ['name'] });
  expect(await warnings()).toEqual(only(/nick took the place of the hidden name/));
});

test('a rename in a table that has no rows uncovers nothing', async () => {
  const { warnings } = await lakeWith([ddl(2, 'RENAME COLUMN name TO nick')], { hashColumns: ['name'] });
  expect(await warnings()).toEqual([]);
});

test('a migration that writes both names for a while is cured by the flag alone', async () => {
  const rows = [{ mail: 'a' }, { mail: 'a', email: 'a' }, { email: 'a' }];
  const { warnings } = await lakeWith(
    rows.map((row, at) => change('u', at + 1, { id: 1, ...row })),
    { renameColumns: { mail: 'email' } },
  );
  expect(await warnings()).toEqual([]);
});

test('without DDL, the order of the columns shows that an old name is used again', async () => {
  const rows = [{ ssn: '1' }, { ssn_old: '1' }, { ssn_old: '1', ssn: '2' }];
  const { warnings, set } = await lakeWith(
    rows.map((row, at) => change('u', at + 1, { id: 1, ...row })),
    { hashColumns: ['ssn'] },
  );
  expect(await warnings()).toEqual(only(/ssn_old took the place of the hidden ssn.*give ssn_old the same column rule/));
  set('renameColumns.ssn=ssn_old');
  expect(await warnings()).toContainEqual(expect.stringMatching(/some rows have both ssn and ssn_old/));
});

test.for(['excludeColumns', 'hashColumns'])(
  'in PostgreSQL a column of %s that gives its name to a new one is said to be in the clear',
  async (rule) => {
    const rows = [
      { id: 1, ssn: '1' },
      { id: 1, ssn_old: '1', ssn: '2' },
    ];
    const warningsOf = async (event) =>
      (
        await lakeWith(
          rows.map((row, at) => event('u', at + 1, row)),
          { [rule]: ['ssn'] },
        )
      ).warnings();
    expect(await warningsOf(change)).toEqual(only(/ssn_old took the place of the hidden ssn/));
    // There it may be a new column before the last.
    expect(await warningsOf(inMysql)).toEqual([]);
  },
);

test('shards that rename a column one after the other are warned of once all have, and at once if it is hidden', async () => {
  const row = (id, name) => change('c', id, { id, [name]: 'x' });
  const during = [1, 2, 3, 4, 5, 6].map((id) => row(id, id % 2 ? 'a' : 'b'));
  const hidden = await lakeWith(during, { hashColumns: ['a'] });
  expect(await hidden.warnings()).toEqual(only(/b took the place of the hidden a/));
  const { lakemark, warnings } = await lakeWith(during);
  await lakemark.send([7, 8, 9, 10, 11, 12].map((id) => row(id, 'b')));
  expect(await warnings()).toEqual(only(/b took the place of a/));
});

test('two columns that one row has had together are not taken for a rename', async () => {
  const rows = [{ a: 1 }, { a: 1, b: 1 }, { a: 1 }, { b: 1 }];
  const { warnings } = await lakeWith(
    rows.map((row, id) => inMysql('c', id + 1, { id, ...row })),
    { hashColumns: ['a'] },
  );
  expect(await warnings()).toEqual([]);
});

test.for([true, false])(
  'a renamed column of includeColumns keeps its older values, and the rows between are named: list edited %s',
  async (isEdited) => {
    const { lakemark, warnings, set, state } = await lakeWith([change('c', 1, ANN)], {
      includeColumns: ['id', 'name'],
    });
    const renamed = (op, lsn) => change(op, lsn, { id: 2, shop: 7, nick: 'Bo' });
    await lakemark.send([renamed('c', 2)]);
    if (isEdited) set('includeColumns=id,nick');
    const [first] = await warnings();
    expect(first).toMatch(/^(?:(?!redact).)*renameColumns\.name=nick/);
    set(...settingsIn(first));
    expect(await warnings()).toEqual(only(/nick is missing from 1 row/));
    await lakemark.send([renamed('u', 3)]);
    expect([await warnings(), (await state()).map(({ nick }) => nick)]).toEqual([[], ['Ann', 'Bo']]);
  },
);

test('a column of includeColumns that the table has never had is not taken for a new name', async () => {
  const { warnings, set } = await lakeWith([change('c', 1, ANN)]);
  set('includeColumns=id,shop,total');
  expect((await warnings())[0]).toMatch(/hide, in name\. Run "lakemark redact t"/);
});
