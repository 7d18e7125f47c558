import { listQuarantine, readQuarantine } from '../../log/quarantine.ts';
import { MissingObjectError } from '../../log/read.ts';
import { collect } from '../../model/collections.ts';
import type { RefusalCode, Rejection } from '../../model/outcome.ts';
import type { ObjectStore } from '../../store/store.ts';

export interface QuarantineStatus {
  readonly code: RefusalCode;
  readonly events: number;
  /** The one that was published last. */
  readonly latest: Rejection;
}

/** The commonest code first. */
export async function quarantineStatus(lake: ObjectStore): Promise<QuarantineStatus[]> {
  const byCode = new Map<RefusalCode, QuarantineStatus>();
  for await (const rejection of rejections(lake)) {
    const { code } = rejection;
    const { events, latest } = byCode.get(code) ?? { events: 0, latest: rejection };
    const later = rejection.message.publishTime > latest.message.publishTime;
    byCode.set(code, { code, events: events + 1, latest: later ? rejection : latest });
  }
  return [...byCode.values()].sort((a, b) => b.events - a.events);
}

/** All that is in the quarantine, from its newest object back. */
export async function* rejections(lake: ObjectStore): AsyncIterable<Rejection> {
  for (const { key } of (await collect(listQuarantine(lake))).reverse()) {
    try {
      yield* readQuarantine(lake, key);
    } catch (error) {
      // A replay has cleared it since it was listed.
      if (!(error instanceof MissingObjectError)) throw error;
    }
  }
}
