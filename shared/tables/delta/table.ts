import { isDeepStrictEqual } from 'node:util';
import { GENERATION_PROPERTY } from '../policy.ts';
import { type Commit, type DataFile, putVersion, type TableLocation, type TableVersion } from '../table.ts';
import { type Action, applied, type DeltaState, protocolFor } from './actions.ts';
import { encodeCheckpoint } from './checkpoint.ts';
import {
  checkpointName,
  commitName,
  LAST_CHECKPOINT,
  printActions,
  readLatest,
  readVersion,
  versionOfLogFile,
} from './log.ts';
import { schemaString } from './schema.ts';
import { printStatistics } from './statistics.ts';

const COMMITS_PER_CHECKPOINT = 10;
const OPERATION = {
  append: 'WRITE',
  merge: 'OPTIMIZE',
  widening: 'CHANGE COLUMN',
  rebuild: 'REPLACE TABLE AS SELECT',
} as const;

export async function openDelta(location: TableLocation): Promise<TableVersion> {
  const seenAt = location.now();
  const { state, checkpointed } = await readLatest(location);
  return tableOf(location, state, seenAt, checkpointed);
}

function tableOf(location: TableLocation, state: DeltaState, seenAt: number, lastCheckpoint: number): TableVersion {
  const { version } = state;
  const recentFiles = (): DataFile[] => [...state.files.values()].map(({ file }) => file);
  let checkpointed = lastCheckpoint;

  return {
    version,
    committedAt: state.metaData ? state.committedAt : seenAt,
    seenAt,
    generation: state.metaData?.configuration[GENERATION_PROPERTY] ?? '',
    schema: state.schema,
    pendingUpgrade: () => undefined,
    // Delta's type widening is a reader feature, which would shut some engines out of the table.
    promotes: () => false,
    recentFiles,
    files: async (wanted = () => true) => recentFiles().filter(wanted),

    async commit(commit) {
      const now = Math.floor(location.now());
      const actions = actionsOf(location, state, commit, now);
      if (!(await putVersion(location, commitName(version + 1), printActions(actions)))) return undefined;
      return tableOf(location, applied(state, version + 1, actions), now, checkpointed);
    },

    async publish() {
      if (version - checkpointed < COMMITS_PER_CHECKPOINT) return undefined;
      // The commit's time and not the clock, so that two writers of one checkpoint agree on its size.
      const { bytes, size } = encodeCheckpoint(state, state.committedAt);
      await location.store.putIfAbsent(location.prefix + checkpointName(version), bytes);
      await location.store.put(
        location.prefix + LAST_CHECKPOINT,
        Buffer.from(`${JSON.stringify({ version, size })}\n`),
      );
      checkpointed = version;
      return undefined;
    },

    history: {
      promisedFrom: Infinity,
      versionOf: versionOfLogFile,
      async namesAt(wanted) {
        const { files } = wanted === version ? state : await readVersion(location, wanted, wanted);
        return [LAST_CHECKPOINT, ...files.keys()];
      },
    },
  };
}

function actionsOf(
  location: TableLocation,
  before: DeltaState,
  { kind, generation, schema, added, removed }: Commit,
  now: number,
): Action[] {
  const dataChange = kind !== 'merge';
  const protocol = protocolFor(schema, before.protocol);
  const metaData = {
    id: before.metaData?.id ?? location.randomUuid(),
    format: { provider: 'parquet', options: {} } as const,
    schemaString: schemaString(schema),
    partitionColumns: [],
    configuration: {
      ...before.metaData?.configuration,
      [GENERATION_PROPERTY]: generation,
    },
    createdTime: before.metaData?.createdTime ?? now,
  };
  return [
    {
      commitInfo: { timestamp: now, operation: OPERATION[kind], engineInfo: 'Lakemark', txnId: location.randomUuid() },
    },
    ...(isDeepStrictEqual(protocol, before.protocol) ? [] : [{ protocol }]),
    ...(kind === 'rebuild' || metaData.schemaString !== before.metaData?.schemaString ? [{ metaData }] : []),
    ...removed.map(({ name }) => ({ remove: { path: name, deletionTimestamp: now, dataChange } })),
    ...added.map((file) => {
      const { name: path, size } = file;
      return {
        add: { path, partitionValues: {}, size, modificationTime: now, dataChange, stats: printStatistics(file) },
      };
    }),
  ];
}
