"""Runs a JSON list of statements, and writes for each the first column of its rows."""
import json
import sys

from pyspark.sql import SparkSession

spark = (
    SparkSession.builder.master("local[2]")
    .config("spark.ui.enabled", "false")
    .config("spark.ui.showConsoleProgress", "false")
    .config("spark.driver.bindAddress", "127.0.0.1")
    .config("spark.driver.host", "127.0.0.1")
    .config("spark.sql.shuffle.partitions", "2")
    .config("spark.sql.session.timeZone", "UTC")
    # The queries are many and small, so compiling them well would cost more than it saves.
    .config("spark.driver.extraJavaOptions", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")
    .config("spark.sql.codegen.wholeStage", "false")
    .config("spark.sql.adaptive.enabled", "false")
    .config(map=json.loads(sys.argv[3]))
    .getOrCreate()
)
with open(sys.argv[1], encoding="utf-8") as statements, open(sys.argv[2], "w", encoding="utf-8") as results:
    json.dump([[row[0] for row in spark.sql(statement).collect()] for statement in json.load(statements)], results)
