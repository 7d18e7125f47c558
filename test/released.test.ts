// What users' programs are written against. These lists may grow; nothing in them may change or go.
// The construct's props and the logical ids of its stateful resources are pinned in test/infra.
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import * as root from '../index.ts';
import { CONTEXT_NAMES } from '../infra/context.ts';
import { DEFAULT_FLAGS, FLAG_NAMES } from '../shared/flags/schema.ts';
import * as pipeline from '../shared/index.ts';
import { INPUT_DOUBTS } from '../shared/model/change.ts';
import { COLUMN } from '../shared/model/columns.ts';
import { ENV } from '../shared/model/environment.ts';
import { METRIC } from '../shared/model/metrics.ts';
import { REFUSAL_CODES } from '../shared/model/outcome.ts';
import { allCommands, lakemark } from './support/cli.ts';

const listed = (names) => [...names].sort().join(' ');

test('the exports', () => {
  const types = ['index.ts', 'shared/index.ts'].flatMap((path) =>
    [...readFileSync(path, 'utf8').matchAll(/export type {([^}]+)}|\btype (\w+)/g)].flatMap(([, many, one]) =>
      (many ?? one).match(/\w+/g),
    ),
  );
  expect({
    paths: listed(Object.keys(JSON.parse(readFileSync('package.json', 'utf8')).exports)),
    root: listed(Object.keys(root)),
    pipeline: listed(Object.keys(pipeline)),
    types: listed(types),
  }).toMatchInlineSnapshot(`
    {
      "paths": ". ./flags.schema.json ./package.json ./pipeline ./transform",
      "pipeline": "FlagsError FolderStore MemoryStore S3Store enrich ingest parseFlags",
      "root": "FlagsError FolderStore Lakemark MemoryStore S3Store enrich ingest parseFlags",
      "types": "BucketSource ByteRange EnrichOptions Enriched Flags FlagsInput IngestOptions KafkaSource LakemarkProps ObjectStore OpenObject Pin RefusalCode SchemaRegistry SkipReason StoredObject Summary Warning WarningCode",
    }
  `);
});

test('what a transform is written against', () => {
  const source = readFileSync('shared/ingest/transform/contract.ts', 'utf8');
  expect(
    listed([...source.matchAll(/^export \w+ (\w+)|^ {2}readonly (\w+)/gm)].map(([, a, b]) => a ?? b)),
  ).toMatchInlineSnapshot(
    `"Prepare RetryLater Row Transform TransformContext TransformModule TransformResult Value before default op origin partial prepare properties publishTime source table transport"`,
  );
});

test("the construct's members, and the app's settings", () => {
  const source = readFileSync('infra/lakemark.ts', 'utf8');
  const members = [...source.matchAll(/^ {2}(?:readonly )?(\w+)[:(]/gm)].map(([, name]) => name);
  expect([listed(members), listed(CONTEXT_NAMES)]).toMatchInlineSnapshot(`
    [
      "alarms constructor dashboard databaseName deadLetterQueue encryptionKey failureBucket flagsPath functions grantErase grantRead grantReadQuarantine grantTransform lakeBucket lakeUri landingBucket metric metricEventsQuarantined metricLag metricRowsWritten streams workGroupName",
      "alarmTopicArn batchSize batchWindowSeconds compactionConcurrency compactionMemoryMiB compactionMinutes createEncryptionKey dynamoStreamArns encryptionKeyArn enhancedFanOut flags hashSecretArn lake memoryMiB mskTopics name parallelizationFactor reservedConcurrency s3Concurrency schemaRegistry sources startingPosition streamArns transform transformEnvironment vpc",
    ]
  `);
});

test('the codes of skips and warnings', () => {
  const source = readFileSync('shared/model/outcome.ts', 'utf8');
  const codesOf = (type) => listed(new RegExp(`export type ${type} =([^]*?');`).exec(source)[1].match(/(?<=\| ')\w+/g));
  expect([codesOf('SkipReason'), codesOf('WarningCode'), listed(INPUT_DOUBTS)]).toMatchInlineSnapshot(`
    [
      "acknowledgement control_message empty_object empty_row erased filtered heartbeat lifecycle_expiry logical_message manifest object_removed object_replaced other_notification own_output repeated_header schema_change sink_keys_or_headers table_skipped test_event title_row tombstone transaction_marker",
      "ddl_not_applied delete_not_applied delete_without_key export_misnamed hash_secret_changed key_changed key_missing key_not_in_row order_mixed order_shows_excluded order_unknown partial_key_change position_went_back rename_clash route_unknown rule_not_applied transform_copied_row transform_lacked_columns transform_left_column unreadable_position update_not_applied",
      "encoding_assumed folders_merged null_as_text null_in_quotes unknown_producer",
    ]
  `);
});

test('the commands, each of which the program lists and explains with an example', async () => {
  const commands = await allCommands();
  const { stdout } = await lakemark(['--help']);
  for (const [name, { help }] of commands) {
    expect(stdout).toContain(`\n  ${name.split(' ')[0]} `);
    expect(help).toMatch(new RegExp(`Examples?:\\n[^]*lakemark ${name}`));
  }
  expect(
    [...commands].map(([name, { args, options }]) => [name, ...args, ...options].join(' ')),
  ).toMatchInlineSnapshot(`
    [
      "compact --flags --set --lake --table --rebuild",
      "dismiss id... --flags --set --lake --undo",
      "enrich ?input... --flags --set --transform",
      "erase table --flags --set --key --match --keys --matches --no-hash-secret --lake --database --yes --json",
      "expire ?table --flags --set --before --drop-keyless --lake --database --yes --json",
      "flags",
      "flags get ?name --flags --set --table --stored",
      "flags set name=value... --flags --set --dry-run",
      "flags check --flags --set",
      "generate-event trigger file --flags --set --name --key",
      "invoke function --flags --set --event --lake --bucket --transform",
      "put input... --flags --set --stream",
      "query sql --flags --set --lake --as-of --json",
      "redact table --flags --set --no-hash-secret --lake --database --yes --json",
      "replay --flags --set --lake --code --since --discard --failures --dead-letters --no-hash-secret --transform --no-transform --dry-run --json",
      "resync table --flags --set --lake --reload --since --source-clock",
      "run input... --flags --set --lake --no-hash-secret --transform --no-transform --json",
      "sql table --flags --set --engine --lake --key --as-of --apply --database",
      "state table --flags --set --lake --key --include-deleted --as-of --not-before --not-after",
      "status --flags --set --lake --json --exact --quarantine",
      "verify table --flags --set --lake --against --key --as-of --no-hash-secret --transform --no-transform --json",
    ]
  `);
});

test('the flags and their defaults', () => {
  expect(
    FLAG_NAMES.map((name) => `${name}=${JSON.stringify(DEFAULT_FLAGS[name]) ?? ''}`).join(' '),
  ).toMatchInlineSnapshot(
    `"softDelete=true historyMode=false includeFullSourceTableName=false includeSourceMetadata=false staticColumns={} persistExtraMetadata=false persistKey=false variantTypeEnabled=false tableEvolveSchemaEnabled=true allowIcebergV3=false tableFormats=[] currentTables=false keepDeletedRows=false notBefore= notAfter= sourceTypes=false columnTypes={} sourceTag= sourceDatabase= primaryKey= allowRepeatedKeys=false epoch=0 skip=false renameColumns={} deleteWhen= orderBy= where= routeTo= computedColumns={} renamedFrom=[] includeColumns= excludeColumns=[] hashColumns=[] compression="gzip" asSnapshot=false objectsAsRows=false csvColumns= csvHeader= csvNull= csvQuotedNull= encoding= tombstonesAsDeletes=false partialUpdates=false nullMeansUnchanged= $schema= inputFormat="auto" defaultTable= tableFolders= tables={}"`,
  );
});

test('the columns, environment variables, metrics and quarantine codes', () => {
  expect([COLUMN, ENV, METRIC, REFUSAL_CODES].map((names) => listed(Object.values(names)))).toMatchInlineSnapshot(`
    [
      "__artie_db_updated_at __artie_delete __artie_full_source_table_name __artie_only_set_delete __artie_operation __artie_source_metadata __artie_updated_at __key __meta _meta _rescued flow_published_at lakemark_date",
      "LAKEMARK_BUCKETS LAKEMARK_COMPACTION_QUEUE_URL LAKEMARK_FLAGS LAKEMARK_FLAGS_MAX_AGE LAKEMARK_GLUE_DATABASE LAKEMARK_HASH_SECRET LAKEMARK_HASH_SECRET_ARN LAKEMARK_LAKE LAKEMARK_QUEUE_URL LAKEMARK_SCHEMA_REGISTRY_SECRET_ARN LAKEMARK_SCHEMA_REGISTRY_URL LAKEMARK_SERVICE LAKEMARK_TRANSFORM",
      "CompactionLag EventsQuarantined EventsRead EventsSkipped InvalidFlags Lag RowsCompacted RowsRepaired RowsWritten StateWarnings StorageFailures ValuesRescued",
      "corrupt_wrapper excluded_key expression_failed incomplete_event invalid_avro invalid_csv invalid_encoding invalid_event invalid_json invalid_parquet limit_exceeded not_an_object object_missing schema_unknown transform_failed unsupported_format wrong_format",
    ]
  `);
});
