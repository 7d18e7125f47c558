// A real MySQL on loopback.
import { execFile } from 'node:child_process';
import { mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { tmpdir, userInfo } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { condaEnv } from '../../support/tools.ts';
import { startServer } from '../debezium/server.ts';
import { freePort } from '../state/ports.ts';

const HERE = import.meta.dirname;
const run = promisify(execFile);
const SETTINGS = [
  '--bind-address=127.0.0.1',
  '--mysqlx=OFF',
  '--skip-name-resolve',
  '--server-id=1',
  '--log-bin=binlog',
  '--gtid-mode=ON',
  '--enforce-gtid-consistency=ON',
  '--default-time-zone=+00:00',
  '--log-bin-trust-function-creators=ON',
  '--sync-binlog=0',
  '--innodb-flush-log-at-trx-commit=0',
];
const USERS = `CREATE USER root@'127.0.0.1';
GRANT ALL ON *.* TO root@'127.0.0.1';
CREATE USER debezium@'127.0.0.1' IDENTIFIED BY 'testing';
GRANT SELECT, RELOAD, SHOW DATABASES, REPLICATION SLAVE, REPLICATION CLIENT, LOCK TABLES ON *.* TO debezium@'127.0.0.1';
CREATE DATABASE shop;
`;

export async function startMysql() {
  const bin = join(condaEnv('mysql', ['mysql-server=9.6', 'mysql-client=9.6']), 'bin');
  const folder = mkdtempSync(join(tmpdir(), 'lakemark-mysql-'));
  const [data, log, socket, users] = ['data', 'log', 'socket', 'users.sql'].map((name) => join(folder, name));
  const common = ['--no-defaults', `--user=${userInfo().username}`, `--datadir=${data}`, `--log-error=${log}`];
  writeFileSync(users, USERS);
  await run(`${bin}/mysqld`, [...common, '--initialize-insecure', `--init-file=${users}`]);

  const port = await freePort();
  const client = ['--no-defaults', '-h127.0.0.1', `-P${port}`, '-uroot', '--default-character-set=utf8mb4', '-BNr'];
  async function sql(statements) {
    const running = run(`${bin}/mysql`, [...client, 'shop'], { maxBuffer: 2 ** 28 });
    running.child.stdin.on('error', () => {}).end(statements);
    return (await running).stdout.trim();
  }
  const stop = await startServer(`${bin}/mysqld`, [...common, ...SETTINGS, `--port=${port}`, `--socket=${socket}`], {
    folder,
    ping: () => sql('SELECT 1'),
    setUp: () => sql(['schema.sql', 'workload.sql'].map((name) => readFileSync(join(HERE, name))).join('\n')),
  });
  const compressed = (statements) => sql(`SET binlog_transaction_compression = ON; ${statements}`);
  return {
    connector: 'mysql',
    connection: {
      'database.hostname': '127.0.0.1',
      'database.port': port,
      'database.user': 'debezium',
      'database.password': 'testing',
      'database.server.id': 2,
      'schema.history.internal': 'io.debezium.relational.history.MemorySchemaHistory',
    },
    sql,
    compressed,
    /** Four clients at once, each with this many transactions. Two of them compress theirs. */
    transact: (count, seed) =>
      Promise.all(
        [sql, sql, compressed, compressed].map((send, at) => send(`CALL transact(${count}, ${seed * 4 + at})`)),
      ),
    finish: () => sql('INSERT INTO finish VALUES (1)'),
    /** A table's rows as JSON lines. */
    rows: async (table) => (await sql(`SELECT line FROM ${table}_lines`)).split('\n'),
    stop,
  };
}
