import { PassThrough } from 'node:stream';
import { expect, test, vi } from 'vitest';
import { withProgress } from '../../cli/progress.ts';

function terminal(isTTY) {
  const stream = Object.assign(new PassThrough(), { isTTY, columns: 80, text: '' });
  return stream.on('data', (chunk) => (stream.text += chunk));
}

test("a terminal gets a bar with the user's text made harmless, and a failure clears it", async () => {
  const stream = terminal(true);
  const work = async (show) => {
    show('a\x1b[2Jb.jsonl', 0.5);
    await vi.waitUntil(() => stream.text.includes('jsonl'));
    throw new Error('failed');
  };
  await expect(withProgress(work, stream)).rejects.toThrow('failed');
  expect(stream.text).toContain(`${'█'.repeat(12)}${'░'.repeat(12)} 50% a\\u001b[2Jb.jsonl`);
  await vi.waitUntil(() => stream.text.endsWith('\x1b[2K'));
});

test('a pipe gets nothing', async () => {
  const stream = terminal(false);
  expect(await withProgress(async (show) => show('label', 0.5) ?? 7, stream)).toBe(7);
  expect(stream.text).toBe('');
});
