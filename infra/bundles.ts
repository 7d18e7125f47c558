// The code that functions run: our own bundles, which ship built, and the user's transform, which is bundled here.
import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join, resolve } from 'node:path';
import type { BuildFailure, BuildOptions } from 'esbuild';
import options from '../scripts/function-bundle.json' with { type: 'json' };
import { UsageError } from '../shared/model/errors.ts';

/** Beside a function's own bundle. */
export const TRANSFORM_FILE = 'transform.mjs';

/** The package finds itself by name, so this holds in a checkout and in either build of an installed copy. */
const own = createRequire(import.meta.url);

export function bundleOf(name: string): string {
  return join(dirname(own.resolve('lakemark/package.json')), 'dist', 'functions', name);
}

export function hasEsbuild(): boolean {
  try {
    return Boolean(own.resolve('esbuild'));
  } catch {
    return false;
  }
}

/** Writes the module and all that it imports as one file. */
export function bundleTransform(file: string, outfile: string): void {
  if (!existsSync(file)) throw new UsageError(`There is no file ${resolve(file)}`);
  if (!hasEsbuild()) throw new UsageError('Bundling a transform needs esbuild. Run "npm install --save-dev esbuild"');
  try {
    (own('esbuild') as typeof import('esbuild')).buildSync({
      ...(options as BuildOptions),
      entryPoints: [resolve(file)],
      outfile,
      alias: { 'lakemark/transform': own.resolve('lakemark/transform') },
      logLevel: 'silent',
    });
  } catch (error) {
    const [first] = (error as Partial<BuildFailure>).errors ?? [];
    if (!first) throw error;
    const place = first.location ? `${first.location.file}:${first.location.line}:${first.location.column + 1}` : file;
    throw new UsageError(`Cannot bundle the transform, at ${place}: ${first.text}`);
  }
}
