// npm run build && npx tsx bench/limits/main.ts
// Inputs far past a limit, each between two sound events, through the built program. It fails unless each is refused
// by name, within the time and memory below, while both its neighbours are written.
import { spawnSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { cpus, tmpdir } from 'node:os';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { createGzip } from 'node:zlib';
import type { Summary } from '../../shared/ingest/pipeline/report.ts';

const PROGRAM = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));
const MOST = { seconds: 20, megabytes: 512 };
const MIB = 1024 * 1024;

/** Loaded before the program, which so reports its own peak. Node gives it in KiB. */
const METER = `import { writeFileSync } from 'node:fs';
  process.on('exit', () => writeFileSync('usage.json', JSON.stringify(process.resourceUsage())));`;

const gibibyteOf = (fill: string) => Array<Buffer>(1024).fill(Buffer.alloc(MIB, fill));
const between = (...parts: (string | Buffer)[]) => Readable.from(['{"id":1}\n', ...parts, '\n{"id":2}\n']);

const INPUTS: Record<string, () => Readable> = {
  'A million nested brackets': () => between('{"a":', '['.repeat(1e6), ']'.repeat(1e6), '}'),
  'A gzip with a 1 GiB line of text': () => between('{"a":"', ...gibibyteOf('x'), '"}').pipe(createGzip()),
  'A gzip with a 1 GiB line of numbers': () => between('{"a":[', ...gibibyteOf('1,'), '1]}').pipe(createGzip()),
};

console.log(`Node ${process.versions.node}, ${cpus().length} x ${cpus()[0]?.model}\n`);
console.log('| Input | File | Time | CPU time | Peak memory | Outcome |\n|---|---|---|---|---|---|');
for (const [name, content] of Object.entries(INPUTS)) {
  const cwd = mkdtempSync(join(tmpdir(), 'lakemark-'));
  try {
    writeFileSync(join(cwd, 'input'), await buffer(content()));
    const meter = `data:text/javascript,${encodeURIComponent(METER)}`;
    const start = performance.now();
    const run = spawnSync(process.execPath, ['--import', meter, PROGRAM, 'run', 'input', '--lake', 'lake', '--json'], {
      cwd,
    });
    const seconds = (performance.now() - start) / 1000;
    if (run.status !== 1) throw new Error(`${name}: exit ${run.status ?? run.signal}, not 1. ${run.stderr}`);

    const { written, quarantinedByCode } = JSON.parse(String(run.stdout)) as Summary;
    const usage = JSON.parse(readFileSync(join(cwd, 'usage.json'), 'utf8')) as NodeJS.ResourceUsage;
    const megabytes = (usage.maxRSS * 1024) / 1e6;
    const refused = written === 2 && quarantinedByCode.limit_exceeded === 1;
    const passed = refused && seconds <= MOST.seconds && megabytes <= MOST.megabytes;
    const cells = [
      name,
      `${(statSync(join(cwd, 'input')).size / 1e6).toFixed(1)} MB`,
      `${seconds.toFixed(1)} s`,
      `${((usage.userCPUTime + usage.systemCPUTime) / 1e6).toFixed(1)} s`,
      `${megabytes.toFixed(0)} MB`,
      passed ? 'refused' : `FAILED (${written} written, ${JSON.stringify(quarantinedByCode)})`,
    ];
    console.log(`| ${cells.join(' | ')} |`);
    if (!passed) process.exitCode = 1;
  } finally {
    rmSync(cwd, { recursive: true });
  }
}
