"""A table as Spark's INSERT INTO leaves one, which may have a key several times."""

import json
import uuid
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

INSTANT = "20240101000000000"
PAYLOAD = "org.apache.hudi.common.model.DefaultHoodieRecordPayload"
AVRO_TYPES = {pa.int64(): "long", pa.string(): "string"}


def _write_base_file(table, number, rows):
    file_id = f"{uuid.uuid5(uuid.NAMESPACE_OID, str(number))}-0"
    name, count = f"{file_id}_0-1-1_{INSTANT}.parquet", len(rows)
    meta = {
        "_hoodie_commit_time": [INSTANT] * count,
        "_hoodie_commit_seqno": [f"{INSTANT}_{number}_{row}" for row in range(count)],
        "_hoodie_record_key": rows["id"].cast(pa.string()),
        "_hoodie_partition_path": [""] * count,
        "_hoodie_file_name": [name] * count,
    }
    pq.write_table(pa.table(meta | rows.to_pydict()), table / name, row_group_size=3)
    size = (table / name).stat().st_size
    stat = {"fileId": file_id, "path": name, "partitionPath": "", "prevCommit": "null"}
    return stat | {"numWrites": count, "totalWriteBytes": size, "fileSizeInBytes": size}


def make_inserted_table(path, table_type, *files):
    """Each of `files` has the rows of a file group. The key is `id`, and the ordering `ts`."""
    table = Path(path)
    (table / ".hoodie").mkdir(parents=True)
    (table / ".hoodie_partition_metadata").write_text(f"commitTime={INSTANT}\npartitionDepth=0\n")
    properties = {
        "hoodie.table.name": "t",
        "hoodie.table.version": 6,
        "hoodie.table.type": {"cow": "COPY_ON_WRITE", "mor": "MERGE_ON_READ"}[table_type],
        "hoodie.table.recordkey.fields": "id",
        "hoodie.table.precombine.field": "ts",
        "hoodie.table.keygenerator.class": "org.apache.hudi.keygen.NonpartitionedKeyGenerator",
        "hoodie.compaction.payload.class": PAYLOAD,
        "hoodie.table.timeline.timezone": "UTC",
        "hoodie.timeline.layout.version": 1,
    }
    (table / ".hoodie/hoodie.properties").write_text(
        "".join(f"{key}={value}\n" for key, value in properties.items())
    )
    fields = [
        {"name": field.name, "type": ["null", AVRO_TYPES[field.type]], "default": None}
        for field in files[0].schema
    ]
    commit = {
        "partitionToWriteStats": {"": [_write_base_file(table, *f) for f in enumerate(files)]},
        "extraMetadata": {"schema": json.dumps({"type": "record", "name": "t", "fields": fields})},
        "operationType": "INSERT",
    }
    action = "commit" if table_type == "cow" else "deltacommit"
    (table / f".hoodie/{INSTANT}.{action}").write_text(json.dumps(commit))
