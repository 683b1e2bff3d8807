"""Apache Hudi on a local Spark, for the tests and the benchmark."""

import os
import sys
import time
import zipfile
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

JARS = Path(__file__).resolve().parent.parent / ".env" / "jars"

# Without these, Hudi listens on every interface, upgrades the table and adds a metadata table.
QUIET_WRITER = {
    "hoodie.embed.timeline.server": "false",
    "hoodie.write.auto.upgrade": "false",
    "hoodie.metadata.enable": "false",
}

# Small jobs never earn back what the optimising compiler takes, and would spend a fifth of their
# time on full collections.
FOR_SMALL_JOBS = [
    *("-XX:TieredStopAtLevel=1", "-XX:ReservedCodeCacheSize=256m", "-XX:+UseSerialGC"),
    *("-Xms768m", "-XX:MetaspaceSize=1g", "-XX:+DisableExplicitGC"),
    *("-XX:+UnlockDiagnosticVMOptions", "-XX:-BytecodeVerificationRemote"),
    "-Djol.skipHotspotSAAttach=true",  # Hudi's measure of objects would start a JVM, in vain.
    "-XX:+UseTransparentHugePages",
    "-Djdk.lang.Process.launchMechanism=VFORK",  # Hadoop runs chmod for each file that it makes.
]
SMALL_JOB_SETTINGS = {
    # Spark takes a stack trace for each RDD.
    "spark.driver.extraJavaOptions": " ".join([*FOR_SMALL_JOBS, "-XX:MaxJavaStackTraceDepth=32"]),
    "spark.default.parallelism": "1",
    "spark.sql.shuffle.partitions": "1",
    "spark.buffer.pageSize": "1m",  # Else each task clears tens of megabytes.
    "spark.broadcast.compress": "false",
    "spark.shuffle.compress": "false",
    "spark.shuffle.checksum.enabled": "false",
    "spark.sql.ui.explainMode": "simple",
}

# The starts of the names of those of Hadoop's defaults that bear on local files.
LOCAL_DEFAULTS = (
    *("io.", "file.", "hadoop.tmp.", "fs.defaultFS", "fs.permissions."),
    *("fs.AbstractFileSystem.file.", "mapreduce.framework.", "mapreduce.fileoutputcommitter."),
    *("mapreduce.input.", "mapreduce.output."),
)


def bundle(release: str) -> Path:
    jar = JARS / f"hudi-spark3.5-bundle_2.12-{release}.jar"
    if not jar.exists():
        raise FileNotFoundError(f"{jar} is missing; run `make peers`")
    return jar


def spark_jars() -> Path:
    import pyspark

    return Path(pyspark.__file__).with_name("jars")


def _write_local_defaults(folder: Path) -> Path:
    """First on a class path, the folder hides Hadoop's thousand defaults for clusters and clouds.

    Hudi serialises them all into every closure and task, with a gzip stream for each.
    """
    folder.mkdir(parents=True, exist_ok=True)
    (jar,) = spark_jars().glob("hadoop-client-api-*.jar")
    with zipfile.ZipFile(jar) as archive:
        for name in ("core-default.xml", "mapred-default.xml", "yarn-default.xml"):
            defaults = ElementTree.fromstring(archive.read(name))
            defaults[:] = [d for d in defaults if d.findtext("name", "").startswith(LOCAL_DEFAULTS)]
            (folder / name).write_bytes(ElementTree.tostring(defaults))
    return folder


def start_session(
    release: str,
    scratch: Path,
    threads: int = 2,
    heap: str = "2g",
    metastore: str = "",
    zone: str = "UTC",
    is_racing: bool = False,
) -> Any:
    """Starts the process's one Spark session, which listens on loopback only."""
    from pyspark.sql import SparkSession

    os.environ.update(
        SPARK_LOCAL_IP="127.0.0.1",
        TZ=zone,
        LC_ALL="C.UTF-8",
        PYSPARK_PYTHON=sys.executable,
        AWS_EC2_METADATA_DISABLED="true",
    )
    time.tzset()
    settings = {
        "spark.driver.extraClassPath": str(bundle(release)),
        "spark.driver.memory": heap,
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "OFF",
        "spark.local.dir": str(scratch),
        "spark.serializer": "org.apache.spark.serializer.KryoSerializer",
        "spark.kryo.registrator": "org.apache.spark.HoodieSparkKryoRegistrar",
        "spark.sql.extensions": "org.apache.spark.sql.hudi.HoodieSparkSessionExtension",
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.hudi.catalog.HoodieCatalog",
        "spark.sql.warehouse.dir": str(scratch / "warehouse"),
        "spark.sql.shuffle.partitions": "4",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
    }
    if not is_racing:
        settings |= SMALL_JOB_SETTINGS
        defaults = _write_local_defaults(scratch / "defaults")
        settings["spark.driver.extraClassPath"] = f"{defaults}:{bundle(release)}"
    if metastore:
        settings["spark.sql.catalogImplementation"] = "hive"
        settings["spark.hadoop.hive.metastore.uris"] = metastore
        settings["spark.hadoop.hive.exec.scratchdir"] = str(scratch / "hive")
    builder = SparkSession.builder.master(f"local[{threads}]")
    for key, value in settings.items():
        builder = builder.config(key, value)
    return builder.getOrCreate()
