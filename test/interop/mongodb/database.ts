// A real MongoDB on loopback, as a replica set of one.
import { execFile } from 'node:child_process';
import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { condaEnv, pythonEnv } from '../../support/tools.ts';
import { startServer } from '../debezium/server.ts';
import { freePort } from '../state/ports.ts';

const HERE = import.meta.dirname;
const SETTINGS = [
  '--bind_ip=127.0.0.1',
  '--nounixsocket',
  '--replSet=rs0',
  '--wiredTigerCacheSizeGB=0.25',
  '--setParameter=diagnosticDataCollectionEnabled=false',
];

export async function startMongodb() {
  const mongod = join(condaEnv('mongodb', ['mongodb=8.3']), 'bin/mongod');
  const python = join(pythonEnv('pymongo', ['pymongo==4.20.3']), 'bin/python');
  const folder = mkdtempSync(join(tmpdir(), 'lakemark-mongodb-'));
  const port = await freePort();
  async function client(...words) {
    const args = ['-B', join(HERE, 'client.py'), port, ...words].map(String);
    return (await promisify(execFile)(python, args, { maxBuffer: 2 ** 28 })).stdout.trim();
  }
  const place = [`--port=${port}`, `--dbpath=${folder}`, `--logpath=${join(folder, 'log')}`];
  const stop = await startServer(mongod, [...SETTINGS, ...place], {
    folder,
    ping: () => client('ping'),
    setUp: () => client('initiate').then(() => client('fill')),
  });
  return {
    connector: 'mongodb',
    connection: { 'mongodb.connection.string': `mongodb://127.0.0.1:${port}/?replicaSet=rs0` },
    /** Four clients at once, each with this many turns, of which some are transactions. */
    transact: (count, seed) => client('transact', count, seed),
    largeTransaction: () => client('large_transaction'),
    emptyCarts: () => client('empty_carts'),
    finish: () => client('finish'),
    /** A collection's documents as JSON lines. */
    rows: async (collection) => (await client('rows', collection)).split('\n'),
    stop,
  };
}
