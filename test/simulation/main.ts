// npm run simulate -- [schedules] [first seed]

import { Tally } from '../../shared/ingest/pipeline/report.ts';
import { messageOf } from '../../shared/model/errors.ts';
import { simulate } from './schedule.ts';

const [schedules = 10_000, firstSeed = 1] = process.argv.slice(2).map(Number);
if (!(Number.isInteger(schedules) && schedules > 0 && Number.isInteger(firstSeed))) {
  console.error('Usage: npm run simulate -- [schedules] [first seed]');
  process.exit(2);
}

// Thousands of faults are thrown on purpose. A single schedule is run to be looked into.
if (schedules > 1) Error.stackTraceLimit = 0;

const seen = new Tally<string>();
let failed = 0;
for (let done = 1; done <= schedules; done++) {
  const seed = firstSeed + done - 1;
  try {
    for (const [fault, times] of (await simulate(seed)).seen) seen.add(fault, times);
  } catch (error) {
    failed++;
    console.log(`Seed ${seed} failed: ${schedules === 1 ? error.stack : messageOf(error)}`);
    console.log(`  Run it again with: npm run simulate -- 1 ${seed}`);
  }
  if (done % 1000 === 0) console.error(`${done} of ${schedules}`);
}
for (const [fault, times] of [...seen].sort()) console.log(`${String(times).padStart(9)}  ${fault}`);
console.log(`${schedules - failed} passed, ${failed} failed`);
process.exitCode = failed > 0 ? 1 : 0;
