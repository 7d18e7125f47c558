import { kafkaEvent, s3Event } from '../../shared/ingest/sources/samples.ts';
import { deployment, PUBLISHED, record } from '../support/lake.ts';
import { bytesOf, KEY_FILES, linesOf } from './files.ts';

export function keysOf(file) {
  return KEY_FILES[file] ? linesOf(KEY_FILES[file]) : [];
}

function recordsOf(file) {
  const keys = keysOf(file);
  return linesOf(file).map((line, at) => record(line, { key: keys[at] }));
}

/** Each gives a file to one handler of a new deployment. Events that name no table land in `changes`. */
export const DELIVER = {
  async kinesis(file, flags = {}) {
    const lakemark = deployment({ flags });
    await lakemark.send(recordsOf(file));
    return lakemark;
  },
  async kafka(file, flags = {}) {
    const lakemark = deployment({ flags });
    await lakemark.kafka(kafkaEvent(recordsOf(file), { name: 'changes', time: PUBLISHED }));
    return lakemark;
  },
  async s3(file, flags = {}) {
    const lakemark = deployment({ flags });
    const key = `changes/${file.split('/').pop()}`;
    await lakemark.landing.putIfAbsent(key, bytesOf(file));
    await lakemark.s3(s3Event({ bucket: 'landing', key, time: PUBLISHED }));
    return lakemark;
  },
};
