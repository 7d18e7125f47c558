import type * as z from 'zod';
import type { ObjectStore } from '../store/store.ts';

/** Undefined if it is absent or damaged, since a reader can do without a hint. An outage is still thrown. */
export async function readHint<T>(store: ObjectStore, key: string, schema: z.ZodType<T>): Promise<T | undefined> {
  const bytes = await store.get(key);
  try {
    return bytes && schema.parse(JSON.parse(bytes.toString()));
  } catch {
    return undefined;
  }
}
