// A real PostgreSQL on loopback.
import { execFile, execFileSync } from 'node:child_process';
import { chownSync, existsSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { freePort } from '../state/ports.ts';

const HERE = import.meta.dirname;
const NOBODY = 65534;

/** Debian's, because PostgreSQL refuses to run as root and another user cannot enter root's cache folder. */
function programs() {
  const find = () =>
    (existsSync('/usr/lib/postgresql') ? readdirSync('/usr/lib/postgresql') : [])
      .map((version) => `/usr/lib/postgresql/${version}/bin`)
      .findLast((folder) => existsSync(`${folder}/initdb`));
  if (!find()) {
    const install = 'apt-get update -q && DEBIAN_FRONTEND=noninteractive apt-get install -qy postgresql';
    execFileSync('bash', ['-c', install], { stdio: ['ignore', 2, 2] });
  }
  return find();
}

export async function startPostgres() {
  const bin = programs();
  const folder = mkdtempSync(join(tmpdir(), 'lakemark-postgres-'));
  const user = process.getuid() === 0 ? { uid: NOBODY, gid: NOBODY, cwd: folder } : {};
  if (user.uid) chownSync(folder, NOBODY, NOBODY);
  const port = await freePort();
  execFileSync(
    `${bin}/initdb`,
    ['-D', folder, '-U', 'postgres', '-A', 'trust', '-E', 'UTF8', '--no-locale', '-N'],
    user,
  );
  const settings = `-p ${port} -h 127.0.0.1 -k ${folder} -c wal_level=logical -c fsync=off -c deadlock_timeout=20 -c timezone=UTC`;
  const control = (...words) =>
    execFileSync(`${bin}/pg_ctl`, ['-D', folder, '-l', join(folder, 'log'), ...words], user);
  control('-o', settings, 'start');

  const connection = ['-h', '127.0.0.1', '-p', String(port), '-U', 'postgres'];
  const sql = (input) =>
    execFileSync(`${bin}/psql`, [...connection, '-XAtq', '-v', 'ON_ERROR_STOP=1'], {
      input,
      encoding: 'utf8',
      maxBuffer: 2 ** 28,
    }).trim();
  sql(readFileSync(join(HERE, 'schema.sql')));
  return {
    connector: 'postgresql',
    connection: {
      'database.hostname': '127.0.0.1',
      'database.port': port,
      'database.user': 'postgres',
      'database.dbname': 'postgres',
    },
    sql,
    finish: () => sql('INSERT INTO finish VALUES (1)'),
    /** Four clients at once, each with this many transactions. */
    transact: (count, seed) =>
      promisify(execFile)(`${bin}/pgbench`, [
        ...connection,
        ...['-n', '-c', '4', '-t', String(count), `--random-seed=${seed}`, '--max-tries=5'],
        ...['-f', join(HERE, 'transaction.sql'), 'postgres'],
      ]),
    /** The cells in which these JSON lines differ from the table, each with both rows. */
    differences(table, key, lines) {
      const load = `TRUNCATE given;\nCOPY given FROM STDIN;\n${lines.map((line) => `${line.replaceAll('\\', '\\\\')}\n`).join('')}\\.\n`;
      return JSON.parse(sql(`${load}SELECT coalesce(json_agg(d), '[]') FROM differences('${table}', '${key}') d`));
    },
    stop() {
      control('-m', 'immediate', 'stop');
      rmSync(folder, { recursive: true });
    },
  };
}
