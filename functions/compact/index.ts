import { GlueClient } from '@aws-sdk/client-glue';
import { ENV } from '../../shared/model/environment.ts';
import { glueCatalog } from '../../shared/tables/catalog/registration.ts';
import { CLIENT_OPTIONS } from '../runtime/clients.ts';
import { worldFromEnvironment } from '../runtime/environment.ts';
import { compactHandler } from './handler.ts';

const database = process.env[ENV.glueDatabase];

export const handler = compactHandler({
  ...(await worldFromEnvironment()),
  catalog: database ? glueCatalog(new GlueClient(CLIENT_OPTIONS), database) : undefined,
});
