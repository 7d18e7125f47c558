import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { MissingObjectError } from '../../shared/log/read.ts';
import { collect, mapConcurrently } from '../../shared/model/collections.ts';
import { FolderStore } from '../../shared/store/folder.ts';
import type { ObjectStore } from '../../shared/store/store.ts';

/**
 * Returns a folder that has these objects, to which a bucket's have to be copied: DuckDB would have to download an
 * extension to read S3 itself.
 */
export async function onDisk(store: ObjectStore, keys: readonly string[], scratch: FolderStore): Promise<FolderStore> {
  if (store instanceof FolderStore) return store;
  await collect(mapConcurrently(keys, (key) => download(store, key, join(scratch.uri, key))));
  return scratch;
}

async function download(lake: ObjectStore, key: string, path: string): Promise<void> {
  const object = await lake.open(key);
  if (typeof object === 'string') throw new MissingObjectError(`${lake.uri}/${key} is gone. Run the query again`);
  await mkdir(dirname(path), { recursive: true });
  await writeFile(path, object.body);
}
