"""A real HDFS (Hadoop's minicluster) and a real HiveServer2 endpoint (the Spark Thrift Server).

SYNCDECK_TEST_JARS is a class path that holds the jars of pyspark, hadoop-client-minicluster and
JUnit's Jupiter API, with what that needs.
"""

import os
import re
import socket
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from posixpath import dirname

from tests.support import servers
from tests.support.remotes import Remote, fresh_name

# Start-up is most of these servers' work, and the first compiler alone does it soonest.
_QUICK = ("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xshare:auto")
_OPENS = ("java.lang", "java.lang.invoke", "java.net", "java.nio", "java.util", "sun.nio.ch")
# Not UTC, so that no test passes by the server's zone agreeing with the engine's.
ZONE = "Asia/Shanghai"


@dataclass(frozen=True)
class HdfsFolder(Remote):
    port: int
    path: str = "/"
    format: str = ""
    kind = "hdfs"

    @property
    def url(self):
        return f"hdfs://127.0.0.1:{self.port}"

    @property
    def settings(self):
        return {"name_node": self.url, "path": self.path, "format": self.format}

    @property
    def credentials(self):
        return {"defaultFS": self.url}

    @property
    def client(self):
        from hdfs_native import Client

        return Client(self.url)

    def fresh(self):
        made = replace(self, path=f"/{fresh_name()}")
        self.client.mkdirs(made.path, 0o777)
        return made

    def put(self, name, data):
        client, path = self.client, f"{self.path}/{name}"
        client.mkdirs(dirname(path), 0o777, create_parent=True)
        with client.create(path) as stream:
            stream.write(data)

    def contents(self):
        client = self.client
        return {
            each.path.removeprefix(f"{self.path}/"): client.read(each.path).read()
            for each in client.list_status(self.path, recursive=True)
            if not each.isdir
        }


@dataclass(frozen=True)
class HiveDatabase:
    """Reached with the plain driver and not with the engine."""

    port: int
    files: HdfsFolder
    name: str = "default"
    kind = "hive"

    @property
    def settings(self):
        return {"host": "127.0.0.1", "port": str(self.port), "database": self.name}

    def execute(self, *statements):
        """Run the statements in one session, and give the last one's rows."""
        from impala.dbapi import connect

        connection = connect("127.0.0.1", self.port, auth_mechanism="PLAIN", retries=1)
        with closing(connection), closing(connection.cursor(convert_types=False)) as cursor:
            for statement in (f"use {self.name}", *statements):
                cursor.execute(statement)
            return cursor.fetchall() if re.match("select|show|describe", statement) else []

    def fresh(self):
        files = self.files.fresh()
        name = files.path.strip("/")
        self.execute(f"create database {name} location '{files.url}{files.path}'")
        return replace(self, files=files, name=name)


@contextmanager
def hdfs(*, quick=True):
    cluster = HdfsFolder(servers.free_port())
    with servers.temporary_folder() as folder:
        command = [*_java(folder, quick), f"-Dtest.build.data={folder}"]
        command += ["org.apache.hadoop.test.MiniDFSClusterManager", "-format"]
        command += ["-nnport", cluster.port, "-D", "dfs.client.socket-timeout=600000"]
        # The minicluster writes its configuration once it takes files.
        command += ["-writeConfig", folder / "ready"]
        with servers.serving(command, folder, (folder / "ready").stat, as_nobody=False):
            yield cluster


@contextmanager
def hive(files):
    from thrift.Thrift import TException

    database = HiveDatabase(servers.free_port(), files)
    options = {
        "master": "local[1]",
        "ui.enabled": "false",
        "driver.host": "127.0.0.1",
        "sql.shuffle.partitions": 1,
        "sql.warehouse.dir": f"{files.url}/warehouse",
        "hadoop.fs.defaultFS": files.url,
        "hadoop.dfs.replication": 1,
        "hadoop.javax.jdo.option.ConnectionURL": "jdbc:derby:memory:metastore;create=true",
        "hadoop.hive.server2.thrift.bind.host": "127.0.0.1",
        "hadoop.hive.server2.thrift.port": database.port,
        # Otherwise the end of one session closes the file system of the next.
        "hadoop.hive.server2.enable.doAs": "false",
        # Hive's own code then reads and writes the tables, and not Spark's.
        "sql.hive.convertMetastoreOrc": "false",
    }

    def probe():
        socket.create_connection(("127.0.0.1", database.port)).close()
        try:
            database.execute("show tables")
        except TException as error:
            raise OSError from error

    with servers.temporary_folder() as folder:
        command = ["env", "SPARK_LOCAL_IP=127.0.0.1", *_java(folder, True)]
        command += [f"-Duser.timezone={ZONE}"]
        command += [f"-Dspark.{name}={value}" for name, value in options.items()]
        command += ["org.apache.spark.sql.hive.thriftserver.HiveThriftServer2"]
        with servers.serving(command, folder, probe, as_nobody=False):
            yield database


def _java(folder, quick):
    if not (jars := os.environ.get("SYNCDECK_TEST_JARS")):
        raise servers.NotInstalledError("SYNCDECK_TEST_JARS does not name Hadoop's jars")
    # DataX's hdfsreader needs Java 8 on PATH, and these servers need 17.
    java = servers.find_program("java", os.path.join(os.environ.get("JAVA_HOME", ""), "bin"))
    command = [java, "-cp", jars, "-Xmx1g", f"-Djava.io.tmpdir={folder}"]
    command += [f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in _OPENS]
    return [*command, "-Djava.net.preferIPv4Stack=true", *(_QUICK if quick else ())]
