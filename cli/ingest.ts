// What `enrich`, `run` and `replay` share: a pipeline from the options, and telling the user what it did.

import { getHeapSpaceStatistics, setFlagsFromString } from 'node:v8';
import { Option } from 'commander';
import { hashSecretFromEnvironment, registryFromEnvironment } from '../functions/runtime/world.ts';
import { tablesWithEpoch } from '../shared/flags/epochs.ts';
import { inputFlagsIn } from '../shared/flags/of-input.ts';
import type { Flags } from '../shared/flags/schema.ts';
import { applySettings } from '../shared/flags/settings.ts';
import { lakeOutputs } from '../shared/ingest/pipeline/lake-output.ts';
import { LastSeenByTable } from '../shared/ingest/pipeline/last-seen.ts';
import { ingestObject } from '../shared/ingest/pipeline/objects.ts';
import type { Output, Pipeline } from '../shared/ingest/pipeline/pipeline.ts';
import { Report } from '../shared/ingest/pipeline/report.ts';
import { Transformer } from '../shared/ingest/pipeline/transformer.ts';
import type { SchemaRegistry } from '../shared/ingest/registry/registry.ts';
import { WriterTerms } from '../shared/log/writers.ts';
import { ENV } from '../shared/model/environment.ts';
import { UsageError } from '../shared/model/errors.ts';
import type { Body } from '../shared/model/message.ts';
import { counted } from '../shared/model/wording.ts';
import { parseS3Uri } from '../shared/store/location.ts';
import type { ObjectStore } from '../shared/store/store.ts';
import type { Input } from './inputs.ts';
import { type FlagsOptions, type LakeOptions, loadFlags } from './options.ts';
import type { ShowProgress } from './progress.ts';
import { EXIT, say } from './terminal.ts';
import { openTransform, requireTransform, type TransformOptions } from './transform.ts';

const YOUNG_GENERATION_BYTES = 32 * 1024 * 1024;

export async function openPipeline(options: FlagsOptions & TransformOptions, output: () => Output): Promise<Pipeline> {
  const flags = await loadFlags(options);
  const hashSecret = await hashSecretFromEnvironment(readSecret);
  const transformer = options.transform ? new Transformer(await openTransform(options.transform)) : undefined;
  return {
    flags,
    inputFlags: inputFlagsIn(options.set ?? [], flags),
    hashSecret,
    transformer,
    registry: openRegistry(),
    now: Date.now,
    output,
    report: new Report(),
    lastSeen: new LastSeenByTable(),
  };
}

export function openRegistry(): SchemaRegistry {
  return registryFromEnvironment(readSecret);
}

async function readSecret(arn: string): Promise<string> {
  return (await import('../functions/runtime/secret.ts')).readSecret(arn);
}

/** A pipeline into a lake. Only an epoch that is given by `--set` may be lower than the lake's. */
export async function openLakePipeline(options: WriteOptions, lake: ObjectStore): Promise<Pipeline> {
  const terms = new WriterTerms(lake);
  const pipeline = await openPipeline(options, lakeOutputs(lake, terms));
  requireHashSecret(pipeline.flags, pipeline.hashSecret, options);
  await requireTransform(lake, options);
  return { ...pipeline, flags: (await terms.refresh()).raise(pipeline.flags, withOwnEpoch(options)) };
}

/** The patterns of the tables to which `--set` gives an epoch. */
export function withOwnEpoch({ set = [] }: FlagsOptions): string[] {
  return tablesWithEpoch(applySettings({}, set));
}

export interface HashOptions extends LakeOptions {
  readonly hashSecret: boolean;
}

export interface WriteOptions extends HashOptions, TransformOptions {}

/** For a command that hashes values and has no pipeline. */
export async function hashSecretFor(flags: Flags, options: HashOptions): Promise<string | undefined> {
  const secret = await hashSecretFromEnvironment(readSecret);
  requireHashSecret(flags, secret, options);
  return secret;
}

export function noHashSecretOption(): Option {
  return new Option('--no-hash-secret', 'confirms that the deployment of a lake in S3 hashes without a secret');
}

/** Among a deployment's keyed hashes, plain ones could be guessed, and would split each hashed key in two. */
function requireHashSecret(flags: Flags, hashSecret: string | undefined, options: HashOptions): void {
  const hashes = [flags, ...Object.values(flags.tables)].some(({ hashColumns }) => hashColumns?.length);
  if (!parseS3Uri(options.lake) || !hashes || hashSecret !== undefined || !options.hashSecret) return;
  throw new UsageError(
    `The flags hash columns. Set ${ENV.hashSecretArn} to the deployment's secret, or add --no-hash-secret if it has none`,
  );
}

export async function ingestInputs(pipeline: Pipeline, inputs: readonly Input[], show?: ShowProgress): Promise<void> {
  const total = inputs.reduce((sum, { size }) => sum + (size ?? Number.NaN), 0);
  let done = 0;

  function watched(name: string, body: Body): Body {
    const seen = (chunk: Buffer): Buffer => {
      done += chunk.length;
      limitYoungGeneration();
      show?.(`${counted(pipeline.report.read, 'event')}  ${name}`, total ? Math.min(done / total, 1) : undefined);
      return chunk;
    };
    const { ranges } = body;
    return {
      async *[Symbol.asyncIterator]() {
        for await (const chunk of body) yield seen(chunk);
      },
      ranges: ranges && { size: ranges.size, read: (start, end) => ranges.read(start, end).then(seen) },
    };
  }

  // One read of Parquet may last for many batches.
  const output: Pipeline['output'] = () => {
    limitYoungGeneration();
    return pipeline.output();
  };

  for (const input of inputs) {
    const { message, body } = await input.open();
    await ingestObject({ ...pipeline, output }, message, watched(input.name, body));
  }
}

/** Says what needs a look, and sets the exit code. */
export function conclude(report: Report): void {
  const { warnings, unmatchedColumns, quarantined } = report.summary();
  for (const { table, rows, message } of warnings) say(`Warning: in ${table}, ${message} (${counted(rows, 'row')}).`);
  for (const column of unmatchedColumns) {
    say(
      `Warning: a column rule names "${column}", which no row had. Check its spelling, or whether the source has renamed it.`,
    );
  }
  if (quarantined > 0) process.exitCode = EXIT.quarantined;
}

/** The counts, for a person. */
export function saySummary(report: Report, lake: string): void {
  say(`Read ${counted(report.read, 'event')}. ${writtenText(report, lake)}`);
  for (const [table, rows] of report.tables) say(`  ${table}: ${counted(rows, 'row')}`);
  if (report.alreadyPresent > 0 && report.written === 0) {
    say(
      'Stored rows stay as they are. To write a whole table again under other flags, first empty it with "lakemark resync TABLE --reload". "lakemark redact" hides columns.',
    );
  }
  saySkipped(report);
  for (const [code, events] of report.quarantined) {
    say(`Quarantined ${counted(events, 'event')}: ${code}. ${report.reasons.get(code)}`);
  }
  if (report.quarantined.size > 0) say(`See them with "lakemark status --lake ${lake} --quarantine".`);
}

export function saySkipped({ skipped }: Report): void {
  for (const [reason, events] of skipped) say(`Skipped ${counted(events, 'event')}: ${reason}`);
}

export function writtenText(report: Report, lake: string): string {
  const present = report.alreadyPresent > 0 ? `, ${counted(report.alreadyPresent, 'row')} already there` : '';
  return `Wrote ${counted(report.written, 'row')} to ${lake}${present}.`;
}

/**
 * Call it now and then during long work. Node 24 lets the young generation grow to 128 MB, which is more than all else
 * that an ingest holds. Its limit is fixed at start-up, but its growth can still be stopped.
 */
function limitYoungGeneration(): void {
  const young = getHeapSpaceStatistics().find(({ space_name }) => space_name === 'new_space');
  if (young && young.space_size >= YOUNG_GENERATION_BYTES) setFlagsFromString('--semi-space-growth-factor=1');
}
