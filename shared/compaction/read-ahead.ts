import { readBlocks, readRows } from '../log/read.ts';
import { mapConcurrently } from '../model/collections.ts';
import type { ObjectStore } from '../store/store.ts';

/** Most log objects are small, and the time goes in waiting for them. */
const READ_AHEAD = 8;

/** Each log object in turn, as blocks of whole lines, while the next few objects are already being fetched. */
export async function* readAhead(
  store: ObjectStore,
  keys: readonly string[],
): AsyncIterable<[string, AsyncIterable<Buffer>]> {
  const opened = new Set<AsyncGenerator<Buffer, void>>();
  async function start(key: string) {
    const blocks = key.endsWith('.gz') ? readBlocks(store, key) : checked(store, key);
    opened.add(blocks);
    const first = blocks.next();
    // A failure belongs to this object alone, so it is thrown to whoever reads the object's blocks.
    await first.catch(() => {});
    return { key, blocks, first };
  }
  async function* resumed({ blocks, first }: Awaited<ReturnType<typeof start>>): AsyncIterable<Buffer> {
    for (let next = await first; !next.done; next = await blocks.next()) yield next.value;
  }

  try {
    for await (const object of mapConcurrently(keys, start, READ_AHEAD)) {
      yield [object.key, resumed(object)];
      await object.blocks.return();
      opened.delete(object.blocks);
    }
  } finally {
    await Promise.allSettled([...opened].map((blocks) => blocks.return()));
  }
}

/** gzip's checksum vouches for an object's bytes. Without one every token is checked, which is slower. */
async function* checked(store: ObjectStore, key: string): AsyncGenerator<Buffer, void> {
  for await (const rows of readRows(store, key)) yield Buffer.from(rows.map(({ text }) => `${text}\n`).join(''));
}
