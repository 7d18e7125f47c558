import { rmSync } from 'node:fs';
import { mkdtemp } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { FolderStore } from '../shared/store/folder.ts';

/** Runs `work` with a temporary folder, of which nothing remains afterwards. */
export async function withScratch<T>(work: (scratch: FolderStore) => Promise<T>): Promise<T> {
  const folder = await mkdtemp(join(tmpdir(), 'lakemark-'));
  // A closed pipe ends the program without unwinding it.
  const clean = () => rmSync(folder, { recursive: true, force: true });
  process.once('exit', clean);
  try {
    return await work(new FolderStore(folder));
  } finally {
    process.off('exit', clean);
    clean();
  }
}
