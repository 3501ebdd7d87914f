"""MySQL and MariaDB, as remote databases."""

from pathlib import Path

from services.service import PASSWORD, REMOTE_TIME_ZONE, USER, Service
from services.system import HOST, Command

# The server accepts connections only after it has run this.
CREATE_USER = f"""
CREATE USER IF NOT EXISTS {USER}@'{HOST}' IDENTIFIED BY '{PASSWORD}';
GRANT ALL ON *.* TO {USER}@'{HOST}' WITH GRANT OPTION;
"""


class Server(Service):
    packages = ("tzdata",)

    def environment(self) -> dict[str, str]:
        return super().environment() | {"TZ": REMOTE_TIME_ZONE, "TMPDIR": str(self.folder)}

    def is_ready(self) -> bool:
        return "ready for connections" in self.log.read_text(errors="replace")

    def variables(self) -> dict[str, str]:
        return {f"{self.name.upper()}_URL": f"{self.name}://{USER}:{PASSWORD}@{self.address()}"}

    def storage_options(self) -> Command:
        return ["--no-defaults", f"--datadir={self.folder / 'databases'}"]

    def server_options(self) -> Command:
        certificates = self.stack.certificates
        return [
            *self.storage_options(),
            *(f"--bind-address={HOST}", f"--port={self.port()}", "--socket=socket"),
            f"--init-file={self.write('init.sql', CREATE_USER)}",
            *(f"--ssl-cert={certificates.certificate}", f"--ssl-key={certificates.key}"),
            f"--ssl-ca={certificates.authority}",
            *("--skip-name-resolve", "--skip-log-bin", "--character-set-server=utf8mb4"),
            *("--innodb-flush-log-at-trx-commit=2", "--innodb-buffer-pool-size=512M"),
        ]


class MySql(Server):
    name = "mysql"

    def program(self) -> Path:
        return self.tools.conda("mysql", "mysql-server=8") / "bin/mysqld"

    def initialize(self) -> None:
        self.run([self.program(), *self.storage_options(), "--initialize-insecure"])

    def command(self) -> Command:
        return [self.program(), *self.server_options(), "--mysqlx=OFF"]


class MariaDb(Server):
    name = "mariadb"
    # The core packages hold the programs without a system service.
    packages = (*Server.packages, "mariadb-server-core", "mariadb-client-core")

    def initialize(self) -> None:
        options = ["--skip-test-db", "--skip-name-resolve"]
        self.run(["/usr/bin/mariadb-install-db", *self.storage_options(), *options])

    def command(self) -> Command:
        return ["/usr/sbin/mariadbd", *self.server_options()]


SERVICES = [MySql, MariaDb]
