import { ENV } from '../../shared/model/environment.ts';

/** The secret behind `hashColumns`, if the environment names one. */
export async function hashSecretFromEnvironment(read: (arn: string) => Promise<string>): Promise<string | undefined> {
  const arn = process.env[ENV.hashSecretArn];
  return arn ? read(arn) : process.env[ENV.hashSecret] || undefined;
}
