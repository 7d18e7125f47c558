// Runs the archive that CDK uploaded under AWS's own runtime client, behind the three routes of the Runtime API.
import { execFileSync, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import { mkdtempSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { GetObjectCommand, S3Client } from '@aws-sdk/client-s3';
import { GUARD } from '../support/cli.ts';
import { serve } from './servers.ts';
import { runtimeClient } from './tools.ts';

/** A function with one execution environment, which starts at the first invocation and stays warm until `stop`. */
export async function lambdaOf(properties, folder, endpoint) {
  const [node, client] = runtimeClient();
  const root = await unpack(properties.Code, folder);
  let output = '';
  let warm: Awaited<ReturnType<typeof start>> | undefined;

  async function start() {
    const runtime = new EventEmitter();
    const api = await serve(async (request, response) => {
      if (request.url.endsWith('/invocation/next')) return runtime.emit('next', response);
      const body = await text(request);
      response.writeHead(202).end();
      runtime.emit('result', request.url.endsWith('/response') ? { response: JSON.parse(body) } : { error: body });
    });
    const aws = Object.entries(process.env).filter(([name]) => name.startsWith('AWS_'));
    const child = spawn(node, ['--import', GUARD, client, properties.Handler], {
      cwd: root,
      env: {
        ...Object.fromEntries(aws),
        ...properties.Environment.Variables,
        AWS_ENDPOINT_URL: endpoint,
        AWS_LAMBDA_RUNTIME_API: `127.0.0.1:${api.port}`,
        AWS_LAMBDA_FUNCTION_NAME: 'function',
        AWS_LAMBDA_FUNCTION_VERSION: '$LATEST',
        AWS_LAMBDA_FUNCTION_MEMORY_SIZE: String(properties.MemorySize),
        AWS_LAMBDA_LOG_GROUP_NAME: 'group',
        AWS_LAMBDA_LOG_STREAM_NAME: 'stream',
        LAMBDA_TASK_ROOT: root,
        _HANDLER: properties.Handler,
        // Unlike the template: a test cannot wait half a minute for each change of flags.
        LAKEMARK_FLAGS_MAX_AGE: '0',
      },
    });
    for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => (output += chunk));
    const died = once(child, 'close').then((how) =>
      Promise.reject(new Error(`The runtime exited (${how}):\n${output}`)),
    );
    died.catch(() => {});
    const wait = async (event) => (await Promise.race([once(runtime, event), died]))[0];
    return { child, api, wait, next: await wait('next') };
  }

  return {
    output: () => output,
    /** Lower it to bring the function near its deadline. */
    timeLeftMs: properties.Timeout * 1000,

    /** Resolves to `{ response }` or `{ error }`. */
    async invoke(event) {
      warm ??= await start();
      const ended = Promise.all([warm.wait('result'), warm.wait('next')]);
      warm.next.writeHead(200, {
        'Content-Type': 'application/json',
        'Lambda-Runtime-Aws-Request-Id': randomUUID(),
        'Lambda-Runtime-Deadline-Ms': Date.now() + this.timeLeftMs,
        'Lambda-Runtime-Invoked-Function-Arn': 'arn:aws:lambda:us-east-1:123456789012:function:function',
      });
      warm.next.end(JSON.stringify(event));
      const [result, next] = await ended;
      warm.next = next;
      return result;
    },

    async stop() {
      warm?.child.kill('SIGKILL');
      await warm?.api.stop();
      warm = undefined;
    },
  };
}

async function unpack({ S3Bucket, S3Key }, folder) {
  const root = mkdtempSync(join(folder, 'function-'));
  const { Body } = await new S3Client({ forcePathStyle: true }).send(
    new GetObjectCommand({ Bucket: S3Bucket, Key: S3Key }),
  );
  writeFileSync(`${root}.zip`, await Body.transformToByteArray());
  execFileSync('python3', ['-m', 'zipfile', '-e', `${root}.zip`, root]);
  return root;
}
