import * as z from 'zod';
import { collect } from '../../model/collections.ts';
import { messageOf } from '../../model/errors.ts';
import { DamagedTableError, parsing, required, type TableLocation } from '../table.ts';
import { type Action, action, applied, type DeltaState, NO_STATE } from './actions.ts';
import { decodeCheckpoint } from './checkpoint.ts';

const LOG = '_delta_log/';

export const LAST_CHECKPOINT = `${LOG}_last_checkpoint`;

const actions = z.array(action).min(1);

export const commitName = (version: number): string => `${stemOf(version)}.json`;
export const checkpointName = (version: number): string => `${stemOf(version)}.checkpoint.parquet`;

export function versionOfLogFile(name: string): { version: number; whole: boolean } | undefined {
  const [, digits, kind] = /^_delta_log\/(\d{20})\.(json|checkpoint\.parquet)$/.exec(name) ?? [];
  return digits === undefined ? undefined : { version: Number(digits), whole: kind !== 'json' || Number(digits) === 0 };
}

export function printActions(all: readonly Action[]): Buffer {
  return Buffer.from(all.map((each) => `${JSON.stringify(each)}\n`).join(''));
}

/** The latest version, and the version of the checkpoint that `_last_checkpoint` names (0 for none). */
export async function readLatest(location: TableLocation): Promise<{ state: DeltaState; checkpointed: number }> {
  const hint = (await location.store.get(location.prefix + LAST_CHECKPOINT))?.toString() ?? '';
  const hinted = Number(/"version":(\d{1,15})\D/.exec(hint)?.[1] ?? 0);
  let listed = await listFrom(location, hinted);
  if (hinted > 0 && !listed.some(({ whole }) => whole)) listed = await listFrom(location, 0);
  const start = listed.findLast(({ whole }) => whole)?.version ?? 0;
  const last = listed.at(-1)?.version;
  const state = last === undefined ? NO_STATE : await readVersion(location, start, last);
  return { state, checkpointed: start === hinted ? hinted : 0 };
}

/** Replays the log from version 0 or a checkpoint. */
export async function readVersion(location: TableLocation, start: number, last: number): Promise<DeltaState> {
  let state = start === 0 ? NO_STATE : await readCheckpoint(location, start);
  for (let version = state.version + 1; version <= last; version++) {
    const name = commitName(version);
    const lines = (await required(location, name)).toString().split('\n');
    state = parsing(location, name, () => {
      if (lines.pop() !== '') throw new Error('its last line is cut short');
      return applied(state, version, actions.parse(lines.map((line) => JSON.parse(line))));
    });
  }
  return state;
}

async function readCheckpoint(location: TableLocation, version: number): Promise<DeltaState> {
  const name = checkpointName(version);
  const rows = await decodeCheckpoint(await required(location, name)).catch((error) => {
    throw new DamagedTableError(location, name, messageOf(error));
  });
  return parsing(location, name, () => applied(NO_STATE, version, actions.parse(rows)));
}

async function listFrom(
  { store, prefix }: TableLocation,
  version: number,
): Promise<{ version: number; whole: boolean }[]> {
  const listed = await collect(store.list(prefix + LOG, prefix + stemOf(version)));
  return listed.flatMap(({ key }) => versionOfLogFile(key.slice(prefix.length)) ?? []);
}

function stemOf(version: number): string {
  return LOG + String(version).padStart(20, '0');
}
