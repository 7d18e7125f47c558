import { worldFromEnvironment } from '../runtime/environment.ts';
import { kinesisHandler } from './handler.ts';

export const handler = kinesisHandler(await worldFromEnvironment());
