// `npm start`: an example shop's changes go through the deployed handlers into a local lake, and end as its current
// tables. Each step is a command that you can run yourself.

import { spawnSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import { listLog, listTables, readObjects } from '../../shared/log/read.ts';
import { collect } from '../../shared/model/collections.ts';
import { FolderStore } from '../../shared/store/folder.ts';

const LAKE = 'examples/shop/lake';
const WHERE = `--lake ${LAKE} --flags examples/shop/flags.json`;
const PRODUCTS = 'products/2026-01-01.csv';

/** Runs commands joined by pipes. Exit code 1 says that something was quarantined, as one record here is meant to be. */
function lakemark(...commands: string[]): string {
  console.log(`$ ${commands.map((line) => `npx lakemark ${line}`).join(' \\\n    | ')}`);
  return commands.reduce((input, line) => {
    const { status, stdout, stderr } = spawnSync(process.execPath, ['dist/cli/main.js', ...argumentsOf(line)], {
      input,
      encoding: 'utf8',
    });
    if (status !== 0 && status !== 1) throw new Error(`lakemark ${line} failed:\n${stderr}`);
    return stdout;
  }, '');
}

function argumentsOf(line: string): string[] {
  return [...line.matchAll(/"([^"]*)"|\S+/g)].map(([word, quoted]) => quoted ?? word);
}

function step(title: string): void {
  console.log(`\n## ${title}\n`);
}

rmSync(LAKE, { recursive: true, force: true });

step('Debezium and Estuary events come through Kinesis, some out of order and one cut short');
console.log(lakemark('generate-event kinesis examples/shop/changes.jsonl', `invoke kinesis --event - ${WHERE}`).trim());

step('A CSV file lands in S3');
console.log(
  lakemark(
    `generate-event s3 examples/shop/landing/${PRODUCTS} --key ${PRODUCTS}`,
    `invoke s3 --event - --bucket landing=examples/shop/landing ${WHERE}`,
  ).trim(),
);

step('Compaction keeps the orders as the shop has them, in Iceberg');
lakemark(`compact ${WHERE}`);

step('The current orders: the late "paid" does not undo "shipped", and the deleted order stays deleted');
console.log(
  lakemark(
    `query "SELECT id, total, status, placed_on FROM shop.public.orders_current ORDER BY id" ${WHERE}`,
  ).trimEnd(),
);

step('The log has every change');
const lake = new FolderStore(LAKE);
const rows: string[] = [];
for await (const { key } of lake.list('log/')) console.log(`${LAKE}/${key}`);
for (const table of await listTables(lake)) {
  for await (const some of readObjects(lake, await collect(listLog(lake, table))))
    rows.push(...some.map((row) => row.text));
}

for (const [title, mark] of [
  ['An update, with its wide id and the last zero of its total intact', '"status":"shipped"'],
  ['A delete that carries its values', '"__artie_delete":true,"__artie_only_set_delete":false'],
  ['A delete that carries only its key', '"__artie_only_set_delete":true'],
] as const) {
  step(title);
  console.log(rows.find((row) => row.includes(mark)));
}

step('The bad record waits in the quarantine, and held nothing up');
console.log(lakemark(`status ${WHERE}`).trimEnd());
