import { inEpochs } from '../../flags/epochs.ts';
import { asInItsRun } from '../../flags/of-input.ts';
import { decodeEvent } from '../../ingest/decode/event.ts';
import { ingestEvents } from '../../ingest/pipeline/batch.ts';
import { storeRejections } from '../../ingest/pipeline/lake-output.ts';
import { ingestObject } from '../../ingest/pipeline/objects.ts';
import type { Output, Pipeline } from '../../ingest/pipeline/pipeline.ts';
import { RecordDecoder } from '../../ingest/registry/registry.ts';
import { objectMessage } from '../../ingest/sources/object.ts';
import { listQuarantine, readQuarantine } from '../../log/quarantine.ts';
import { MissingObjectError } from '../../log/read.ts';
import { collect } from '../../model/collections.ts';
import { messageOf } from '../../model/errors.ts';
import type { Message } from '../../model/message.ts';
import type { Decoded, RefusalCode, Rejection } from '../../model/outcome.ts';
import { Erasures } from '../../state/erasures.ts';
import type { OpenObject, Pin } from '../../store/store.ts';
import { type Left, type Replay, replayPipeline } from './replay.ts';

export interface QuarantineOptions {
  readonly code?: RefusalCode | undefined;
  /** Epoch milliseconds, compared with the publish time. */
  readonly since?: number | undefined;
  /** Removes for good the chosen events that are still refused, or whose original is gone. */
  readonly discard?: boolean | undefined;
  /** Opens the object or file at a URI. Undefined if the label is none, as that of standard input is not. */
  readonly open: (label: string, pin: Pin) => Promise<OpenObject | 'missing' | 'replaced' | undefined>;
}

export interface QuarantineReplayed {
  /** Lines of the quarantine that were chosen. */
  readonly retried: number;
  readonly discarded: number;
  readonly left: readonly Left[];
}

const GONE = {
  missing: 'it is gone. Put it back, or discard its events',
  replaced: 'it has been replaced by other content. Put the original back, or discard its events',
  piped: 'it came through a pipe, and was not kept. Send it again, and discard its events here',
} as const;

/**
 * Retries the quarantine object by object. What is refused again is quarantined again, as at its first delivery, and
 * only then is the old object deleted: unless it has the same lines, and so is the new one.
 */
export async function replayQuarantine(replay: Replay, options: QuarantineOptions): Promise<QuarantineReplayed> {
  const { lake, dryRun } = replay;
  const { code, since = 0, discard } = options;
  const isChosen = (line: Rejection) => (code ?? line.code) === line.code && line.message.publishTime >= since;
  const erasures = new Erasures(lake);
  const rewritten = new Set<string>();
  /** Whether an object was read again whole, which settles every line that came from it. */
  const reread = new Map<string, boolean>();
  const result = { retried: 0, discarded: 0, left: [] as Left[] };

  async function keep(rejections: readonly Rejection[]): Promise<void> {
    const kept = rejections.filter((line) => !(discard && isChosen(line)));
    result.discarded += rejections.length - kept.length;
    if (kept.length === 0 || dryRun) return;
    const unerased = await (await erasures.refresh()).without(kept);
    if (unerased.length > 0) rewritten.add((await storeRejections(lake, unerased)).key);
  }

  const rows = replayPipeline(replay);
  const decoder = new RecordDecoder(rows.registry);
  const output = () => withRejectionsTo(keep, rows.output());

  for (const { key } of await collect(listQuarantine(lake))) {
    const lines = await collect(readQuarantine(lake, key)).catch(noneIfCleared);
    const chosen = lines.filter(isChosen);
    result.retried += chosen.length;
    if (chosen.length === 0 || rewritten.has(key)) continue;

    // The lines of one object come from one batch, and so share their epochs and their run's flags.
    const { epochs, inputFlags } = lines[0] as Rejection;
    const flags = inEpochs(asInItsRun(rows.flags, inputFlags, rows.inputFlags), epochs);
    const pipeline: Pipeline = { ...rows, output, flags, inputFlags };
    for (const line of chosen) {
      if (line.scope !== 'object' || reread.has(readingOf(line))) continue;
      const why = await readAgain(pipeline, line, options.open);
      reread.set(readingOf(line), why === undefined);
      if (why && !discard) result.left.push({ what: line.message.origin.label, why });
    }
    const open = lines.filter((line) => !reread.get(readingOf(line)));
    const isRetried = (line: Rejection) => line.scope !== 'object' && isChosen(line);
    await ingestEvents(pipeline, decodeAgain(open.filter(isRetried), decoder));
    await keep(open.filter((line) => !isRetried(line)));
    if (!dryRun && !rewritten.has(key)) await lake.delete([key]);
  }
  return result;
}

function readingOf({ message, epochs, inputFlags }: Rejection): string {
  return JSON.stringify([message.origin.id, epochs, inputFlags]);
}

async function* decodeAgain(lines: readonly Rejection[], decoder: RecordDecoder): AsyncIterable<Decoded> {
  for (const { scope, message } of lines)
    yield* scope === 'record' ? await decoder.decode(message) : decodeEvent(message);
}

/** Reads the version that was refused, and no other. Returns why not, if it cannot. */
async function readAgain(
  pipeline: Pipeline,
  { code, message }: Rejection,
  open: QuarantineOptions['open'],
): Promise<string | undefined> {
  const { label, table, object: version } = message.origin;
  const pin = { etag: version?.etag || undefined, versionId: version?.versionId };
  // An original that cannot be reached is not gone, and must not be discarded as if it were.
  const object = await open(label, pin).catch((cause: unknown) => {
    throw new Error(`Cannot read ${label} again (${messageOf(cause)}). Check your access to it`, { cause });
  });
  if (typeof object !== 'object') return GONE[object ?? 'piped'];
  // An object that was missing has never had an identity: only its notification was seen.
  const whole: Message =
    code === 'object_missing'
      ? objectMessage(label, object, { sequencer: version?.sequencer, table })
      : { ...message, path: [] };
  await ingestObject(pipeline, whole, object.body).finally(object.close);
  return undefined;
}

function withRejectionsTo(keep: (rejections: readonly Rejection[]) => Promise<void>, rows: Output): Output {
  const rejections: Rejection[] = [];
  return {
    linesFor: (table, publishTime) => rows.linesFor(table, publishTime),
    needsFormat: (version) => rows.needsFormat?.(version),
    note: (table, note) => rows.note?.(table, note),
    keepsTo: (term) => rows.keepsTo?.(term),
    reject: (rejection) => void rejections.push(rejection),
    async store(report) {
      await rows.store(report);
      await keep(rejections);
    },
  };
}

function noneIfCleared(error: unknown): Rejection[] {
  if (error instanceof MissingObjectError) return [];
  throw error;
}
