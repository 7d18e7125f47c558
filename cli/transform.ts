import { join, resolve } from 'node:path';
import { Option } from 'commander';
import { bundleTransform, hasEsbuild, TRANSFORM_FILE } from '../infra/bundles.ts';
import { loadTransform } from '../shared/ingest/pipeline/transformer.ts';
import type { TransformModule } from '../shared/ingest/transform/contract.ts';
import { readNotes } from '../shared/log/notes.ts';
import { ENV } from '../shared/model/environment.ts';
import { UsageError } from '../shared/model/errors.ts';
import type { ObjectStore } from '../shared/store/store.ts';
import { withCodeFolder } from './scratch.ts';

export interface TransformOptions {
  /** False for `--no-transform`. */
  readonly transform?: string | false;
}

export function transformOption(): Option {
  return new Option('--transform <file>', 'a TypeScript or JavaScript module that sees every row').env(ENV.transform);
}

export function noTransformOption(): Option {
  return new Option('--no-transform', 'confirms that these rows need none, in a lake that has had one');
}

/** A file that Node can load. It is bundled as a deploy would, but JavaScript does without that if it must. */
export function runnable(file: string, scratch: string): string {
  if (!hasEsbuild() && /\.[cm]?js$/.test(file)) return resolve(file);
  bundleTransform(file, join(scratch, TRANSFORM_FILE));
  return join(scratch, TRANSFORM_FILE);
}

export function openTransform(file: string): Promise<TransformModule> {
  return withCodeFolder(async ({ uri }) => loadTransform(runnable(file, uri), file));
}

/** Rows that miss the transform would lack its columns, and hold what it filters out. */
export async function requireTransform(lake: ObjectStore, { transform }: TransformOptions): Promise<void> {
  if (transform || transform === false || (await readNotes(lake, [], ['transform'])).length === 0) return;
  throw new UsageError(
    `${lake.uri} has been written with a transform. Add --transform with its file, or --no-transform`,
  );
}
