import { DAY_MS } from '../schema/times.ts';

const MIB = 1024 * 1024;

/** One commit takes whole log objects until it has passed one of these. They bound a compactor's memory. */
export const COMMIT_LIMITS = { bytes: 256 * MIB, rows: 500_000, objects: 2000 } as const;

/** A full batch goes to threads in this many parts. Two, three, four and six threads share them evenly. */
export const PARTS_OF_A_COMMIT = 12;

/** A batch that brings new columns is read twice, so it ends here. That is plenty to choose their types by. */
export const INFERENCE_BYTES = 32 * MIB;

export const FILE_BYTES = { target: 128 * MIB, full: 96 * MIB } as const;

/** Time travel reaches back over this many versions, or this much time, whichever is less. */
export const HISTORY = { versions: 200, ms: 7 * DAY_MS } as const;

/** A file stays for at least this long after the table has stopped using it, for queries that are still running. */
export const SAFE_DELAY_MS = DAY_MS;

/**
 * No commit builds on a version that was seen, or adds a file that was written, longer ago than this. A sweep relies on
 * both: it frees the names of old versions, and takes old files that nothing refers to for the leavings of a crash.
 */
export const LONGEST_WRITE_MS = SAFE_DELAY_MS / 2;

/** The table property that holds `TableVersion.generation`. */
export const GENERATION_PROPERTY = 'lakemark.generation';

/** For current tables. Bytes are those of log rows before compression. Tests make these small. */
export const CURRENT = {
  /** One commit takes whole log objects until it has passed this. */
  batchBytes: 64 * MIB,
  /** A segment of half this size is merged no further. One commit's upkeep ends once it has passed this. */
  segmentBytes: 64 * MIB,
  /** Up to this size a table has no dead rows, so that any engine can read it. */
  smallTableBytes: 8 * MIB,
  /** A segment is written again once this share of it is dead. */
  deadShare: 0.3,
  /** A larger file of the key index is split. */
  keysPerFile: 256 * 1024,
  /** In Iceberg 2, the position deletes of this many commits are merged with all earlier ones. */
  deleteFiles: 8,
};
