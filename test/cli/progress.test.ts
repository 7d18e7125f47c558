import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { withProgress } from '../../cli/progress.ts';

const CLEAR = '\r\x1b[K';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

function terminal(isTTY, columns = 80) {
  const stream = { isTTY, columns, text: '', write: (text) => (stream.text += text) };
  return stream;
}

test("a terminal gets a bar with the user's text made harmless, and a failure clears it", async () => {
  const stream = terminal(true);
  const work = async (show) => {
    vi.advanceTimersByTime(100);
    show('a\x1b[2Jb.jsonl', 0.5);
    throw new Error('failed');
  };
  await expect(withProgress(work, stream)).rejects.toThrow('failed');
  expect(stream.text).toBe(`${CLEAR}${'█'.repeat(12)}${'░'.repeat(12)}  50% a\\u001b[2Jb.jsonl${CLEAR}`);
});

test('a line that is printed meanwhile stays, since only the last line is ever cleared, and it never wraps', async () => {
  const stream = terminal(true, 6);
  await withProgress(async (show) => {
    vi.advanceTimersByTime(100);
    show('orders.jsonl');
    stream.write(`${CLEAR}Warning\n`);
    show('too soon');
  }, stream);
  expect(stream.text).toBe(`${CLEAR}order${CLEAR}Warning\n${CLEAR}`);
});

test.for([
  ['a pipe', false, 100],
  ['work that ends at once', true, 99],
])('%s gets nothing', async ([, isTTY, ms]) => {
  const stream = terminal(isTTY);
  const work = async (show) => {
    vi.advanceTimersByTime(ms);
    show('label', 0.5);
    return 7;
  };
  expect(await withProgress(work, stream)).toBe(7);
  expect(stream.text).toBe('');
});
