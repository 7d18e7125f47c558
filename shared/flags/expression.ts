// An expression of the flags, checked, with what its text alone tells of it.
import type { ASTNode, ParseError } from '@marcbachmann/cel-js';
import { Cache } from '../json/cache.ts';
import { messageOf } from '../model/errors.ts';
import { didYouMean } from '../model/wording.ts';
import { celEnvironment, patternOf, REPLACED_FUNCTIONS, TWIN } from './cel.ts';
import { celLibrary } from './libraries.cjs';

export const META_FIELDS = ['op', 'source', 'properties', 'table', 'transport', 'origin', 'publishTime'] as const;

export type MetaField = (typeof META_FIELDS)[number];

/** Each of these may multiply an expression's work by the size of its input. */
const LOOPS = ['all', 'exists', 'exists_one', 'map', 'filter', 'bind', 'join', 'matches', 'duration'];

/** Any other part of `meta`, such as a database's name or a header, is taken to be the same for all events of one row. */
const VARYING = /^meta\W+(?:op|publishTime|source\W+(?:snapshot|ts_\w+))\W*$/;

/** The library lets no operator be replaced either, so the operands of these go to a function. */
const TWINS: Readonly<Record<string, string>> = {
  '==': `${TWIN}equals() == true`,
  '!=': `${TWIN}equals() != true`,
  in: `${TWIN}in() in [true]`,
};

export const ANY_COLUMN = '*';

const MAX_OUTCOMES = 100;

export interface Expression {
  readonly source: string;
  /** As CEL names it. `dyn` if it depends on the row. */
  readonly type: string;
  /** The columns of `row` that it names. Undefined if it takes the row as a whole, and so may read any. */
  readonly columns: readonly string[] | undefined;
  /** The columns that it tests for null, and not also for empty text. `ANY_COLUMN` if it does not name them. */
  readonly nullable: readonly string[];
  /** Whether it reads `before` or `meta`, so that one row may give different results. */
  readonly readsEvent: boolean;
  /** Whether it reads what differs between the events of one row, such as their `op` or time. */
  readonly varies: boolean;
  /** Its work is at most the size of its input to this power. */
  readonly degree: number;
  readonly evaluate: (variables: object) => unknown;
}

/** The message says what is wrong, and where. */
export class ExpressionError extends Error {
  override readonly name: string = 'ExpressionError';

  constructor(source: string, start: number, fault: string) {
    const rest = source.slice(start, start + 20);
    super(`has a fault at ${rest ? `character ${start + 1}, "${rest}"` : 'its end'}: ${fault}`);
  }
}

const compiled = new Cache<string, Expression>(1_000_000);

export function compile(source: string): Expression {
  return compiled.remember(source, analyse);
}

/**
 * Expressions that read no column, and between them give every result that this one can have. Undefined if its results
 * are made from the row's values, and not merely chosen by them.
 */
export function outcomesOf({ source }: Expression): Expression[] | undefined {
  function choices(node: ASTNode): string[] | undefined {
    if (!nodesIn(node).some((each) => isVariable(each, 'row') || varies(each))) return [celLibrary().serialize(node)];
    if (node.op === '+') {
      const [heads, tails] = node.args.map(choices);
      const isFew = heads && tails && heads.length * tails.length <= MAX_OUTCOMES;
      return isFew ? heads.flatMap((head) => tails.map((tail) => `(${head}) + (${tail})`)) : undefined;
    }
    const branches = branchesOf(node)?.map(choices);
    return branches?.every((each) => each !== undefined) ? branches.flat() : undefined;
  }
  return choices(celEnvironment().parse(source).ast)?.map(compile);
}

function branchesOf(node: ASTNode): ASTNode[] | undefined {
  if (node.op === '?:') return node.args.slice(1);
  if (node.op === 'rcall' && node.args[0] === 'orValue') return [node.args[1], ...node.args[2]];
  const map = node.op === '[]' || node.op === '[?]' ? node.args[0] : undefined;
  return map?.op === 'map' ? map.args.map(([, value]) => value) : undefined;
}

function analyse(source: string): Expression {
  const { type = 'dyn', error } = celEnvironment().check(source) as { type?: string; error?: ParseError };
  if (error) throw new ExpressionError(source, error.range?.start ?? 0, faultOf(error));
  const evaluate = celEnvironment().parse(source);
  const nodes = nodesIn(evaluate.ast);
  for (const node of nodes) checkLiterals(source, node);

  const columns = nodes.flatMap((node) => fieldOf(node, 'row') ?? []);
  const calls = nodes.flatMap((node) => (node.op === 'call' || node.op === 'rcall' ? [node.args] : []));
  const degree = 1 + calls.filter(([name]) => LOOPS.includes(name)).length;
  for (const call of calls) if (REPLACED_FUNCTIONS.includes(call[0])) call[0] = TWIN + call[0];
  const comparisons = nodes.filter((node) => node.op in TWINS && fieldOf(node, 'row') === undefined);
  const expression = {
    source,
    type,
    columns:
      nodes.filter((node) => isVariable(node, 'row')).length > columns.length ? undefined : [...new Set(columns)],
    readsEvent: nodes.some((node) => isVariable(node, 'before') || isVariable(node, 'meta')),
    varies: nodes.some(varies),
    nullable: nullableIn(nodes),
    degree,
    evaluate,
  };
  for (const node of comparisons) leadToTwin(node);
  return expression;
}

/** The columns of `row` that it compares with null, and not also with empty text. */
function nullableIn(nodes: readonly ASTNode[]): string[] {
  const compared = nodes.flatMap((node) =>
    node.op in TWINS ? [(node.args as ASTNode[]).map((side) => originsOf(side, nodes))] : [],
  );
  const comparedWith = (isLiteral: (node: ASTNode) => boolean): string[] =>
    compared.flatMap(([a = [], b = []]) =>
      [...(b.some(isLiteral) ? a : []), ...(a.some(isLiteral) ? b : [])].flatMap(
        (each) => fieldOf(each, 'row') ?? (isVariable(each, 'row') ? ANY_COLUMN : []),
      ),
    );
  const withEmpty = comparedWith(({ op, args }) => op === 'value' && args === '');
  const withNull = comparedWith((node) => (node.op === 'value' && node.args === null) || isVariable(node, 'null_type'));
  return withNull.filter((column) => !withEmpty.includes(column));
}

/** The columns, variables and literals that a value may be made of, without those that only decide among them. */
function originsOf(node: ASTNode, all: readonly ASTNode[]): ASTNode[] {
  if (node.op === 'id') {
    // The variable of a loop, or of `cel.bind`.
    const bound = all.flatMap((each) => {
      const [name, target, [variable, value] = []] = each.op === 'rcall' ? each.args : [];
      const origin = name === 'bind' ? value : target;
      const isInScope = !!origin && origin.end <= node.start && node.end <= each.end;
      return variable && value && isVariable(variable, node.args) && isInScope ? origin : [];
    });
    return [node, ...bound.flatMap((origin) => originsOf(origin, all))];
  }
  if (node.op === 'value' || fieldOf(node, 'row') !== undefined) return [node];
  const inner = node.op in TWINS ? [] : node.op === '?:' ? node.args.slice(1) : childrenOf(node);
  return inner.flatMap((each) => originsOf(each, all));
}

function leadToTwin(node: ASTNode): void {
  const operands = node.args as ASTNode[];
  const [call, truth] = celEnvironment().parse(TWINS[node.op] as string).ast.args as [ASTNode, ASTNode];
  Object.assign(call, { start: node.start, end: node.end, args: [(call.args as unknown[])[0], [...operands]] });
  operands.splice(0, 2, call, truth);
}

function faultOf({ code, summary, message }: ParseError): string {
  if (code === 'unknown_variable') return `${summary}. There are row, before and meta, as in row.total`;
  return code === 'incompatible_ternary_branches' ? `${summary}. Write dyn(…) around one` : (summary ?? message);
}

/** What the library would find only when an event comes. */
function checkLiterals(source: string, node: ASTNode): void {
  const field = fieldOf(node, 'meta');
  if (field !== undefined && !META_FIELDS.some((known) => known === field)) {
    const hint = didYouMean(field, META_FIELDS) || ` It has ${META_FIELDS.join(', ')}`;
    throw new ExpressionError(source, node.start, `meta has no "${field}".${hint}`);
  }
  const [pattern] = node.op === 'rcall' && node.args[0] === 'matches' ? node.args[2] : [];
  try {
    if (pattern?.op === 'value') patternOf(String(pattern.args));
  } catch (error) {
    throw new ExpressionError(source, pattern?.start ?? 0, messageOf(error));
  }
}

/** The `x` of `row.x`, `row['x']` or `'x' in row`. */
function fieldOf(node: ASTNode, variable: string): string | undefined {
  if (node.op === '.' || node.op === '.?') return isVariable(node.args[0], variable) ? node.args[1] : undefined;
  if (node.op !== '[]' && node.op !== '[?]' && node.op !== 'in') return undefined;
  const [map, key] = node.op === 'in' ? [node.args[1], node.args[0]] : node.args;
  return isVariable(map, variable) && key.op === 'value' && typeof key.args === 'string' ? key.args : undefined;
}

function varies(node: ASTNode): boolean {
  if (isVariable(node, 'before')) return true;
  return ['.', '.?', '[]', '[?]'].includes(node.op) && VARYING.test(node.input.slice(node.start, node.end));
}

function isVariable(node: ASTNode, name: string): boolean {
  return node.op === 'id' && node.args === name;
}

function nodesIn(node: ASTNode): ASTNode[] {
  return [node, ...childrenOf(node).flatMap(nodesIn)];
}

function childrenOf(node: ASTNode): ASTNode[] {
  return node.op === 'value' ? [] : ([node.args].flat(3).filter((each) => typeof each === 'object') as ASTNode[]);
}
