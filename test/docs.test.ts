// The docs' examples, run. A `console` block is run in an empty folder, and each line after a command must appear in
// its output, with … for any text. In a `sh` block, which may need AWS, the commands and options must exist.
import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { describe, expect, test } from 'vitest';
import { generated } from '../scripts/flags-reference.ts';
import { enrich, parseFlags } from '../shared/index.ts';
import { ENV } from '../shared/model/environment.ts';
import { allCommands, GUARD, PROGRAM, scratch } from './support/cli.ts';

const PAGES = [
  'README.md',
  'CONTRIBUTING.md',
  ...readdirSync('docs')
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
];

const read = (path) => readFileSync(path, 'utf8');
const blocks = (page, language) =>
  [...read(page).matchAll(new RegExp(`^\`\`\`${language}\\n([^]*?)^\`\`\`$`, 'gm'))].map(([, text]) => text);
const everywhere = (language) => PAGES.flatMap((page) => blocks(page, language).map((text) => [page, text]));
const pattern = (line) => new RegExp(line.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&').replaceAll('…', '.*'));

test.each(everywhere('console'))('a transcript in %s is true', (_, transcript) => {
  const cwd = scratch();
  symlinkSync(resolve('examples'), join(cwd, 'examples'));
  const steps = transcript
    .split(/^\$ /m)
    .slice(1)
    .map((step) => step.trimEnd().split('\n'));
  const script = steps.map(([command]) => `${command}\necho "exit $?"`).join('\n');
  writeFileSync(
    join(cwd, 'steps.sh'),
    `exec 2>&1\nlakemark() { "${process.execPath}" --import "${GUARD}" "${PROGRAM}" "$@"; }\n${script}`,
  );
  const results = [...spawnSync('sh', ['steps.sh'], { cwd, encoding: 'utf8' }).stdout.matchAll(/(.*?)^exit (\d+)$/gms)];
  expect(results).toHaveLength(steps.length);
  for (const [at, [, output, code]] of results.entries()) {
    expect(Number(code), output).toBeLessThan(2);
    for (const line of steps[at].slice(1)) expect(output).toMatch(pattern(line));
  }
});

test('every command and option that the docs and the help show exists', async () => {
  const commands = await allCommands();
  const shown = [...PAGES.map(read), ...[...commands.values()].map(({ help }) => help)].join('\n');
  const uses = [...shown.matchAll(/(?:^|[`$]|npx|\|) *lakemark ([a-z][a-z-]*(?: (?:get|set|check)\b)?)([^`|\n]*)/gm)];
  expect(uses.length).toBeGreaterThan(40);
  for (const [line, name, rest] of uses) {
    expect([...commands.keys()], line).toContain(name);
    expect([...commands.get(name).options, '--help'], line).toEqual(
      expect.arrayContaining(rest.match(/(?<= )--[a-z-]+/g) ?? []),
    );
  }
});

test("the README's event gives the README's row", async () => {
  const [event, row] = blocks('README.md', 'json');
  const { rows } = await enrich(event, { flags: { primaryKey: ['id'] } });
  expect(rows[0]).toMatch(pattern(row.replace(/\n */g, '')));
});

test('every TypeScript example is a file that is compiled, and the one for the library runs', () => {
  const files = readdirSync('examples', { recursive: true }).filter((name) => name.endsWith('.ts'));
  for (const [, text] of everywhere('ts')) expect(files.map((name) => read(`examples/${name}`))).toContain(text);
  const { stdout } = spawnSync(process.execPath, ['--import', 'tsx', 'examples/library/ingest.ts'], {
    encoding: 'utf8',
  });
  expect(stdout).toMatch(/^{"id":9007199254740993,"total":19.90,.*\n{ orders: 1 }\n$/);
});

describe('the reference', () => {
  test.each(Object.entries(generated()))('%s is up to date with the schema (npm run docs)', (path, content) => {
    expect(read(path)).toBe(content);
  });

  test('shows valid flags, and every environment variable', () => {
    expect(parseFlags(JSON.parse(blocks('docs/flags.md', 'json')[0])).historyMode).toBe(true);
    for (const name of Object.values(ENV)) expect(read('docs/cli.md')).toContain(`| \`${name}\` |`);
  });
});

test.each(PAGES)('the links in %s lead somewhere', (page) => {
  for (const [link, path, anchor] of read(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)) {
    const target = path ? join(dirname(page), path) : page;
    expect(existsSync(target), link).toBe(true);
    if (!anchor) continue;
    const anchors = read(target)
      .match(/^#+ .*/gm)
      .map((title) =>
        title
          .toLowerCase()
          .replace(/^#+ |[^\w -]/g, '')
          .replaceAll(' ', '-'),
      );
    expect(anchors, link).toContain(anchor);
  }
});

test.for(['postgresql', 'mysql', 'mongodb'])('the settings for %s in the docs are those that are tested', (name) => {
  const lines = readFileSync(`examples/debezium/${name}.properties`, 'utf8').split('\n');
  const settings = lines.filter((line) => line !== '' && !line.startsWith('#')).join('\n');
  expect(readFileSync('docs/debezium.md', 'utf8')).toContain(`properties\n${settings}\n\`\`\``);
});
