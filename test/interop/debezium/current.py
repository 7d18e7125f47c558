"""Prints current tables as deltalake and PyIceberg read them: for each path, a JSON list of JSON lines."""

import base64
import datetime
import decimal
import json
import math
import sys

import deltalake
import pyarrow
from pyiceberg.table import StaticTable


def read(path):
    if "/delta/" not in path:
        return StaticTable.from_metadata(path).scan().to_arrow()
    query = deltalake.QueryBuilder().register("t", deltalake.DeltaTable(path))
    return pyarrow.table(query.execute("SELECT * FROM t").read_all())


def cell(value):
    if isinstance(value, decimal.Decimal):
        return format(value, "f")
    if isinstance(value, bytes):
        value = base64.b64encode(value).decode()
    elif isinstance(value, datetime.date):
        value = value.isoformat().replace("+00:00", "Z")
    elif isinstance(value, float) and not math.isfinite(value):
        value = json.dumps(value)
    return json.dumps(value)


def lines(table):
    rows = table.drop_columns(["_meta", "flow_published_at"]).to_pylist()
    members = ([f"{json.dumps(name)}:{cell(value)}" for name, value in row.items() if value is not None] for row in rows)
    return ["{" + ",".join(each) + "}" for each in members]


print(json.dumps([lines(read(path)) for path in sys.argv[1:]]))
