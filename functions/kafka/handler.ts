import { ingestEvents } from '../../shared/ingest/pipeline/batch.ts';
import { ingestRecords } from '../../shared/ingest/pipeline/records.ts';
import { kafkaMessages } from '../../shared/ingest/sources/kafka.ts';
import { refuse, reject } from '../../shared/model/outcome.ts';
import { type InvocationContext, invocations, type World } from '../runtime/world.ts';

const NO_TIME = refuse(
  'limit_exceeded',
  "The batch held more than could be stored within the function's timeout. Replay the rest, and lower batchSize",
);

/**
 * A failure throws. Lambda heeds a partial response only from a mapping in provisioned mode that asks for one, and
 * takes it for success otherwise; the event does not say which mapping this is.
 */
export function kafkaHandler(world: World): (event: unknown, context: InvocationContext) => Promise<void> {
  const invoke = invocations(world);

  return async (event, context) => {
    const messages = kafkaMessages(event);
    await invoke(context, async (pipeline) => {
      let stored = 0;
      // Once a batch is stored, what there is no time for is quarantined: a retry would only time out again.
      const isOutOfTime = () => stored > 0 && pipeline.isOutOfTime?.() === true;
      for await (const count of ingestRecords({ ...pipeline, isOutOfTime }, messages)) stored = count;
      const rest = messages.slice(stored).map((message) => reject('record', message, NO_TIME));
      await ingestEvents(pipeline, rest);
    });
  };
}
