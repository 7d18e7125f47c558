import { scan } from '../json/scan.ts';
import { UsageError } from '../model/errors.ts';
import { FORMAT_VERSION, LAKE } from '../model/paths.ts';
import type { ObjectStore } from '../store/store.ts';

/** For writers: starts a lake if there is none, and refuses one that this release does not understand. */
export async function prepareLake(store: ObjectStore): Promise<void> {
  if (await isLake(store)) return;
  await store.putIfAbsent(LAKE.version, versionFile(FORMAT_VERSION.first));
  await requireLake(store);
}

/** Makes earlier releases refuse the lake, before something is written that they would misread. Tells whether it is new. */
export async function raiseFormat(store: ObjectStore, version: number): Promise<boolean> {
  if (((await versionOf(store)) ?? 0) >= version) return false;
  await store.put(LAKE.version, versionFile(version));
  return true;
}

/** For readers: refuses what is no lake, or one that this release does not understand. */
export async function requireLake(store: ObjectStore): Promise<void> {
  if (await isLake(store)) return;
  throw new UsageError(
    `There is no lake at ${store.uri} (it has no ${LAKE.version}). Check the path, or write one with "lakemark run"`,
  );
}

export async function isLake(store: ObjectStore): Promise<boolean> {
  return (await versionOf(store)) !== undefined;
}

function versionFile(version: number): Buffer {
  return Buffer.from(`{"formatVersion":${version}}\n`);
}

async function versionOf(store: ObjectStore): Promise<number | undefined> {
  const bytes = await store.get(LAKE.version);
  if (!bytes) return undefined;
  const scanned = scan(bytes.toString());
  const version = scanned.ok ? scanned.object?.integer('formatVersion') : undefined;
  if (version === undefined) {
    throw new UsageError(`${store.uri}/${LAKE.version} has no formatVersion. Restore it, or choose another place`);
  }
  if (version > FORMAT_VERSION.newest) {
    throw new UsageError(
      `The lake at ${store.uri} has format version ${version}, but this Lakemark knows only up to ${FORMAT_VERSION.newest}. Upgrade Lakemark`,
    );
  }
  return version;
}
