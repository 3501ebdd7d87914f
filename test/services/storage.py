"""Where lake files live besides the local disk: MinIO for S3, and HDFS."""

from pathlib import Path

from services.java import Jar, JavaService, alone, hadoop_xml
from services.service import PASSWORD, USER, Service, http_get
from services.system import HOST, Command

BUCKET = "lake"
REGION = "us-east-1"
HADOOP = "3.3.6"

# What lets a Hadoop client open s3a:// and s3:// paths.
S3_JARS = alone(
    f"org.apache.hadoop:hadoop-aws:{HADOOP}",
    *(f"com.amazonaws:aws-java-sdk-{part}:1.12.367" for part in ("core", "s3", "sts", "dynamodb")),
    *("org.apache.httpcomponents:httpclient:4.5.13", "org.apache.httpcomponents:httpcore:4.4.13"),
    *("joda-time:joda-time:2.8.1", "commons-codec:commons-codec:1.15"),
    "commons-logging:commons-logging:1.1.3",
    *(
        f"com.fasterxml.jackson.core:jackson-{p}:2.12.7"
        for p in ("core", "databind", "annotations")
    ),
)


class Minio(Service):
    name = "minio"

    def program(self) -> Path:
        return self.tools.conda("minio", "minio-server") / "bin/minio"

    def download(self) -> None:
        self.program()

    def initialize(self) -> None:
        self.run(["mkdir", "-p", f"buckets/{BUCKET}"])

    def environment(self) -> dict[str, str]:
        return super().environment() | {
            "MINIO_ROOT_USER": USER,
            "MINIO_ROOT_PASSWORD": PASSWORD,
            "MINIO_DOMAIN": "localhost",  # for virtual-host style
            "MINIO_BROWSER": "off",
            "MINIO_UPDATE": "off",
            "MINIO_CALLHOME_ENABLE": "off",
        }

    def command(self) -> Command:
        return [self.program(), "server", "--quiet", "--address", self.address(), "buckets"]

    def is_ready(self) -> bool:
        return http_get(f"http://{self.address()}/minio/health/cluster") is not None

    def variables(self) -> dict[str, str]:
        return {
            "S3_ENDPOINT": f"http://{self.address()}",
            "S3_ACCESS_KEY": USER,
            "S3_SECRET_KEY": PASSWORD,
            "S3_BUCKET": BUCKET,
        }

    def hadoop_settings(self) -> dict[str, object]:
        return {
            "fs.s3.impl": "org.apache.hadoop.fs.s3a.S3AFileSystem",
            "fs.s3a.endpoint": f"http://{self.address()}",
            "fs.s3a.endpoint.region": REGION,
            "fs.s3a.path.style.access": "true",
            "fs.s3a.access.key": USER,
            "fs.s3a.secret.key": PASSWORD,
            "fs.s3a.aws.credentials.provider": (
                "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider"
            ),
            "fs.s3a.attempts.maximum": 2,
            "fs.s3a.retry.limit": 2,
            "fs.s3a.buffer.dir": "s3-buffers",
        }


class Hdfs(JavaService):
    """A NameNode and a DataNode in one JVM."""

    name = "hdfs"
    port_names = ("main", "web", "data", "data-web", "data-ipc")
    heap = "384m"
    jars = {
        "hdfs": [
            Jar(f"org.apache.hadoop:hadoop-{part}:{HADOOP}")
            for part in ("hdfs", "hdfs-client", "common")
        ]
    }

    def command(self) -> Command:
        settings = {
            "fs.defaultFS": f"hdfs://{self.address()}",
            "hadoop.tmp.dir": self.folder / "files",
            "dfs.replication": 1,
            "dfs.permissions.enabled": "false",
            "dfs.namenode.http-address": self.address("web"),
            "dfs.namenode.safemode.extension": 0,
            "dfs.datanode.hostname": HOST,
            "dfs.datanode.address": self.address("data"),
            "dfs.datanode.http.address": self.address("data-web"),
            "dfs.datanode.ipc.address": self.address("data-ipc"),
        }
        self.write("conf/hdfs-site.xml", hadoop_xml(settings))
        # The web servers insist on these folders, which the jars lack.
        for application in ("hdfs", "datanode", "static"):
            (self.folder / "conf/webapps" / application).mkdir(parents=True, exist_ok=True)
        return self.java("Hdfs.java")

    def is_ready(self) -> bool:
        state = "Hadoop:service=NameNode,name=FSNamesystemState"
        report = http_get(f"http://{self.address('web')}/jmx?qry={state}") or ""
        return '"NumLiveDataNodes" : 1' in report and '"Operational"' in report

    def variables(self) -> dict[str, str]:
        return {
            "HDFS_URI": f"hdfs://{self.address()}",
            "WEBHDFS_URI": f"http://{self.address('web')}",
        }


class HadoopClient(JavaService):
    """A service that can open paths on the local disk, in MinIO and in HDFS."""

    def java(self, main: str, *arguments: object) -> Command:
        settings = self.stack.services["minio"].hadoop_settings() | {
            "dfs.replication": 1,
            "ipc.client.connect.max.retries": 1,
            # Tests add files to the folders that these services make, from another account.
            "fs.permissions.umask-mode": "000",
        }
        self.write("conf/core-site.xml", hadoop_xml(settings))
        return super().java(main, *arguments)


SERVICES = [Minio, Hdfs]
