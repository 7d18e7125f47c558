import { scan } from '../json/scan.ts';
import { type FlagsDocument, FlagsError } from './parse.ts';
import { TABLE_RULE_NAMES } from './schema.ts';

const LISTS = [
  'tableFormats',
  'primaryKey',
  'includeColumns',
  'excludeColumns',
  'hashColumns',
  'csvColumns',
  'nullMeansUnchanged',
  'orderBy',
  'renamedFrom',
];
const TEXTS = ['name', 'sourceTag', 'sourceDatabase', 'defaultTable', 'notBefore', 'notAfter', 'csvNull', 'encoding'];
/** Their values are taken as they are: `true` and `"eu"` are CEL here, and no JSON. */
const EXPRESSIONS = ['where', 'routeTo', 'deleteWhen'];
const MAPS = ['staticColumns', 'columnTypes', 'renameColumns', 'computedColumns'];

/**
 * A copy of the document with `name=value` settings applied. A value is JSON or plain text, a list may be `a,b`, and
 * nothing after the `=` removes the flag. A name may reach into a map: `tables.public.orders.primaryKey=id`.
 */
export function applySettings(document: FlagsDocument, settings: readonly string[]): FlagsDocument {
  return settings.reduce((result, setting) => {
    const path = pathOfSetting(setting);
    return setAt(result, path, parseValue(path, setting.slice(setting.indexOf('=') + 1)));
  }, document);
}

export function pathOfSetting(setting: string): string[] {
  const equals = setting.indexOf('=');
  if (equals < 1) throw new FlagsError(`"${setting}" is not name=value, as in softDelete=false`);
  return pathOf(setting.slice(0, equals), setting.slice(equals + 1));
}

/** A copy of the document with one value replaced, or removed if it is undefined. */
export function setAt(document: FlagsDocument, [name = '', ...rest]: readonly string[], value: unknown): FlagsDocument {
  const old = Object.hasOwn(document, name) ? document[name] : undefined;
  const inner = rest.length === 0 ? value : setAt(isDocument(old) ? old : {}, rest, value);
  return Object.fromEntries(Object.entries({ ...document, [name]: inner }).filter(([, each]) => each !== undefined));
}

export function isDocument(value: unknown): value is FlagsDocument {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Table and column names may hold dots themselves, so the flags' own names tell where to split. */
function pathOf(name: string, value: string): string[] {
  const [first = '', ...rest] = name.split('.');
  if (rest.length === 0) return [first];
  if (first !== 'tables') return [first, rest.join('.')];
  const map = rest.findIndex((part, at) => at > 0 && MAPS.includes(part));
  const flag = map >= 0 ? map : rest.length - 1;
  const wholeRule =
    flag === 0 ||
    (value.startsWith('{') && map < 0 && !EXPRESSIONS.includes(rest[flag] ?? '')) ||
    (value === '' && !TABLE_RULE_NAMES.includes(rest[flag] ?? ''));
  if (wholeRule) return [first, rest.join('.')];
  return [first, rest.slice(0, flag).join('.'), ...pathOf(rest.slice(flag).join('.'), value)];
}

function parseValue(path: readonly string[], text: string): unknown {
  if (text === '') return undefined;
  const own = path[0] === 'tables' ? path.slice(2) : path;
  const [flag = '', map] = own.length === 1 ? own : ['', own[0]];
  if (EXPRESSIONS.includes(flag) || map === 'computedColumns') return text;
  if (LISTS.includes(flag) && !text.startsWith('[')) return text.split(',').map((item) => item.trim());
  if ((TEXTS.includes(flag) || map === 'renameColumns') && !text.startsWith('"')) return text;
  return scan(text).ok ? JSON.parse(text) : text;
}
