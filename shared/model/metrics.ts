export const METRIC_NAMESPACE = 'Lakemark';

/** The one dimension of every metric. Its value names the deployment; each further value would be billed. */
export const METRIC_DIMENSION = 'service';

export const METRIC = {
  read: 'EventsRead',
  written: 'RowsWritten',
  skipped: 'EventsSkipped',
  quarantined: 'EventsQuarantined',
  repaired: 'RowsRepaired',
  /** Warnings that current state may differ from the source. */
  stateWarnings: 'StateWarnings',
  /** Milliseconds from the oldest publish time in a batch until it was stored. */
  lag: 'Lag',
  /** Batches, or parts of them, that were handed back for a retry because storage failed. */
  storageFailures: 'StorageFailures',
  /** A function could not read or accept its flags. */
  invalidFlags: 'InvalidFlags',
  compacted: 'RowsCompacted',
  rescued: 'ValuesRescued',
  /** Milliseconds for which the oldest log object has been waiting for a table. */
  compactionLag: 'CompactionLag',
} as const;
