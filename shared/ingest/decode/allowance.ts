import { LIMITS } from '../../model/limits.ts';
import { type Refusal, refuse } from '../../model/outcome.ts';

/** How many wrappers may lie inside one another. */
export const MAX_LAYERS = 8;

export const TOO_MANY_LAYERS = pastLimit(`more than ${MAX_LAYERS} wrappers lie inside one another`);
export const EVENT_TOO_LARGE = pastLimit(`an event is larger than ${mebibytes(LIMITS.eventBytes)}`);
export const RECORD_TOO_LARGE = pastLimit(
  `a record decompresses to more than ${mebibytes(LIMITS.decompressedRecordBytes)}`,
);
export const TOO_MANY_EVENTS = pastLimit(`a record holds more than ${LIMITS.eventsPerRecord} events`);

/** What is left of the decompressed bytes that all the wrappers in one record may give. */
export class Allowance {
  bytes: number = LIMITS.decompressedRecordBytes;

  get exceeded(): boolean {
    return this.bytes < 0;
  }

  /** Tells whether there was room. */
  take(bytes: number): boolean {
    this.bytes -= bytes;
    return !this.exceeded;
  }
}

function pastLimit(what: string): Refusal {
  return refuse('limit_exceeded', `Past a limit: ${what}. Have the producer send less at a time`);
}

function mebibytes(bytes: number): string {
  return `${bytes / 2 ** 20} MiB`;
}
