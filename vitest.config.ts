import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';

const HEAVY_SUITES = ['corpus', 'e2e', 'package', 'interop'];

/** Files that take several seconds. They need no more than the others, but would keep `npm test` from being quick. */
const SLOW = [
  'test/{docs,format-1,format-2}.test.ts',
  'test/cli/{compact,flags,ingest,put,query-names,query-tables,reading,replay,rewriting,transform}.test.ts',
  'test/compaction/{damage,exactly-once,s3,stale-times,threads,upkeep,widening}.test.ts',
  'test/compaction/current/{histories,tables}.test.ts',
  'test/faults/{amplification,deadline,killed-writer,tiny-objects,users-text}.test.ts',
  'test/infra/*.test.ts',
  'test/ingest/{decode/limits,decode/typed-damage,producers/dms-files,registry/registry}.test.ts',
  'test/ingest/transform/{law,output,renames,transform}.test.ts',
  'test/log/zstd.test.ts',
  'test/operations/{dismiss,epochs,erase,expire,markers,status-column-names,status-reloads,status-rules,status-source}.test.ts',
  'test/schema/{agreement,cases,columns,declared}.test.ts',
  'test/simulation/*.test.ts',
  'test/sql/{athena,conversion,history,views}.test.ts',
  'test/state/{captures,cases,meaning,mysql,producers,resets,upgrade}.test.ts',
];

const setupFiles = ['test/support/loopback.ts'];
const light = { setupFiles, testTimeout: 120_000, hookTimeout: 120_000 };

export default defineConfig({
  test: {
    // By default one core is left idle, which on a machine of two is half of it.
    maxWorkers: Math.min(availableParallelism(), 8),
    projects: [
      {
        test: {
          name: 'unit',
          include: ['test/**/*.test.ts'],
          exclude: [...SLOW, ...HEAVY_SUITES.map((name) => `test/${name}/**`)],
          ...light,
        },
      },
      { test: { name: 'slow', include: SLOW, ...light } },
      ...HEAVY_SUITES.map((name) => ({
        test: {
          name,
          include: [`test/${name}/**/*.test.ts`],
          setupFiles,
          testTimeout: 600_000,
          hookTimeout: 900_000,
        },
      })),
    ],
  },
});
