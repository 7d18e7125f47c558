import type { Context } from 'aws-lambda';
import type { Flags } from '../../shared/flags/schema.ts';
import { lakeOutputs } from '../../shared/ingest/pipeline/lake-output.ts';
import { LastSeenByTable } from '../../shared/ingest/pipeline/last-seen.ts';
import type { Pipeline } from '../../shared/ingest/pipeline/pipeline.ts';
import { Report, type Summary } from '../../shared/ingest/pipeline/report.ts';
import { Transformer } from '../../shared/ingest/pipeline/transformer.ts';
import type { TransformModule } from '../../shared/ingest/transform/contract.ts';
import { prepareLake } from '../../shared/log/version.ts';
import { ENV } from '../../shared/model/environment.ts';
import type { ObjectStore } from '../../shared/store/store.ts';
import type { Telemetry } from './telemetry.ts';

/** Everything outside a handler. Entry points build it from the environment; tests pass their own. */
export interface World {
  readonly lake: ObjectStore;
  readonly flags: () => Promise<Flags>;
  readonly hashSecret: () => Promise<string | undefined>;
  readonly transform?: (() => Promise<TransformModule>) | undefined;
  readonly now: () => number;
  readonly telemetry: Telemetry;
}

export interface InvocationContext extends Pick<Context, 'getRemainingTimeInMillis'> {
  /** Lambda passes none. `lakemark invoke` does, to learn how an ingest ended. */
  readonly onEnd?: (summary: Summary) => void;
}

/** Enough to store the batch in hand through a few retries. */
const SECONDS_KEPT_FOR_STORING = 15;

export type Invocation = <T>(context: InvocationContext, work: (pipeline: Pipeline) => Promise<T>) => Promise<T>;

/** Returns what runs each invocation of an ingest function: under the current flags, and reported however it ends. */
export function invocations(world: World): Invocation {
  const ready = onceItWorks(() => prepareLake(world.lake));
  const lastSeen = new LastSeenByTable();
  const output = lakeOutputs(world.lake);
  const transformer = onceItWorks(async () => world.transform && new Transformer(await world.transform()));
  return async (context, work) => {
    const [flags, hashSecret, loaded] = await Promise.all([world.flags(), world.hashSecret(), transformer(), ready()]);
    const timeLeft = (): number => context.getRemainingTimeInMillis() - SECONDS_KEPT_FOR_STORING * 1000;
    const report = new Report();
    try {
      return await work({
        flags,
        hashSecret,
        transformer: loaded?.within(timeLeft),
        now: world.now,
        report,
        lastSeen,
        output,
        isOutOfTime: () => timeLeft() < 0,
      });
    } finally {
      world.telemetry.ingested(report, world.now());
      context.onEnd?.(report.summary());
    }
  };
}

/** Remembers the first success for as long as the function is warm. A failure is tried again. */
export function onceItWorks<T>(attempt: () => Promise<T>): () => Promise<T> {
  let done: { readonly value: T } | undefined;
  return async () => {
    done ??= { value: await attempt() };
    return done.value;
  };
}

/** The secret behind `hashColumns`, if the environment names one. */
export async function hashSecretFromEnvironment(read: (arn: string) => Promise<string>): Promise<string | undefined> {
  const arn = process.env[ENV.hashSecretArn];
  return arn ? read(arn) : process.env[ENV.hashSecret] || undefined;
}
