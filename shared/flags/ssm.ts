import { GetParametersByPathCommand, PutParameterCommand, type SSMClient } from '@aws-sdk/client-ssm';
import { type FlagsDocument, FlagsError, parseDocument } from './parse.ts';
import { isDocument } from './settings.ts';
import type { FlagsSource } from './source.ts';

/**
 * `<path>/flags` is one JSON document, so that flags which depend on each other change together. Each parameter under
 * `<path>/tables/` holds further entries of `tables`, for rules that outgrow it.
 */
export function ssmFlags(client: SSMClient, location: string): FlagsSource {
  const path = location.replace(/\/+$/, '');
  if (!path.startsWith('/')) throw new FlagsError(`"ssm:${location}" is no SSM path: write it as ssm:/lakemark/prod`);
  const main = `${path}/flags`;

  async function load(): Promise<{ flags: FlagsDocument; extras: Map<string, FlagsDocument> }> {
    // One request for the whole path would page through the deployed copy too. A deploy that moves a rule out of the
    // main parameter writes the other first, so in this order no reading misses it.
    const texts = await parametersUnder(client, path, false);
    const extras = await parametersUnder(client, `${path}/tables`, true);
    const text = texts.get(main);
    if (text === undefined) throw new FlagsError(`The SSM parameter ${main} does not exist. Create it with {} in it`);
    return {
      flags: parseDocument(text, main),
      extras: new Map([...extras].sort().map(([name, rules]) => [name, parseDocument(rules, name)])),
    };
  }

  async function putIfChanged(Name: string, before: FlagsDocument, after: FlagsDocument): Promise<void> {
    const Value = parameterText(after);
    if (Value === parameterText(before)) return;
    await client.send(new PutParameterCommand({ Name, Value, Overwrite: true, Tier: 'Intelligent-Tiering' }));
  }

  return {
    location: `ssm:${path}`,
    async read() {
      const { flags, extras } = await load();
      if (extras.size === 0 || !isDocument(flags.tables ?? {})) return flags;
      const tables = rulesOf(flags);
      for (const rules of extras.values()) {
        for (const [pattern, rule] of Object.entries(rules)) tables.set(pattern, joined(tables.get(pattern), rule));
      }
      return { ...flags, tables: Object.fromEntries(tables) };
    },
    /** Each rule goes back to the parameter that it came from. */
    async write(document) {
      const { flags, extras } = await load();
      const tables = rulesOf(document);
      for (const [name, rules] of extras) {
        const own = [...tables].filter(([pattern]) => Object.hasOwn(rules, pattern));
        for (const [pattern] of own) tables.delete(pattern);
        await putIfChanged(name, rules, Object.fromEntries(own));
      }
      await putIfChanged(main, flags, {
        ...document,
        tables: tables.size > 0 ? Object.fromEntries(tables) : undefined,
      });
    },
  };
}

/** A document as a parameter's value. SSM refuses `{{`, which in JSON can only be inside a string. */
export function parameterText(document: object): string {
  return JSON.stringify(document).replace(/\{(?=\{)/g, '\\u007b');
}

/**
 * A rule that was set by hand and then deployed lies in two parameters. The deployed one wins, but nothing that either
 * hides is published.
 */
function joined(byHand: unknown, deployed: unknown): unknown {
  if (!isDocument(byHand) || !isDocument(deployed)) return deployed;
  const rule = { ...byHand, ...deployed };
  for (const flag of ['excludeColumns', 'hashColumns']) {
    const [first, second] = [byHand[flag], deployed[flag]];
    if (Array.isArray(first) && Array.isArray(second)) rule[flag] = [...new Set([...second, ...first])];
  }
  return rule;
}

function rulesOf(document: FlagsDocument): Map<string, unknown> {
  return new Map(Object.entries(isDocument(document.tables) ? document.tables : {}));
}

async function parametersUnder(client: SSMClient, Path: string, Recursive: boolean): Promise<Map<string, string>> {
  const texts = new Map<string, string>();
  let NextToken: string | undefined;
  // A page may be empty and still not be the last.
  do {
    const page = await client.send(
      new GetParametersByPathCommand({ Path, Recursive, WithDecryption: true, NextToken }),
    );
    for (const { Name = '', Value = '' } of page.Parameters ?? []) texts.set(Name, Value);
    NextToken = page.NextToken;
  } while (NextToken);
  return texts;
}
