import type { JsonObject } from '../json/object.ts';
import { readObjects } from '../log/read.ts';
import { catalogName, logPrefix, tableOfKey } from '../model/paths.ts';
import { misfitsOf } from '../schema/advice.ts';
import type { Typing } from '../schema/typing.ts';
import { SchemaInference } from '../schema/view-schema.ts';
import { checkLog } from '../state/check.ts';
import { doubtsAbout } from '../state/doubts.ts';
import { requireKept } from '../state/gaps.ts';
import { readFacts, type TableLog } from '../state/table-log.ts';
import type { ObjectStore } from '../store/store.ts';
import { readAgreement } from '../tables/agreement.ts';
import { DIALECTS, type Engine } from './dialects.ts';
import { createView, type Names, type View, type ViewPlan, viewsOf } from './views.ts';

/** All that the views of a table depend on. */
export interface Definition extends ViewPlan {
  readonly table: string;
  /** The folder of its own log, with a slash at the end. */
  readonly location: string;
  /** The same for each table whose log has some of its rows. */
  readonly locations: ReadonlyMap<string, string>;
  readonly typing: Typing;
  /** Why the state views may differ from the source. It may read the log again. */
  doubts(): Promise<string[]>;
}

interface DefineOptions {
  readonly key?: readonly string[] | undefined;
  readonly asOf?: number | undefined;
  /** Is given the rows too, for a view of several tables. */
  readonly alsoInfer?: SchemaInference | undefined;
  /** The views will read just these objects, so they can do without what none of their rows needs. */
  readonly isFixed?: boolean;
  /** Where the table's types are, if the log's store has only a copy of its objects. */
  readonly lake?: ObjectStore;
}

/** Reads a table's whole log: a type that was inferred from a part would not hold the rest. */
export async function defineTable(
  log: TableLog,
  { key, asOf, alsoInfer, isFixed, lake = log.store }: DefineOptions = {},
): Promise<Definition> {
  const table = log.table.name;
  requireKept(log, { asOf });
  const { typing } = await readAgreement(lake, log.table);
  const inference = new SchemaInference(typing);
  const isRenaming = Object.keys(log.table.flags.renameColumns).length > 0;
  function infer(row: JsonObject): void {
    inference.add(row);
    if (!isRenaming) alsoInfer?.add(row);
  }
  const facts = await readFacts(log, infer, key);
  // The view of all tables has no one set of renames, and shows rows as they were written.
  if (isRenaming && alsoInfer) {
    for await (const rows of readObjects(log.store, log.objects)) for (const row of rows) alsoInfer.add(row);
  }
  const locationOf = (name: string): string => `${log.store.uri}/${logPrefix(name)}`;
  const logs = log.objects.map((object) => tableOfKey(object.key));
  const rules = facts.rules(key);
  const schema = inference.schema();
  return {
    table,
    location: locationOf(table),
    locations: new Map((logs.length > 0 ? logs : [table]).map((each) => [each, locationOf(each)])),
    schema,
    asOf,
    historyFrom: log.rewrites.expired?.asOf,
    typing,
    state: rules && {
      rules,
      settlesMixedTies: isFixed ? facts.mayMixTies : facts.hasRowsWithoutOrder,
      anchorsUnplaced: !isFixed || facts.hasUnplacedRows,
      sparesNewcomers: !isFixed || facts.hasDeletesInTransactions,
      mergesPartialRows:
        !isFixed || facts.hasPartialRows || rules.partialUpdates || rules.nullMeansUnchanged.length > 0,
    },
    doubts: async () => (rules ? doubtsAbout(log, { facts, fold: await checkLog(log, facts, rules) }, !key) : []),
  };
}

/** A sentence for each column that shows null in place of some values. */
export function misfitsIn({ table, schema, typing }: Definition): string[] {
  return schema.columns
    .filter(({ misfits }) => misfits > 0)
    .map(({ name, misfits, conversion }) => `In ${table}, ${misfitsOf(name, conversion.type, misfits, typing)}.`);
}

/** Three underscores, since `orders_log` may well be another table, and the bare name is the Iceberg table's. */
export function catalogNames(table: string, write: (name: string) => string = (name) => name): Names {
  const name = (role: string) => write(`${catalogName(table)}___${role}`);
  return {
    lines: name('lines'),
    log: name('log'),
    withDeleted: name('with_deleted'),
    current: name('current'),
    history: name('history'),
  };
}

/** The lines of a table with several logs are those of them all. */
export function namesInViews({ table, locations }: Definition, write: (name: string) => string): Names {
  const all = [...locations.keys()].map((log) => catalogNames(log, write).lines);
  const union = `(${all.map((lines) => `SELECT line FROM ${lines}`).join(' UNION ALL ')}) AS lines`;
  return { ...catalogNames(table, write), lines: all.length > 1 ? union : (all[0] as string) };
}

/** The statements that define a table and its views, in the order in which to run them. */
export function statementsOf(engine: Engine, definition: Definition, without: readonly View['role'][] = []): string[] {
  const dialect = DIALECTS[engine];
  const names = namesInViews(definition, dialect.identifier);
  const views = viewsOf(dialect, names, definition).filter(({ role }) => !without.includes(role));
  return [
    ...[...definition.locations].map(([log, location]) =>
      dialect.lines(catalogNames(log, dialect.identifier).lines, location),
    ),
    ...views.map(({ role, select }) => createView(dialect, names[role], select)),
  ];
}
