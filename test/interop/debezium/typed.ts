import { cpSync, mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { catalogNames } from '../../../shared/sql/definitions.ts';
import { printed } from '../state/engines.ts';
import { askSpark } from '../state/spark.ts';

const FLAGS = ['sourceTypes=true', 'tableFormats=iceberg,delta', 'variantTypeEnabled=true', 'allowIcebergV3=true'];

/**
 * Compacts a copy of one table's log with `sourceTypes`. In Spark, both formats and the view of the log must then have
 * these types, the same rows and nothing rescued. Returns the answer to a query of the table's current state.
 */
export async function askTyped(parent, lake, table, { types, query }) {
  const copy = mkdtempSync(join(parent, 'typed-'));
  for (const path of ['lakemark.json', `log/${table}`])
    cpSync(join(lake.uri, path), join(copy, path), { recursive: true });
  const options = ['--lake', copy, ...FLAGS.flatMap((flag) => ['--set', flag])];
  await printed('compact', ...options);

  const columns = types.split(/,\s+/).map((each) => each.split(' '));
  const names = catalogNames(table);
  const relations = [names.log, `lake.changes.\`${table}\``, `delta.\`${copy}/tables/delta/changes/${table}\``];
  const typesOf = (from) => `SELECT array(${columns.map(([name]) => `typeof(${name})`)}) FROM ${from} LIMIT 1`;
  // What a delete inherits depends on its batch, so two deliveries of one may differ.
  const rowsOf = (from) =>
    `SELECT concat_ws(' ', count(*), count(_rescued), bit_xor(xxhash64(_meta.uuid, to_json(struct(${columns.map(([name]) => name)}))))) FROM ${from} WHERE _meta.op <> 'd'`;
  const script = await printed('sql', table, '--engine', 'spark', ...options);
  const answers = await askSpark(
    parent,
    script,
    [...relations.map(typesOf), ...relations.map(rowsOf), query(names.current)],
    copy,
  );

  expect(answers.slice(0, 3).flat()).toEqual(relations.map(() => columns.map(([, type]) => type)));
  const [view, ...tables] = answers.slice(3, 6).flat();
  expect(view).toMatch(/^[1-9]\d+ 0 /);
  expect(tables).toEqual([view, view]);
  return answers[6];
}
