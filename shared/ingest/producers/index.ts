import type { InputFormat } from '../../flags/schema.ts';
import { JsonObject } from '../../json/object.ts';
import type { Change, InputDoubt } from '../../model/change.ts';
import type { Message } from '../../model/message.ts';
import { type Document, type Refusal, refuse } from '../../model/outcome.ts';
import { canal } from './canal.ts';
import { debezium } from './debezium/index.ts';
import { readKey } from './debezium/key.ts';
import { declaredBySchema } from './declarations.ts';
import { dms } from './dms.ts';
import { dmsFiles } from './dms-files.ts';
import { dynamodb } from './dynamodb.ts';
import { estuary } from './estuary.ts';
import { maxwell } from './maxwell.ts';
import { keyColumnsIn } from './message-key.ts';
import type { Producer, Reading } from './producer.ts';
import { ValueRepairer } from './repairer.ts';

const PRODUCERS: readonly Producer[] = [estuary, debezium, dms, dynamodb, canal, maxwell, dmsFiles];
/** Of all producers only DMS writes CSV. */
const CSV_PRODUCERS: readonly Producer[] = [dmsFiles];

/** What an event means. It is a plain row unless a producer claims it. */
export function readDocument(document: Document, inputFormat: InputFormat): Reading {
  const reading = readByProducer(document, inputFormat);
  if ('kind' in reading) return reading;
  if (document.types) return reading.map((change) => declaredBySchema(change, document));
  const { encodingAssumed, mayHaveQuotedNull } = document.csv ?? {};
  if (!encodingAssumed && !mayHaveQuotedNull) return reading;
  const doubts: InputDoubt[] = [];
  if (encodingAssumed) doubts.push({ code: 'encoding_assumed' });
  if (mayHaveQuotedNull) doubts.push({ code: 'null_in_quotes' });
  return reading.map((change) => ({ ...change, doubts: [...(change.doubts ?? []), ...doubts] }));
}

function readByProducer(document: Document, inputFormat: InputFormat): Reading {
  if (inputFormat === 'plain') return readPlain(document);
  for (const producer of document.csv ? CSV_PRODUCERS : PRODUCERS) {
    const reading = producer.read(document);
    if (!reading) continue;
    return inputFormat === 'auto' || inputFormat === producer.name ? reading : wrongFormat(inputFormat, producer.noun);
  }
  return inputFormat === 'auto' ? readPlain(document) : wrongFormat(inputFormat, 'a plain row');
}

/** The delete that an empty message stands for, if its key names its columns. */
export function readTombstone(message: Message): Change | undefined {
  const repairer = new ValueRepairer();
  const key = readKey(message, undefined, repairer);
  if (!key) return undefined;
  const { repairs } = repairer;
  return {
    op: 'd',
    columns: key,
    source: JsonObject.EMPTY,
    snapshot: false,
    keyColumns: key.names,
    messageKey: key,
    repairs,
  };
}

function wrongFormat(inputFormat: InputFormat, noun: string): Refusal {
  return refuse(
    'wrong_format',
    `inputFormat is ${inputFormat}, but this looks like ${noun}. Send it elsewhere, or set inputFormat to auto.`,
  );
}

/** Any object as a created row. */
function readPlain({ object, message, csv }: Document): Change[] {
  const keyColumns = keyColumnsIn(object, message);
  return [
    {
      op: 'c',
      columns: object,
      source: JsonObject.EMPTY,
      snapshot: false,
      keyColumns,
      plain: true,
      lacksNull: csv !== undefined,
    },
  ];
}
