// Installs what the heavier suites need, once per machine, into the user's cache folder. Linux only.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { mkdirSync, readdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';

const CACHE = join(process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'), 'lakemark');

/** Runs a shell script in a folder of its own, unless it has succeeded there before, and returns the folder. */
export function installed(name: string, script: string): string {
  const folder = join(CACHE, `${name}-${createHash('sha256').update(script).digest('hex').slice(0, 8)}`);
  mkdirSync(folder, { recursive: true });
  const once = `[ -e .done ] || { find . -mindepth 1 -delete\n${script}\ntouch .done; }`;
  execFileSync('flock', [`${folder}.lock`, 'bash', '-euo', 'pipefail', '-c', once], {
    cwd: folder,
    stdio: ['ignore', 2, 2],
  });
  return folder;
}

/** A virtual environment with these packages. Its programs are in `bin`. */
export function pythonEnv(name: string, packages: string[]): string {
  const quoted = packages.map((each) => `'${each}'`).join(' ');
  return installed(name, `python3 -m venv . && bin/pip install --quiet --disable-pip-version-check ${quoted}`);
}

/** An environment from conda-forge. Its programs are in `bin`. */
export function condaEnv(name: string, packages: string[]): string {
  return join(installed(name, `micromamba create -y -q -p "$PWD/env" -c conda-forge ${packages.join(' ')}`), 'env');
}

export const node24 = () => condaEnv('node', ['nodejs=24']);

export const sparkEnv = () => pythonEnv('spark', ['pyspark==4.1.2']);

export const tableReaders = () => pythonEnv('table-readers', ['deltalake==1.7.0', 'pyiceberg[pyarrow]==0.12.0']);

/** The jars of `group:artifact:version` coordinates from Maven Central, with their dependencies if asked for. */
export function mavenJars(name: string, coordinates: string[], { transitive = false } = {}): string[] {
  const exclusions = '<exclusions><exclusion><groupId>*</groupId><artifactId>*</artifactId></exclusion></exclusions>';
  const dependencies = coordinates.map((each) => {
    const [group, artifact, version] = each.split(':');
    const id = `<groupId>${group}</groupId><artifactId>${artifact}</artifactId><version>${version}</version>`;
    return `<dependency>${id}${transitive ? '' : exclusions}</dependency>`;
  });
  const pom = `<project><modelVersion>4.0.0</modelVersion><groupId>test</groupId><artifactId>${name}</artifactId><version>1</version><dependencies>${dependencies.join('')}</dependencies></project>`;
  const folder = installed(
    name,
    `echo '${pom}' > pom.xml && mvn -q -B dependency:copy-dependencies -DoutputDirectory=jars`,
  );
  return readdirSync(join(folder, 'jars')).map((jar) => join(folder, 'jars', jar));
}
