import { liveFlags } from '../../shared/flags/live.ts';
import { type Process, type Sim, whileRunning } from './world.ts';

/** The flags in SSM, and an operator who keeps changing them, not always for the better. */
export class Parameter {
  readonly #sim: Sim;
  readonly sound;
  document;

  constructor(sim: Sim) {
    this.#sim = sim;
    const tableFormats = sim.random.chance(0.1) ? ['iceberg', 'delta'] : [sim.random.pick('iceberg', 'delta')];
    this.sound = {
      primaryKey: ['id'],
      excludeColumns: ['secret'],
      tableFormats,
      currentTables: true,
      allowIcebergV3: sim.random.chance(0.3),
    };
    this.document = this.sound;
  }

  async keepChanging(): Promise<void> {
    const sim = this.#sim;
    const { pick } = sim.random;
    for (; sim.trouble > 0; await sim.pause(20_000)) {
      this.document = {
        ...this.sound,
        softDelete: pick(true, true, false),
        historyMode: pick(true, false),
        persistKey: pick(true, false),
        compression: pick('gzip', 'none', 'none'),
        ...(sim.strikes('flags that quarantine everything', 0.15) && { inputFormat: 'maxwell' }),
        ...(sim.strikes('tables turned off', 0.05) && { tableFormats: [], currentTables: false }),
        ...(sim.strikes('current tables turned off', 0.05) && { currentTables: false }),
        ...(sim.strikes('current tables built again', 0.05) && { keepDeletedRows: true }),
        ...(sim.strikes('invalid flags', 0.1) && { excludeColumns: undefined, excludedColumns: ['secret'] }),
      };
    }
    this.document = this.sound;
  }

  flagsFor(process: Process) {
    const sim = this.#sim;
    const read = async () => {
      await sim.latency();
      await whileRunning(process);
      if (sim.strikes('SSM failure', 0.1)) throw Object.assign(new Error('Rate exceeded'), { $metadata: {} });
      return this.document;
    };
    return liveFlags({ read }, { now: sim.clock.now, maxAgeMs: FLAGS_MAX_AGE_MS, onFailure() {} });
  }
}

export const FLAGS_MAX_AGE_MS = 5000;
