import { worldFromEnvironment } from '../runtime/environment.ts';
import { kafkaHandler } from './handler.ts';

export const handler = kafkaHandler(await worldFromEnvironment());
