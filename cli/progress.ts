// Not cli-progress: when its bar stops it goes back to a saved cursor and erases the lines that were printed meanwhile.
import { printable } from './terminal.ts';

const REDRAW_MS = 100;
const BAR_WIDTH = 24;
const CLEAR_LINE = '\r\x1b[K';

/** Shows a label, and a bar if the share that is done (0 to 1) is known. */
export type ShowProgress = (label: string, share?: number) => void;

/**
 * Runs `work` under a line that redraws itself, and is gone when the work ends. Off a terminal, and for work that ends
 * at once, it shows nothing.
 */
export async function withProgress<T>(
  work: (show: ShowProgress) => Promise<T>,
  stream: NodeJS.WriteStream = process.stderr,
): Promise<T> {
  let drawnAt = Date.now();
  let isDrawn = false;
  try {
    return await work((label, share) => {
      if (!stream.isTTY || Date.now() - drawnAt < REDRAW_MS) return;
      drawnAt = Date.now();
      isDrawn = true;
      const line = share === undefined ? label : `${bar(Math.min(1, share))} ${label}`;
      // A line that wraps could not be cleared.
      stream.write(CLEAR_LINE + printable(line).slice(0, (stream.columns || 80) - 1));
    });
  } finally {
    if (isDrawn) stream.write(CLEAR_LINE);
  }
}

function bar(share: number): string {
  const filled = '█'.repeat(Math.round(share * BAR_WIDTH));
  return `${filled.padEnd(BAR_WIDTH, '░')} ${String(Math.floor(share * 100)).padStart(3)}%`;
}
