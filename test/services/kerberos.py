"""MIT's Kerberos KDC, and a way in to the metastore that demands a login."""

from pathlib import Path

from services.catalogs import Metastore
from services.java import JavaService
from services.service import PASSWORD, Service
from services.system import HOST, Command

REALM = "GRAVFLINK.TEST"

# By the keytab that holds them.
PRINCIPALS = {"ann": ["ann"], "services": [f"HTTP/{HOST}", f"hive/{HOST}"]}


class Kdc(Service):
    name = "kdc"
    packages = ("krb5-kdc", "krb5-admin-server")

    def configuration(self) -> Path:
        return self.folder / "krb5.conf"

    def initialize(self) -> None:
        lines = [
            "[libdefaults]",
            f"default_realm = {REALM}",
            *(f"{name} = false" for name in ("dns_lookup_kdc", "dns_lookup_realm", "rdns")),
            "dns_canonicalize_hostname = false",
            "udp_preference_limit = 1",
            "[realms]",
            f"{REALM} = {{",
            *(f"{name} = {self.address()}" for name in ("kdc", "kdc_listen", "kdc_tcp_listen")),
            f"database_name = {self.folder}/principals",
            f"key_stash_file = {self.folder}/stash",
            "}",
        ]
        self.write("krb5.conf", "\n".join([*lines, ""]))
        self.run(["kdb5_util", "create", "-s", "-P", PASSWORD])
        for keytab, principals in PRINCIPALS.items():
            for principal in principals:
                self.run(["kadmin.local", "add_principal", "-randkey", principal])
                self.run(["kadmin.local", "ktadd", "-k", f"{keytab}.keytab", principal])

    def environment(self) -> dict[str, str]:
        files = dict.fromkeys(["KRB5_CONFIG", "KRB5_KDC_PROFILE"], str(self.configuration()))
        return super().environment() | files

    def command(self) -> Command:
        return ["/usr/sbin/krb5kdc", "-n"]

    def variables(self) -> dict[str, str]:
        return {"KDC_FOLDER": str(self.folder)}


class SaslMetastore(JavaService):
    """Thrift's own SASL transport, with and without encryption, in front of the metastore."""

    name = "metastore-sasl"
    needs = ("kdc", "metastore")
    port_names = ("auth", "main")
    heap = "64m"
    jars = Metastore.jars

    def java_options(self) -> list[str]:
        kdc = self.stack.services["kdc"]
        login = self.write(
            "login.conf",
            "com.sun.security.jgss.krb5.accept { com.sun.security.auth.module.Krb5LoginModule"
            f' required useKeyTab=true storeKey=true isInitiator=false principal="hive/{HOST}"'
            f' keyTab="{kdc.folder}/services.keytab"; }};',
        )
        return [
            *super().java_options(),
            f"-Djava.security.krb5.conf={kdc.configuration()}",
            f"-Djava.security.auth.login.config={login}",
            "-Djavax.security.auth.useSubjectCredsOnly=false",
        ]

    def command(self) -> Command:
        target = self.stack.services["metastore"].port()
        return self.java("SaslFront.java", target, self.port("auth"), self.port())

    def variables(self) -> dict[str, str]:
        return {
            "SASL_METASTORE_URIS": ",".join(f"thrift://{self.address(n)}" for n in self.port_names)
        }


SERVICES = [Kdc, SaslMetastore]
