"""Services that run on a JVM, from jars that Maven fetches."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from xml.sax.saxutils import escape

from services.service import Service
from services.system import Command, run

COPY_DEPENDENCIES = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies"
MAINS = Path(__file__).parent / "mains"

# Hadoop, Hive and Flink all reflect on the JDK's internals.
OPENED_PACKAGES = (
    *("lang", "lang.reflect", "io", "net", "nio", "time"),
    *("util", "util.concurrent", "util.concurrent.atomic"),
)

LOG4J = """\
log4j.rootLogger=WARN, console
log4j.appender.console=org.apache.log4j.ConsoleAppender
log4j.appender.console.layout=org.apache.log4j.SimpleLayout
"""


@dataclass(frozen=True)
class Jar:
    coordinates: str  # group:artifact:version, or with :classifier after that
    without: tuple[str, ...] = ()  # groups to leave out of its dependencies

    def as_xml(self) -> str:
        tags = ("groupId", "artifactId", "version", "classifier")
        parts = zip(tags, self.coordinates.split(":"), strict=False)
        identity = "".join(f"<{tag}>{value}</{tag}>" for tag, value in parts)
        exclusions = "".join(
            f"<exclusion><groupId>{group}</groupId><artifactId>*</artifactId></exclusion>"
            for group in self.without
        )
        return f"<dependency>{identity}<exclusions>{exclusions}</exclusions></dependency>"


def alone(*coordinates: str) -> tuple[Jar, ...]:
    """Jars without their dependencies."""
    return tuple(Jar(one, without=("*",)) for one in coordinates)


def fetch_jars(jars: Sequence[Jar], folder: Path) -> None:
    folder.mkdir(parents=True)
    pom = folder / "pom.xml"
    pom.write_text(
        "<project><modelVersion>4.0.0</modelVersion><groupId>gravflink</groupId>"
        "<artifactId>stack</artifactId><version>0</version><packaging>pom</packaging>"
        f"<dependencies>{''.join(jar.as_xml() for jar in jars)}</dependencies></project>"
    )
    options = ["-DincludeScope=runtime", f"-DoutputDirectory={folder}"]
    run(["mvn", "--batch-mode", "--quiet", "--file", pom, COPY_DEPENDENCIES, *options])


def hadoop_xml(settings: Mapping[str, object]) -> str:
    """The text of a *-site.xml file."""
    properties = "".join(
        f"  <property><name>{name}</name><value>{escape(str(value))}</value></property>\n"
        for name, value in settings.items()
    )
    return f"<configuration>\n{properties}</configuration>\n"


class JavaService(Service):
    packages = ("openjdk-17-jdk-headless", "maven")
    jars: Mapping[str, Sequence[Jar]]  # by folder, in class path order
    heap = "256m"

    def download(self) -> None:
        self._jar_folders()

    def java(self, main: str, *arguments: object) -> Command:
        """The command for a class, or a file in mains/. Settings are read from conf/."""
        self.write("conf/log4j.properties", LOG4J)
        if main.endswith(".java"):
            shutil.copy(MAINS / main, self.folder)
        class_path = [self.folder / "conf", *(folder / "*" for folder in self._jar_folders())]
        return [
            next(Path("/usr/lib/jvm").glob("java-17-openjdk-*/bin/java")),
            *(f"-Xmx{self.heap}", "-XX:+UseSerialGC", "-XX:-UsePerfData", *self.java_options()),
            *(f"--add-opens=java.base/java.{name}=ALL-UNNAMED" for name in OPENED_PACKAGES),
            *("-Djava.net.preferIPv4Stack=true", f"-Djava.io.tmpdir={self.folder}"),
            *("-cp", ":".join(map(str, class_path)), main, *arguments),
        ]

    def java_options(self) -> list[str]:
        return ["-XX:TieredStopAtLevel=1"]  # start-up matters more here than peak speed

    def _jar_folders(self) -> list[Path]:
        return [
            self.tools.download(f"jars/{name}", jars, lambda to, j=jars: fetch_jars(j, to), "maven")
            for name, jars in self.jars.items()
        ]
