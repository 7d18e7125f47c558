// Runs before every test file: whatever the developer's shell holds, nothing here can reach a real AWS account.
// Child processes inherit the environment, and preload guard.mjs.
import './guard.mjs';
import fc from 'fast-check';

for (const name of Object.keys(process.env)) {
  if (name.startsWith('AWS_') || name.startsWith('LAKEMARK_')) delete process.env[name];
}
Object.assign(process.env, {
  AWS_EC2_METADATA_DISABLED: 'true',
  AWS_ACCESS_KEY_ID: 'testing',
  AWS_SECRET_ACCESS_KEY: 'testing',
  AWS_REGION: 'us-east-1',
  AWS_ENDPOINT_URL: 'http://127.0.0.1:1',
  AWS_CONFIG_FILE: '/dev/null',
  AWS_SHARED_CREDENTIALS_FILE: '/dev/null',
  AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true',
  CDK_DISABLE_CLI_TELEMETRY: 'true',
  CDK_DISABLE_VERSION_CHECK: 'true',
});

fc.configureGlobal({ seed: Number(process.env.SEED ?? 20261225) });
