import type { ContenderName } from './contender.ts';
import { twoDigits } from './runner.ts';
import { CONTENDER_TITLES, type Race } from './throughput.ts';
import { WORKLOADS } from './workloads.ts';

const COLUMNS = 2;
const PANEL = { width: 420, height: 150 };
const BAR = { left: 125, longest: 220, height: 13, step: 18 };

/** One panel of bars for each workload, each on its own scale, as SVG. */
export function chart(races: readonly Race[]): string {
  const width = COLUMNS * PANEL.width;
  const height = 44 + Math.ceil(races.length / COLUMNS) * PANEL.height;
  const panels = races.map((race, at) => {
    const [x, y] = [(at % COLUMNS) * PANEL.width + 12, 56 + Math.floor(at / COLUMNS) * PANEL.height];
    return `<g transform="translate(${x} ${y})">${panel(race)}</g>`;
  });
  return `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" font-family="sans-serif" font-size="12" fill="#222">
<rect width="${width}" height="${height}" fill="#fff"/>
<text x="12" y="24" font-size="15" font-weight="bold">CPU microseconds for each event, uncompressed (shorter is better)</text>
${panels.join('\n')}
</svg>
`;
}

function panel({ workload, micros }: Race): string {
  const entries = Object.entries(micros) as [ContenderName, number][];
  const slowest = Math.max(...entries.map(([, value]) => value));
  const bars = entries.map(([name, value], at) => {
    const [y, length] = [10 + at * BAR.step, Math.round((value / slowest) * BAR.longest)];
    const fill = name === 'lakemark' ? '#0b6bcb' : name === 'yardstick' ? '#d5d9de' : '#8a94a0';
    return (
      `<text y="${y + 11}">${CONTENDER_TITLES[name]}</text>` +
      `<rect x="${BAR.left}" y="${y}" width="${length}" height="${BAR.height}" fill="${fill}"/>` +
      `<text x="${BAR.left + length + 5}" y="${y + 11}">${twoDigits(value)}</text>`
    );
  });
  return `<text font-weight="bold">${WORKLOADS[workload].title}</text>${bars.join('')}`;
}
