import cliProgress from 'cli-progress';
import { printable } from './terminal.ts';

const { Format, Presets, SingleBar } = cliProgress;

/** Shows a label, and a bar if the share that is done (0 to 1) is known. */
export type ShowProgress = (label: string, share?: number) => void;

/** Runs `work` under a line that redraws itself, and is gone when the work ends. Off a terminal it shows nothing. */
export async function withProgress<T>(
  work: (show: ShowProgress) => Promise<T>,
  stream: NodeJS.WriteStream = process.stderr,
): Promise<T> {
  let [label, share]: Parameters<ShowProgress> = [''];
  const bar = new SingleBar(
    {
      stream,
      barsize: 24,
      clearOnComplete: true,
      // The library then cuts the line, and leaves the terminal's own wrapping on: an interrupt could not restore it.
      linewrap: true,
      format: (options) =>
        (share === undefined
          ? ''
          : `${Format.BarFormat(Math.min(1, share), options)} ${Math.floor(Math.min(1, share) * 100)}% `) +
        printable(label),
    },
    Presets.shades_classic,
  );
  bar.start(1, 0);
  try {
    return await work((...latest) => {
      [label, share] = latest;
    });
  } finally {
    bar.stop();
  }
}
