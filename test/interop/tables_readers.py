"""Answers questions about tables with readers that share no code with Lakemark.

Usage: tables_readers.py spark|python REQUEST ANSWERS. Each answer is {"rows": [...]} or {"error": "..."}.
"""

import json
import sys


def spark_reader(request):
    from pyspark.sql import SparkSession

    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",
        "spark.ui.enabled": "false",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.shuffle.partitions": "1",
        **request["settings"],
    }
    spark = SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
    spark.sparkContext.setLogLevel("OFF")
    as_json = "to_json(struct(*), map('timestampFormat', \"yyyy-MM-dd'T'HH:mm:ss.SSSSSSX\"))"

    def read(sql):
        frame = spark.sql(sql)
        types = {field.name: field.dataType.simpleString() for field in frame.schema}
        return {"types": types, "rows": [row[0] for row in frame.selectExpr(as_json).collect()]}

    return read


def python_reader(_):
    import deltalake
    import pyarrow
    from pyiceberg.expressions import EqualTo, GreaterThanOrEqual, LessThanOrEqual
    from pyiceberg.table import StaticTable

    def filtered(path, column, relation, row):
        """The ids of the rows whose column compares so with that of the row with this id."""
        whole = deltalake.DeltaTable(path) if "/delta/" in path else StaticTable.from_metadata(path)
        rows = (whole.to_pyarrow_table() if "/delta/" in path else whole.scan().to_arrow()).select(["id", column])
        value = next(each[column] for each in rows.to_pylist() if each["id"] == row)
        if "/delta/" in path:
            found = whole.to_pyarrow_table(filters=[(column, relation, value)])
        else:
            compare = {"=": EqualTo, ">=": GreaterThanOrEqual, "<=": LessThanOrEqual}[relation]
            found = whole.scan(row_filter=compare(column, value)).to_arrow()
        return {"rows": sorted(found["id"].to_pylist())}

    def read(path):
        if path.startswith("["):
            return filtered(*json.loads(path))
        if "/delta/" in path:
            query = deltalake.QueryBuilder().register("t", deltalake.DeltaTable(path))
            table = pyarrow.table(query.execute('SELECT "_meta" FROM t').read_all())
            return {"rows": pyarrow.compute.struct_field(table["_meta"], "uuid").to_pylist()}
        table = StaticTable.from_metadata(path).scan().to_arrow()
        return {"rows": [meta["uuid"] for meta in table["_meta"].to_pylist()]}

    return read


def main(reader, request_path, answers_path):
    with open(request_path) as file:
        request = json.load(file)
    read = {"spark": spark_reader, "python": python_reader}[reader](request)
    answers = {}
    for question in request["questions"]:
        try:
            answers[question] = read(question)
        except Exception as error:
            answers[question] = {"error": str(error)[:3000]}
    with open(answers_path, "w") as file:
        json.dump(answers, file)


main(*sys.argv[1:])
