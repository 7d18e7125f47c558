import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { pathToFileURL } from 'node:url';
import { Argument } from 'commander';
import type { InvocationContext } from '../../functions/runtime/world.ts';
import { bundleOf } from '../../infra/bundles.ts';
import { parseFlags } from '../../shared/flags/parse.ts';
import { ENV } from '../../shared/model/environment.ts';
import { messageOf, UsageError } from '../../shared/model/errors.ts';
import { command, flagsDocument, type LakeOptions, lakeOption, repeated } from '../options.ts';
import { withCodeFolder } from '../scratch.ts';
import { EXIT, print } from '../terminal.ts';
import { runnable, type TransformOptions, transformOption } from '../transform.ts';

type InvokeOptions = LakeOptions & TransformOptions & { event?: string; bucket?: string[] };
type Handler = (event: unknown, context: InvocationContext) => Promise<{ batchItemFailures?: unknown[] } | undefined>;

const TIMEOUT_MS = 900_000;

export default command(
  'invoke',
  'Runs the very bundle that is deployed on one event, and prints its response. Its logs go to standard error.',
  'lakemark invoke kinesis --event event.json --lake lake',
  'lakemark invoke s3 --event event.json --lake lake --bucket landing=./landing',
)
  .addArgument(new Argument('<function>').choices(['kinesis', 's3', 'kafka', 'dynamodb', 'compact']))
  .option('--event <file>', 'the Lambda event, or - for standard input; compact needs none')
  .addOption(lakeOption())
  .option('--bucket <name=folder>', 'reads this bucket from a folder; may be repeated', repeated)
  .addOption(transformOption())
  .action(async (name: string, options: InvokeOptions) => {
    const flags = await flagsDocument(options);
    parseFlags(flags);
    const event = name === 'compact' && !options.event ? {} : await readEvent(options.event);
    const buckets = Object.fromEntries((options.bucket ?? []).map(bucketFolder));

    await withCodeFolder(async ({ uri: scratch }) => {
      await writeFile(join(scratch, 'flags.json'), JSON.stringify(flags));
      process.env[ENV.flags] = join(scratch, 'flags.json');
      process.env[ENV.lake] = options.lake;
      process.env[ENV.buckets] = JSON.stringify(buckets);
      if (options.transform) process.env[ENV.transform] = runnable(options.transform, scratch);
      const response = await withLogsOnStderr(() => runBundle(name, event));
      await print(`${JSON.stringify(response ?? null)}\n`);
      if (response?.batchItemFailures?.length) process.exitCode = EXIT.failure;
    });
  });

async function runBundle(name: string, event: unknown): ReturnType<Handler> {
  const deadline = Date.now() + TIMEOUT_MS;
  try {
    const bundle = pathToFileURL(join(bundleOf(name), 'index.mjs'));
    const { handler } = (await import(bundle.href)) as { handler: Handler };
    return await handler(event, {
      getRemainingTimeInMillis: () => deadline - Date.now(),
      onEnd({ quarantined }) {
        if (quarantined > 0) process.exitCode = EXIT.quarantined;
      },
    });
  } catch (error) {
    // The bundle has its own copy of each class.
    throw error instanceof Error && error.name === 'UsageError' ? new UsageError(error.message) : error;
  }
}

/** A function logs to standard output, which here is kept for its response. */
async function withLogsOnStderr<T>(work: () => Promise<T>): Promise<T> {
  const { write } = process.stdout;
  process.stdout.write = (chunk: string | Uint8Array) => process.stderr.write(chunk);
  try {
    return await work();
  } finally {
    process.stdout.write = write;
  }
}

async function readEvent(file: string | undefined): Promise<unknown> {
  const hint = 'Make one with "lakemark generate-event"';
  if (file === undefined) throw new UsageError(`--event is missing. ${hint}`);
  try {
    return JSON.parse((file === '-' ? await text(process.stdin) : await readFile(file, 'utf8')).replace(/^\ufeff/, ''));
  } catch (error) {
    throw new UsageError(`Cannot read a Lambda event from ${file} (${messageOf(error)}). ${hint}`);
  }
}

function bucketFolder(option: string): [string, string] {
  const [, name, folder] = /^([^=]+)=(.+)$/s.exec(option) ?? [];
  if (!name || !folder) throw new UsageError(`--bucket ${option} is not name=folder, as in --bucket landing=./landing`);
  return [name, folder];
}
