import { execFile } from 'node:child_process';
import { mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { mavenJars, sparkEnv } from '../../support/tools.ts';

/** With these, Spark reads a lake's Delta tables by path and its Iceberg tables in the catalog `lake`. */
export function tableSettings(lake) {
  const jars = [
    ...mavenJars('iceberg', ['org.apache.iceberg:iceberg-spark-runtime-4.1_2.13:1.11.0']),
    ...mavenJars('delta', ['io.delta:delta-spark_4.1_2.13:4.4.1', 'io.delta:delta-storage:4.4.1']),
  ];
  return {
    'spark.driver.extraClassPath': jars.join(':'),
    'spark.databricks.delta.snapshotPartitions': '1',
    'spark.sql.extensions': 'io.delta.sql.DeltaSparkSessionExtension',
    'spark.sql.catalog.spark_catalog': 'org.apache.spark.sql.delta.catalog.DeltaCatalog',
    'spark.sql.catalog.lake': 'org.apache.iceberg.spark.SparkCatalog',
    'spark.sql.catalog.lake.type': 'hadoop',
    'spark.sql.catalog.lake.warehouse': `${lake}/tables/iceberg`,
  };
}

/** Runs a script as `sql` prints it and then the queries, in one Spark session. Gives each query's first column. */
export async function askSpark(parent, script, queries, lake = undefined) {
  const folder = mkdtempSync(join(parent, 'spark-'));
  const statements = [...script.split(';\n').filter((statement) => statement.trim()), ...queries];
  writeFileSync(join(folder, 'in.json'), JSON.stringify(statements));
  const python = join(sparkEnv(), 'bin', 'python');
  await promisify(execFile)(
    python,
    [join(import.meta.dirname, 'spark.py'), 'in.json', 'out.json', JSON.stringify(lake ? tableSettings(lake) : {})],
    {
      cwd: folder,
      env: { ...process.env, SPARK_LOCAL_IP: '127.0.0.1', PYSPARK_PYTHON: python, LC_ALL: 'C.UTF-8' },
      maxBuffer: 2 ** 26,
    },
  );
  return JSON.parse(readFileSync(join(folder, 'out.json'), 'utf8')).slice(-queries.length);
}
