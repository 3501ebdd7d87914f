"""A fresh YTsaurus directory, filled through the official client."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from yt.wrapper import YtClient

from standins.ytsaurus.control import YtsaurusControl
from support.common import setting, unique_name
from support.session import Session

INSERT_BATCH_ROWS = 50_000


def official_client(proxy: str, token: str) -> YtClient:
    config = {
        "apply_remote_patch_at_start": False,
        "proxy": {"enable_proxy_discovery": False, "retries": {"enable": False}},
        "dynamic_table_retries": {"enable": False},
    }
    if proxy.startswith("https://127.0.0.1:"):
        config["proxy"]["ca_bundle_path"] = setting("TLS_CA_FILE")
    return YtClient(proxy=proxy, token=token, config=config)


class Directory:
    """A context manager that removes the directory, unless it is on a private stand-in."""

    def __init__(self, proxy: str | None = None, path: str | None = None) -> None:
        self.proxy = proxy or setting("YT_PROXY")
        self.token = setting("YT_TOKEN")
        self.client = official_client(self.proxy, self.token)
        self.path = path or f"//tmp/{unique_name('gravflink')}"
        self.standin: Any = None  # the PrivateStandIn behind it, if there is one
        self.client.create("map_node", self.path, recursive=True)

    def __enter__(self) -> "Directory":
        return self

    def __exit__(self, *_: object) -> None:
        if self.standin is None:
            self.client.remove(self.path, recursive=True, force=True)

    @property
    def control(self) -> YtsaurusControl:
        """Steers the stand-in. Latency and faults are for a private one only."""
        return YtsaurusControl(self.proxy)

    def create_table(
        self,
        name: str,
        columns: Mapping[str, Any],
        rows: Iterable[Mapping[str, Any] | Sequence[Any]] = (),
        key: Sequence[str] = (),
        dynamic: bool = True,
        **attributes: Any,
    ) -> str:
        """Creates, mounts and fills a table, and returns its path.

        A column's type is a name, for a nullable column, or a type_v3 map. `key` names the leading
        columns that the table is sorted by; a dynamic table without one is an ordered table.
        """
        path = f"{self.path}/{name}"
        schema = [
            {"name": column, "type" if isinstance(kind, str) else "type_v3": kind}
            | ({"sort_order": "ascending"} if column in key else {})
            for column, kind in columns.items()
        ]
        attributes = {"schema": schema, "dynamic": dynamic} | attributes
        self.client.create("table", path, recursive=True, attributes=attributes)
        records = [
            row if isinstance(row, Mapping) else dict(zip(columns, row, strict=True))
            for row in rows
        ]
        if dynamic:
            self.client.mount_table(path, sync=True)
            for start in range(0, len(records), INSERT_BATCH_ROWS):
                self.client.insert_rows(path, records[start : start + INSERT_BATCH_ROWS])
        elif records:
            self.client.write_table(path, records)
        return path

    def create_server(
        self,
        db: Session,
        name: str = "yt",
        mapping: Mapping[str, object] | None = None,
        **options: object,
    ) -> str:
        """CREATE SERVER and CREATE USER MAPPING. An option given as None is left out."""
        mapping = {"token": self.token, **(mapping or {})}
        return db.create_server(name, "ytsaurus_fdw", {"proxy": self.proxy} | options, mapping)

    def import_into(
        self, db: Session, into: str = "remote", server: str = "yt", **server_options: object
    ) -> None:
        """Imports the directory, first creating the foreign server unless `db` has it."""
        if not db.rows("SELECT FROM pg_foreign_server WHERE srvname = %s", server):
            self.create_server(db, server, **server_options)
        db.import_schema(self.path, server, into)
