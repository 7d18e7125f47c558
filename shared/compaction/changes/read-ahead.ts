import { readBlocks, readRows } from '../../log/read.ts';
import type { ObjectStore } from '../../store/store.ts';

/** Most log objects are small, and the time goes in waiting for them. */
const READ_AHEAD = 8;

/** Each log object in turn, as blocks of whole lines, while the next few objects are already being fetched. */
export async function* readAhead(
  store: ObjectStore,
  keys: readonly string[],
): AsyncIterable<[string, AsyncIterable<Buffer>]> {
  const start = (key: string) => {
    const iterator = key.endsWith('.gz') ? readBlocks(store, key) : checked(store, key);
    const first = iterator.next();
    // A failure is thrown when its object's turn comes.
    first.catch(() => {});
    return { key, iterator, first };
  };
  async function* resumed({ iterator, first }: ReturnType<typeof start>): AsyncIterable<Buffer> {
    for (let next = await first; !next.done; next = await iterator.next()) yield next.value;
  }

  const started = keys.slice(0, READ_AHEAD).map(start);
  try {
    for (let at = READ_AHEAD; started[0]; at++) {
      yield [started[0].key, resumed(started[0])];
      await started.shift()?.iterator.return();
      if (at < keys.length) started.push(start(keys[at] as string));
    }
  } finally {
    await Promise.allSettled(started.map(({ iterator }) => iterator.return()));
  }
}

/** gzip's checksum vouches for an object's bytes. Without one every token is checked, which is slower. */
async function* checked(store: ObjectStore, key: string): AsyncGenerator<Buffer, void> {
  for await (const rows of readRows(store, key)) yield Buffer.from(rows.map(({ text }) => `${text}\n`).join(''));
}
