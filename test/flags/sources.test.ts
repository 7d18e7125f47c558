import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { liveFlags } from '../../shared/flags/live.ts';
import { openFlags } from '../../shared/flags/source.ts';
import { ssmFlags } from '../../shared/flags/ssm.ts';
import { scratch } from '../support/cli.ts';

/** Answers with one parameter a page, and an empty page before each. */
function pagedSsm(parameters, fetched = []) {
  return {
    async send({ input }) {
      if (input.Value) return Object.assign(parameters, { [input.Name]: input.Value });
      const under = new RegExp(`^${input.Path}/${input.Recursive ? '.' : '[^/]'}+$`);
      const found = Object.entries(parameters).filter(([name]) => under.test(name));
      fetched.push(...found.map(([name]) => name));
      const pages = found.flatMap(([Name, Value]) => [[], [{ Name, Value }]]);
      const at = Number(input.NextToken ?? 0);
      return { Parameters: pages[at], NextToken: at + 1 < pages.length ? String(at + 1) : undefined };
    },
  };
}

describe('in SSM', () => {
  const stored = () => ({
    '/l/tables/1': '{"b":{"epoch":2}}',
    '/l/flags': '{"historyMode":"true","tables":{"a":{"epoch":1}}}',
    '/l/notes': 'not flags',
  });

  test('every page is read, past empty ones, and further table rules are joined', async () => {
    expect(await ssmFlags(pagedSsm(stored()), '/l/').read()).toEqual({
      historyMode: 'true',
      tables: { a: { epoch: 1 }, b: { epoch: 2 } },
    });
  });

  test('a changed rule is written to the parameter that it came from', async () => {
    const parameters = stored();
    await ssmFlags(pagedSsm(parameters), '/l').write({
      historyMode: 'true',
      tables: { a: { epoch: 1 }, b: { epoch: 3 } },
    });
    expect(parameters).toEqual({ ...stored(), '/l/tables/1': '{"b":{"epoch":3}}' });
  });

  test('a missing parameter is an error and not the defaults', async () => {
    await expect(ssmFlags(pagedSsm({}), '/l').read()).rejects.toThrow('/l/flags does not exist');
  });

  test('the deployed copy is not fetched', async () => {
    const fetched = [];
    await ssmFlags(pagedSsm({ ...stored(), '/l/deployed/flags': '{}' }, fetched), '/l').read();
    expect(new Set(fetched)).toEqual(new Set(Object.keys(stored())));
  });

  test('a rule that was set by hand and then deployed is one rule, which hides what either hides', async () => {
    const parameters = {
      '/l/flags': '{"tables":{"a":{"epoch":1,"primaryKey":["x"],"excludeColumns":["ssn","pin"]}}}',
      '/l/tables/2': '{"a":{"primaryKey":["id"],"excludeColumns":["ssn"]}}',
    };
    const source = ssmFlags(pagedSsm(parameters), '/l');
    const a = { epoch: 1, primaryKey: ['id'], excludeColumns: ['ssn', 'pin'] };
    expect(await source.read()).toEqual({ tables: { a } });

    await source.write({ tables: { a: { primaryKey: ['id'] } } });
    expect(parameters).toEqual({ '/l/flags': '{}', '/l/tables/2': '{"a":{"primaryKey":["id"]}}' });
  });
});

test('a file must exist, and reads back what was written', async () => {
  const source = await openFlags(join(scratch(), 'flags.json'));
  await expect(source.read()).rejects.toThrow('There is no flags file');
  await source.write({ epoch: 4 });
  expect(await source.read()).toEqual({ epoch: 4 });
});

describe('live flags', () => {
  function live(document) {
    const state = { document, time: 0, reads: 0, failures: [] };
    const read = async () => {
      state.reads++;
      return state.document;
    };
    const options = { now: () => state.time, maxAgeMs: 30_000, onFailure: (error) => state.failures.push(error) };
    return Object.assign(state, { flags: liveFlags({ read }, options) });
  }

  test('a change is noticed once the cache is old, and not asked for before', async () => {
    const state = live({ epoch: 1 });
    await state.flags();
    Object.assign(state, { document: { epoch: 2 }, time: 29_999 });
    expect([(await state.flags()).epoch, state.reads]).toEqual([1, 1]);
    state.time = 30_000;
    expect((await state.flags()).epoch).toBe(2);
  });

  test('a warm function keeps its last good flags and reports the bad ones', async () => {
    const state = live({ excludeColumns: ['ssn'] });
    await state.flags();
    Object.assign(state, { document: { excludeColumn: ['ssn'] }, time: 60_000 });
    expect((await state.flags()).excludeColumns).toEqual(['ssn']);
    expect(state.failures).toHaveLength(1);
  });

  test('a cold function fails until the flags are mended', async () => {
    const state = live({ nonsense: 1 });
    await expect(state.flags()).rejects.toThrow('Invalid flags');
    state.document = {};
    expect((await state.flags()).softDelete).toBe(true);
  });
});
