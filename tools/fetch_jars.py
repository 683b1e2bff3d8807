"""Fetches the jars of the peers into .env/jars, in one run of Maven, since each takes seconds."""

import os
import shutil
import subprocess
from pathlib import Path

FOLDER = Path(__file__).resolve().parent.parent / ".env" / "jars"
SYSTEM_TRUST = [Path("/etc/ssl/certs/java/cacerts"), Path("/etc/pki/java/cacerts")]


def each(pattern: str, parts: str) -> list[str]:
    return [pattern.format(part) for part in parts.split()]


# By subfolder. Hive's servers also have Spark's jars, which include the metastore of Hive 2.3.
JARS = {
    "": each("org.apache.hudi:hudi-spark3.5-bundle_2.12:{}", "1.2.0 1.0.2 0.15.0"),
    "formats": [
        "org.apache.iceberg:iceberg-spark-runtime-3.5_2.12:1.12.0",
        *each("io.delta:delta-{}:3.3.2", "spark_2.12 storage"),
    ],
    "hiveserver2": ["org.apache.hive:hive-service:2.3.9", "org.apache.calcite:calcite-core:1.10.0"],
    "hive3": ["org.apache.hive:hive-exec:3.1.3"],
    "hive4": [
        "org.apache.hive:hive-exec:4.1.0",
        "org.apache.hadoop:hadoop-hdfs:3.3.4",
        *each(
            "org.eclipse.jetty:jetty-{}:9.4.57.v20241219",
            "http io security server servlet util util-ajax",
        ),
        *each("org.datanucleus:datanucleus-{}", "core:6.0.10 rdbms:6.0.10 api-jdo:6.0.3"),
        *each("org.apache.commons:commons-{}:2.12.0", "dbcp2 pool2"),
        "com.github.ben-manes.caffeine:caffeine:3.1.8",
    ],
    "flight-sql": ["org.apache.arrow:flight-sql-jdbc-driver:18.3.0"],
    # Only those of the embedded engine's dependencies that it loads.
    "debezium": [
        *each(
            "io.debezium:debezium-{}:3.6.1.Final",
            "api config connector-common connector-postgres embedded openlineage-api util",
        ),
        *each(
            "org.apache.kafka:{}:4.3.0", "connect-api connect-json connect-runtime kafka-clients"
        ),
        "com.fasterxml.jackson.core:jackson-annotations:2.21",
        *each("com.fasterxml.jackson.core:jackson-{}:2.21.2", "core databind"),
        "com.fasterxml.jackson.module:jackson-module-blackbird:2.21.2",
        *each("org.slf4j:slf4j-{}:1.7.36", "api simple"),
        "org.postgresql:postgresql:42.7.11",
        "com.datadoghq:sketches-java:0.8.2",
        "org.apache.maven:maven-artifact:3.9.15",
    ],
    # The broker, without what it needs only for OAuth and its tools.
    "kafka": [
        *each(
            "org.apache.kafka:kafka{}:4.3.0",
            "_2.13 -clients -coordinator-common -group-coordinator -group-coordinator-api "
            "-metadata -raft -server -server-common -share-coordinator -storage -storage-api "
            "-tools-api -transaction-coordinator",
        ),
        *each("org.scala-lang:scala-{}:2.13.18", "library reflect"),
        "com.typesafe.scala-logging:scala-logging_2.13:3.9.6",
        "com.fasterxml.jackson.core:jackson-annotations:2.21",
        *each("com.fasterxml.jackson.core:jackson-{}:2.21.2", "core databind"),
        "com.fasterxml.jackson.dataformat:jackson-dataformat-csv:2.21.2",
        "com.fasterxml.jackson.datatype:jackson-datatype-jdk8:2.21.2",
        *each("org.slf4j:slf4j-{}:1.7.36", "api simple"),
        *each("org.apache.logging.log4j:log4j-{}:2.25.4", "api core"),
        "com.github.luben:zstd-jni:1.5.6-10",
        "at.yawk.lz4:lz4-java:1.10.2",
        "org.xerial.snappy:snappy-java:1.1.10.7",
        "org.pcollections:pcollections:4.0.2",
        "org.hdrhistogram:HdrHistogram:2.2.2",
        "com.dynatrace.hash4j:hash4j:0.22.0",
        "com.github.ben-manes.caffeine:caffeine:3.2.0",
        "commons-validator:commons-validator:1.10.1",
        "net.sourceforge.argparse4j:argparse4j:0.7.0",
        "net.sf.jopt-simple:jopt-simple:5.0.4",
        "com.yammer.metrics:metrics-core:2.2.0",
        "com.google.re2j:re2j:1.8",
    ],
}

ITEM = """<artifactItem><groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version>
<outputDirectory>./{}</outputDirectory></artifactItem>"""
PROJECT = """<project><modelVersion>4.0.0</modelVersion><packaging>pom</packaging>
<groupId>weir</groupId><artifactId>peers</artifactId><version>0</version>
<build><plugins><plugin><artifactId>maven-dependency-plugin</artifactId><version>3.7.0</version>
<configuration><artifactItems>{}</artifactItems></configuration></plugin></plugins></build>
</project>"""


def main() -> None:
    shutil.rmtree(FOLDER, ignore_errors=True)  # An older version would stay on the class path.
    FOLDER.mkdir(parents=True)
    items = [ITEM.format(*jar.split(":"), folder) for folder in JARS for jar in JARS[folder]]
    (FOLDER / "pom.xml").write_text(PROJECT.format("\n".join(items)))
    # conda's Java has its own certificate authorities; the system's also know a company's proxy.
    trust = [f"-Djavax.net.ssl.trustStore={store}" for store in SYSTEM_TRUST if store.exists()]
    flags = ["-XX:TieredStopAtLevel=1", *trust[:1], os.environ.get("MAVEN_OPTS", "")]
    subprocess.run(
        ["mvn", "-q", "-B", "-U", "dependency:copy"],
        cwd=FOLDER,
        env=os.environ | {"MAVEN_OPTS": " ".join(flags)},
        check=True,
    )


if __name__ == "__main__":
    main()
