// The library. Everything exported here keeps working in every later release, so it is kept small.
export { FlagsError, parseFlags } from './flags/parse.ts';
export type { Flags, FlagsInput } from './flags/schema.ts';
export { type Enriched, type EnrichOptions, enrich, type IngestOptions, ingest } from './ingest/pipeline/library.ts';
export type { Summary, Warning } from './ingest/pipeline/report.ts';
export type { RefusalCode, SkipReason, WarningCode } from './model/outcome.ts';
export { FolderStore } from './store/folder.ts';
export { MemoryStore } from './store/memory.ts';
export { S3Store } from './store/s3.ts';
export type { ByteRange, ObjectStore, OpenObject, Pin, StoredObject } from './store/store.ts';
