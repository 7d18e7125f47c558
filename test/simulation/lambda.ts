import type { Process, Sim } from './world.ts';

const TIMEOUT_MS = 300_000;

export type Outcome = { readonly ok: true; readonly response } | { readonly ok: false };
export type Invoke = (event: unknown) => Promise<Outcome>;

/** A function as its caller sees it. `start` builds the handler of a new environment, which stays warm until it is stopped. */
export function lambda(sim: Sim, start: (process: Process) => (event, context) => Promise<unknown>): Invoke {
  const idle = [];

  return async (event) => {
    const process = { stopped: false };
    const environment = (!sim.strikes('cold start', 0.15) && idle.pop()) || { process, handler: start(process) };
    const timeout = sim.strikes('short of time', 0.25) ? sim.random.int(50, 15_200) : TIMEOUT_MS;
    const deadline = sim.clock.time + timeout;
    const running = environment
      .handler(event, {
        getRemainingTimeInMillis: () => deadline - sim.clock.time,
      })
      .then(
        (response) => ({ ok: true, response }),
        (error) => ({ ok: false, error }),
      );
    const cutOff = sim.strikes('crash', 0.08) ? sim.random.int(1, 600) : timeout;
    const outcome = await Promise.race([running, sim.clock.sleep(Math.min(cutOff, timeout))]);

    if (outcome && (outcome.ok || isInjected(outcome.error) || isOutraced(sim, outcome.error))) {
      // An environment may be frozen for ever the moment that it answers.
      if (sim.strikes('retired at once', 0.3)) environment.process.stopped = true;
      else idle.push(environment);
      return outcome;
    }
    if (outcome) throw outcome.error;
    environment.process.stopped = !sim.strikes('still writing after its retry began', 0.4);
    return { ok: false };
  };
}

/** Any other error is a fault in Lakemark, which a retry must not hide. */
export function isInjected(error): boolean {
  if (error instanceof AggregateError) return error.errors.every(isInjected);
  return Boolean(error.$metadata || error.name === 'FlagsError' || (error.cause && isInjected(error.cause)));
}

/** Two compactors under unlike flags may each start a current table again, until one of them gives up and says so. */
function isOutraced(sim: Sim, error): boolean {
  return sim.seen.has('racing compactors') && /^Lost \d+ races in a row/.test(error.message);
}
