"""deltalake's MERGE of one commit's changed rows. Usage: merge.py FOLDER CHANGES FILE...

Its table has only the user's columns, and none of the metadata that a current table also writes.
"""

import json
import os
import sys
import time

import deltalake
import pyarrow.dataset
import pyarrow.parquet

COLUMNS = ["id", "customer_id", "status", "total", "paid", "updated_at", "note"]


def size_of(folder):
    return sum(os.path.getsize(os.path.join(parent, name)) for parent, _, names in os.walk(folder) for name in names)


folder, changes, *files = sys.argv[1:]
deltalake.write_deltalake(folder, pyarrow.dataset.dataset(files).scanner(columns=COLUMNS).to_reader())
source = pyarrow.parquet.read_table(changes, columns=COLUMNS).slice(0, 10_000)
costs = []
for _ in range(3):
    size, started = size_of(folder), time.process_time()
    merge = deltalake.DeltaTable(folder).merge(source, "t.id = s.id", source_alias="s", target_alias="t")
    rows = merge.when_matched_update_all().when_not_matched_insert_all().execute()["num_target_rows_updated"]
    costs.append({"cpuSeconds": time.process_time() - started, "bytesWritten": size_of(folder) - size, "rows": rows})
print(json.dumps(min(costs, key=lambda cost: cost["cpuSeconds"])))
