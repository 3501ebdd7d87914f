"""A throwaway certificate authority, and the certificate that it gives the loopback servers."""

from pathlib import Path

from services.system import HOST, give_to_server, run


class Certificates:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.authority = folder / "ca.pem"
        self.certificate = folder / "server.pem"
        self.key = folder / "server.key"

    def variables(self) -> dict[str, str]:
        return {
            "TLS_CA_FILE": str(self.authority),
            "TLS_CERT_FILE": str(self.certificate),
            "TLS_KEY_FILE": str(self.key),
        }

    def create(self) -> None:
        if self.certificate.exists():
            return
        self.folder.mkdir(exist_ok=True)
        authority_key = self.folder / "ca.key"
        issue = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "3650"]
        run(
            [*issue, "-subj", "/CN=gravflink test authority"]
            + ["-addext", "keyUsage=critical,keyCertSign"]
            + ["-keyout", authority_key, "-out", self.authority]
        )
        run(
            [*issue, "-subj", "/CN=localhost", "-CA", self.authority, "-CAkey", authority_key]
            + ["-addext", f"subjectAltName=IP:{HOST},DNS:localhost"]
            + ["-addext", "basicConstraints=CA:FALSE"]
            + ["-keyout", self.key, "-out", self.certificate]
        )
        authority_key.unlink()
        give_to_server(self.key)
