"""Real engines. PostgreSQL and MySQL need ci/databases; Spark needs pyspark and PARTITA_SPARK=1."""

import os
import sqlite3
from datetime import datetime

import duckdb
import pyarrow as pa
import pytest

ZONE = "Asia/Kolkata"


def sql_type(kind, dialect):
    mysql = dialect == "mysql"
    if pa.types.is_timestamp(kind):
        return (("TIMESTAMP", "TIMESTAMPTZ"), ("DATETIME(6)", "TIMESTAMP(6) NULL"))[mysql][
            bool(kind.tz)
        ]
    names = {"bool": "BOOLEAN", "int64": "BIGINT", "double": "DOUBLE PRECISION"}
    names |= {"date32[day]": "DATE", "time64[us]": "TIME", "duration[us]": "INTERVAL"}
    return names.get(str(kind), "TEXT")


class Database:
    def __init__(self, dialect, connection):
        self.dialect, self.connection = dialect, connection

    def labels(self, table, expression):
        """The expression's value for each row of an Arrow table."""
        table, dialect = table.append_column("row_", pa.array(range(len(table)))), self.dialect
        query = f"SELECT {expression} FROM t ORDER BY row_"
        if dialect == "duckdb":
            self.connection.register("t", table)
            return [row[0] for row in self.connection.execute(query).fetchall()]
        if dialect == "spark":
            from pyarrow import parquet

            parquet.write_table(table, "t.parquet")
            self.connection.read.parquet(os.path.abspath("t.parquet")).createOrReplaceTempView("t")
            return [row[0] for row in self.connection.sql(query).collect()]
        quote, mark = "`" if dialect == "mysql" else '"', "?" if dialect == "sqlite" else "%s"
        names = [quote + name.replace(quote, 2 * quote) + quote for name in table.column_names]
        types = [sql_type(kind, dialect) for kind in table.schema.types]
        cursor = self.connection.cursor()
        cursor.execute("DROP TABLE IF EXISTS t")
        cursor.execute(
            f"CREATE TABLE t ({', '.join(map(' '.join, zip(names, types, strict=True)))})"
        )
        rows = zip(*(map(self.stored, column.to_pylist()) for column in table.columns), strict=True)
        cursor.executemany(f"INSERT INTO t VALUES ({', '.join([mark] * len(names))})", list(rows))
        cursor.execute(query)
        return [row[0] for row in cursor.fetchall()]

    def stored(self, value):
        if self.dialect == "postgres":
            return value
        if isinstance(value, datetime) or (
            self.dialect == "sqlite" and hasattr(value, "isoformat")
        ):
            return value.isoformat()
        return value if value == value else None


def port(name):
    if f"PARTITA_{name}_PORT" not in os.environ:
        pytest.skip("needs a server: run it under ci/databases")
    return int(os.environ[f"PARTITA_{name}_PORT"])


@pytest.fixture(scope="session", params=["sqlite", "duckdb", "postgres", "mysql", "spark"])
def database(request):
    if request.param == "sqlite":
        connection = sqlite3.connect(":memory:")
    elif request.param == "duckdb":
        connection = duckdb.connect()
        connection.execute(f"SET TimeZone = '{ZONE}'")
    elif request.param == "postgres":
        address = f"host=127.0.0.1 port={port('POSTGRES')} user=partita dbname=postgres"
        connection = pytest.importorskip("psycopg").connect(address, autocommit=True)
    elif request.param == "mysql":
        address = {"port": port("MYSQL"), "host": "127.0.0.1", "user": "root"}
        connection = pytest.importorskip("pymysql").connect(**address, autocommit=True)
        connection.query("CREATE DATABASE IF NOT EXISTS partita")
        connection.select_db("partita")
    elif os.environ.get("PARTITA_SPARK"):
        os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
        settings = {"spark.sql.session.timeZone": ZONE, "spark.ui.enabled": "false"}
        settings |= {"spark.driver.host": "127.0.0.1", "spark.driver.memory": "4g"}
        builder = pytest.importorskip("pyspark.sql").SparkSession.builder
        connection = builder.master("local[1]").config(map=settings).getOrCreate()
    else:
        pytest.skip("needs pyspark and PARTITA_SPARK=1")
    yield Database(request.param, connection)
    connection.stop() if request.param == "spark" else connection.close()
