"""The catalogs behind Gravitino's lake providers: Hive's metastore and Iceberg's REST service."""

from services.java import Jar, alone, hadoop_xml
from services.service import PASSWORD, USER, http_get
from services.storage import HADOOP, S3_JARS, HadoopClient
from services.system import Command

HIVE = "2.3.9"
ICEBERG = "1.11.0"
POSTGRESQL_DRIVER = "org.postgresql:postgresql:42.7.11"
HADOOP_CLIENT_JARS = [
    Jar(f"org.apache.hadoop:hadoop-client-{part}:{HADOOP}") for part in ("api", "runtime")
]

PYICEBERG = "pyiceberg[pyarrow,pyiceberg-core,sql-postgres,hive]==0.12.0"

# The engines that write the tables we read, and read those we write.
LAKE_CLIENTS = (PYICEBERG, "pypaimon==2.1.0", "duckdb==2.0.1", "fastavro==1.16.0")

UNUSED_BY_METASTORE = (
    *("co.cask.tephra", "jdk.tools", "org.pentaho", "org.slf4j"),
    *(f"org.apache.{name}" for name in ("hadoop", "hbase", "logging.log4j", "parquet")),
    *("org.eclipse.jetty", "org.eclipse.jetty.aggregate", "org.eclipse.jetty.orbit"),
)
UNUSED_BY_HADOOP = (
    *("com.github.pjfanning", "com.sun.jersey", "org.eclipse.jetty"),
    *("org.apache.curator", "org.apache.zookeeper"),
)


class Metastore(HadoopClient):
    name = "metastore"
    heap = "512m"
    clients = (LAKE_CLIENTS,)
    jars = {
        "metastore": [
            Jar(f"org.apache.hive:hive-metastore:{HIVE}", without=UNUSED_BY_METASTORE),
            Jar(f"org.apache.hadoop:hadoop-common:{HADOOP}", without=UNUSED_BY_HADOOP),
            Jar("org.apache.derby:derby:10.14.2.0"),
            *alone(
                f"org.apache.hive:hive-exec:{HIVE}:core",
                f"org.apache.hadoop:hadoop-hdfs-client:{HADOOP}",
                f"org.apache.hadoop:hadoop-mapreduce-client-core:{HADOOP}",
            ),
        ],
        "s3": S3_JARS,
    }

    def java_options(self) -> list[str]:
        return [*super().java_options(), "-Dderby.system.durability=test"]

    def command(self) -> Command:
        settings = {
            "javax.jdo.option.ConnectionURL": "jdbc:derby:database;create=true",
            "datanucleus.schema.autoCreateAll": "true",
            "hive.metastore.schema.verification": "false",
            "hive.metastore.warehouse.dir": f"{self.stack.warehouse.as_uri()}/hive",
        }
        self.write("conf/hive-site.xml", hadoop_xml(settings))
        return self.java("Metastore.java", self.port())

    def variables(self) -> dict[str, str]:
        return {"METASTORE_URI": f"thrift://{self.address()}"}


class IcebergRest(HadoopClient):
    """Its tables are those of the JDBC catalog "jdbc" in the remote PostgreSQL."""

    name = "iceberg-rest"
    needs = ("postgres",)
    clients = (LAKE_CLIENTS,)
    jars = {
        # First, because Iceberg's tests jar, which holds the servlet, also mocks a class of S3A.
        "hadoop-aws": alone(f"org.apache.hadoop:hadoop-aws:{HADOOP}"),
        "iceberg-rest": [
            Jar(f"org.apache.iceberg:iceberg-core:{ICEBERG}"),
            Jar(f"org.apache.iceberg:iceberg-core:{ICEBERG}:tests"),
            Jar("org.eclipse.jetty:jetty-servlet:11.0.26"),
            *HADOOP_CLIENT_JARS,
            *alone(POSTGRESQL_DRIVER),
        ],
        "s3": S3_JARS,
    }

    def command(self) -> Command:
        properties = {
            "uri": f"jdbc:postgresql://{self.stack.services['postgres'].address()}/postgres",
            "jdbc.user": USER,
            "jdbc.password": PASSWORD,
            "jdbc.schema-version": "V1",
            "warehouse": f"{self.stack.warehouse.as_uri()}/iceberg",
        }
        self.write("catalog.properties", "".join(f"{k}={v}\n" for k, v in properties.items()))
        return self.java("IcebergRest.java", self.port())

    def is_ready(self) -> bool:
        return http_get(f"http://{self.address()}/v1/config") is not None

    def variables(self) -> dict[str, str]:
        return {"ICEBERG_REST_URI": f"http://{self.address()}"}


SERVICES = [Metastore, IcebergRest]
