import { parseFlags } from '../../shared/flags/parse.ts';
import { Report } from '../../shared/ingest/pipeline/report.ts';
import { prepareLake } from '../../shared/log/version.ts';
import { WriterTerms } from '../../shared/log/writers.ts';
import { replayDeadLetters, replayFailures } from '../../shared/operations/replay/failures.ts';
import { replayQuarantine } from '../../shared/operations/replay/quarantine.ts';
import { parseS3Uri } from '../../shared/store/location.ts';
import { isInjected } from './lambda.ts';
import { type Sim, whileRunning } from './world.ts';

/** One run of `lakemark replay` over all three places. In troubled times it may fail, or be interrupted anywhere. */
export async function replay(sim: Sim, { lakeFor, landing, failures, queue, parameter }): Promise<void> {
  const process = { stopped: false };
  const source = landing.storeFor(process);

  async function* letters() {
    for (const letter of [...queue.deadLetters]) {
      const remove = async () => {
        await whileRunning(process);
        queue.deadLetters.delete(letter);
      };
      yield { id: letter.messageId, body: letter.body, remove };
    }
  }

  async function run() {
    const lake = lakeFor(process);
    const flags = (await new WriterTerms(lake).refresh()).raise(parseFlags(await parameter.sourceFor(process).read()));
    const replaying = { pipeline: { flags, now: sim.clock.now, report: new Report() }, lake, dryRun: false };
    await prepareLake(replaying.lake);
    const code = sim.trouble > 0 ? sim.random.pick(undefined, undefined, 'wrong_format', 'invalid_json') : undefined;
    await replayQuarantine(replaying, { code, open: (label, pin) => source.open(parseS3Uri(label).key, pin) });
    await replayFailures(replaying, failures.storeFor(process));
    await replayDeadLetters(replaying, letters(), () => source);
  }

  const running = run().catch((error) => {
    if (!isInjected(error)) throw error;
  });
  await (sim.strikes('interrupted replay', 0.3) ? Promise.race([running, sim.pause(1500)]) : running);
  process.stopped = true;
}
