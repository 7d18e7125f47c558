import { Stack } from 'aws-cdk-lib';
import { CfnWorkGroup } from 'aws-cdk-lib/aws-athena';
import { CfnDatabase, CfnTable } from 'aws-cdk-lib/aws-glue';
import { Grant, type IGrantable } from 'aws-cdk-lib/aws-iam';
import { Construct } from 'constructs';
import { COLUMN } from '../shared/model/columns.ts';
import { LAKE } from '../shared/model/paths.ts';
import { type Folder, uriOf } from './folder.ts';
import type { Settings } from './settings.ts';

interface Partition {
  readonly name: string;
  readonly folder: string;
  readonly projection: Readonly<Record<string, string>>;
}

/** Tables come and go without a deploy, so the query names the folder. */
const TABLE: Partition = { name: 'table_folder', folder: `\${table_folder}`, projection: { type: 'injected' } };

const DATE: Partition = {
  name: COLUMN.partition,
  folder: `${COLUMN.partition}=\${${COLUMN.partition}}`,
  projection: {
    type: 'date',
    format: 'yyyy-MM-dd',
    range: '1970-01-01,NOW+1YEARS',
    interval: '1',
    'interval.unit': 'DAYS',
  },
};

/** The Glue database, the tables through which Athena reads the log, and a workgroup that needs no results bucket. */
export class GlueCatalog extends Construct {
  readonly databaseName: string;
  readonly workGroupName: string;
  readonly #database: CfnDatabase;
  readonly #log: string;

  constructor(scope: Construct, id: string, lake: Folder, settings: Settings) {
    super(scope, id);
    this.databaseName = settings.databaseName;
    this.workGroupName = `lakemark-${settings.name}`;
    this.#log = `${uriOf(lake)}/${LAKE.log}`;
    this.#database = new CfnDatabase(this, 'Database', {
      catalogId: Stack.of(this).account,
      databaseInput: { name: this.databaseName, description: `The lake of the Lakemark deployment ${settings.name}` },
    });
    this.#database.applyRemovalPolicy(settings.removalPolicy);

    // No catalog name of a lake's table starts with an underscore. A projected date costs a listing for each day that
    // the query allows, and hides the days outside its range, so the first table does without one.
    this.#linesTable('Log', '_log', [TABLE]);
    this.#linesTable('LogByDate', '_log_by_date', [TABLE, DATE]);

    new CfnWorkGroup(this, 'WorkGroup', {
      name: this.workGroupName,
      recursiveDeleteOption: true,
      workGroupConfiguration: {
        enforceWorkGroupConfiguration: true,
        managedQueryResultsConfiguration: { enabled: true },
      },
    });
  }

  grant(grantee: IGrantable, ...actions: string[]): Grant {
    const resources = ['catalog', `database/${this.databaseName}`, `table/${this.databaseName}/*`];
    const resourceArns = resources.map((resource) => Stack.of(this).formatArn({ service: 'glue', resource }));
    return Grant.addToPrincipal({ grantee, actions, resourceArns });
  }

  /** A line is one string, so no schema and no pair of keys that differ only in case can fail a query. */
  #linesTable(id: string, name: string, partitions: readonly Partition[]): void {
    const projections = partitions.flatMap((partition) =>
      Object.entries(partition.projection).map(([key, value]) => [`projection.${partition.name}.${key}`, value]),
    );
    new CfnTable(this, id, {
      catalogId: Stack.of(this).account,
      databaseName: this.databaseName,
      tableInput: {
        name,
        tableType: 'EXTERNAL_TABLE',
        partitionKeys: partitions.map((partition) => ({ name: partition.name, type: 'string' })),
        parameters: {
          EXTERNAL: 'TRUE',
          'projection.enabled': 'true',
          ...Object.fromEntries(projections),
          'storage.location.template': `${this.#log}${partitions.map((partition) => partition.folder).join('/')}/`,
        },
        storageDescriptor: {
          location: this.#log,
          columns: [{ name: 'line', type: 'string' }],
          inputFormat: 'org.apache.hadoop.mapred.TextInputFormat',
          outputFormat: 'org.apache.hadoop.hive.ql.io.HiveIgnoreKeyTextOutputFormat',
          // Its default separator is the byte 0x01, which JSON text cannot hold.
          serdeInfo: { serializationLibrary: 'org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe' },
        },
      },
    }).addResourceDependency(this.#database);
  }
}
