"""Where an Iceberg catalog finds its metadata: a REST service, a database or a metastore.

PyIceberg changes namespaces and tables. Metadata is read as plain JSON, to be passed on exactly
whatever its format version. Views are kept here, since PyIceberg has them for REST alone.
"""

import contextlib
import functools
import threading
import uuid
from abc import ABC, abstractmethod
from collections.abc import Iterator
from urllib.parse import quote

from pyiceberg.catalog import Catalog, MetastoreCatalog
from pyiceberg.catalog.hive import HiveCatalog
from pyiceberg.catalog.rest import RestCatalog
from pyiceberg.catalog.sql import SqlCatalog

from standins.gravitino.errors import Json, internal, require
from standins.gravitino.providers.database import Database
from standins.gravitino.providers.metastore import VIEW, Metastore, format_of, new_hive_table
from standins.gravitino.providers.storage import Storage

Namespace = tuple[str, ...]

# Two first requests must not both create the catalog's own tables.
_initializing = threading.Lock()


class Backend(ABC):
    """`kind` is "table" or "view"."""

    def __init__(self, properties: dict[str, str]) -> None:
        self.name = properties.get("catalog-backend-name", properties["catalog-backend"].lower())
        self.properties = properties | {"py-io-impl": f"{Storage.__module__}.{Storage.__name__}"}

    @abstractmethod
    def client(self) -> contextlib.AbstractContextManager[Catalog]: ...

    @abstractmethod
    def names(self, kind: str, namespace: Namespace) -> list[str]: ...

    @abstractmethod
    def load(self, kind: str, namespace: Namespace, name: str) -> Json | None:
        """`metadata-location` and `metadata`."""

    @abstractmethod
    def store_view(self, namespace: Namespace, name: str, metadata: Json, old: Json | None) -> None:
        """The last version in `metadata` is new, and its last schema may be."""

    @abstractmethod
    def rename_view(self, namespace: Namespace, name: str, new_name: str) -> None: ...

    @abstractmethod
    def drop_view(self, namespace: Namespace, name: str) -> None: ...

    def default_namespace_properties(self, _name: str) -> dict[str, str]:
        return {}


class RestBackend(Backend):
    @functools.cached_property
    def _catalog(self) -> RestCatalog:
        return RestCatalog(self.name, **self.properties | {"auth": {"type": "noop"}})

    def client(self) -> contextlib.AbstractContextManager[Catalog]:
        return contextlib.nullcontext(self._catalog)

    def _send(self, method: str, path: str, body: Json | None = None) -> Json | None:
        reply = self._catalog._session.request(method, self._catalog.url(path), json=body)
        if method == "GET" and reply.status_code == 404:
            return None
        if not reply.ok:
            raise internal(f"The REST catalog answered {reply.status_code}: {reply.text[:500]}")
        return reply.json() if reply.content else {}

    def _path(self, kind: str, namespace: Namespace, *name: str) -> str:
        encoded = self._catalog._encode_namespace_path(namespace)
        return "/".join(
            ["namespaces", encoded, f"{kind}s", *(quote(part, safe="") for part in name)]
        )

    def names(self, kind: str, namespace: Namespace) -> list[str]:
        lister = self._catalog.list_tables if kind == "table" else self._catalog.list_views
        return [identifier[-1] for identifier in lister(namespace)]

    def load(self, kind: str, namespace: Namespace, name: str) -> Json | None:
        loaded = self._send("GET", self._path(kind, namespace, name))
        return loaded and {key: loaded[key] for key in ("metadata-location", "metadata")}

    def store_view(self, namespace: Namespace, name: str, metadata: Json, old: Json | None) -> None:
        schema, version, properties = (
            metadata["schemas"][-1],
            metadata["versions"][-1],
            metadata["properties"],
        )
        if not old:
            request = {
                "name": name,
                "schema": schema,
                "view-version": version,
                "properties": properties,
            }
            self._send("POST", self._path("view", namespace), request)
            return
        updates = [
            {"action": "add-schema", "schema": schema},
            {"action": "add-view-version", "view-version": version},
            {"action": "set-current-view-version", "view-version-id": -1},
            {"action": "set-properties", "updates": properties},
            {
                "action": "remove-properties",
                "removals": list(old.get("properties", {}).keys() - properties),
            },
        ]
        self._send(
            "POST", self._path("view", namespace, name), {"requirements": [], "updates": updates}
        )

    def rename_view(self, namespace: Namespace, name: str, new_name: str) -> None:
        source, destination = ({"namespace": namespace, "name": one} for one in (name, new_name))
        self._send("POST", "views/rename", {"source": source, "destination": destination})

    def drop_view(self, namespace: Namespace, name: str) -> None:
        self._catalog.drop_view((*namespace, name))


class FileBackend(Backend):
    """A back end that stores only the location of a metadata file."""

    def __init__(self, properties: dict[str, str]) -> None:
        super().__init__(properties)
        require(properties.get("warehouse"), "The 'warehouse' parameter must have a value.")
        self.warehouse = properties["warehouse"].rstrip("/")
        self.storage = Storage(properties)

    @abstractmethod
    def locate(self, kind: str, namespace: Namespace, name: str) -> str | None: ...

    @abstractmethod
    def point_view(
        self, namespace: Namespace, name: str, location: str, *, exists: bool
    ) -> None: ...

    def load(self, kind: str, namespace: Namespace, name: str) -> Json | None:
        location = self.locate(kind, namespace, name)
        return (
            {"metadata-location": location, "metadata": self.storage.read_json(location)}
            if location
            else None
        )

    def store_view(self, namespace: Namespace, name: str, metadata: Json, old: Json | None) -> None:
        folder = metadata.setdefault("location", "/".join([self.warehouse, *namespace, name]))
        number = len(metadata["versions"]) - 1
        location = f"{folder}/metadata/{number:05}-{uuid.uuid4()}.metadata.json"
        self.storage.write_json(location, metadata)
        self.point_view(namespace, name, location, exists=old is not None)


class JdbcBackend(FileBackend):
    IN_NAMESPACE = (
        "catalog_name = %s AND table_namespace = %s AND coalesce(iceberg_type, 'TABLE') = %s"
    )
    NAMED = f"{IN_NAMESPACE} AND table_name = %s"

    def __init__(self, properties: dict[str, str]) -> None:
        super().__init__(properties)
        self.database = Database(properties["uri"], properties)
        self.properties |= {"uri": self.database.sqlalchemy_url(), "schema_version": "v1"}
        with _initializing:
            self._catalog = SqlCatalog(self.name, **self.properties)
        self._catalog.engine.dispose()

    @contextlib.contextmanager
    def client(self) -> Iterator[Catalog]:
        try:
            yield self._catalog
        finally:
            self._catalog.engine.dispose()  # closes the idle connections

    def default_namespace_properties(self, name: str) -> dict[str, str]:
        return {"location": f"{self.warehouse}/{name.replace(':', '/')}"}

    def _key(self, kind: str, namespace: Namespace) -> tuple[str, ...]:
        return self.name, ".".join(namespace), kind.upper()

    def names(self, kind: str, namespace: Namespace) -> list[str]:
        sql = f"SELECT table_name FROM iceberg_tables WHERE {self.IN_NAMESPACE}"
        return self.database.column(sql, *self._key(kind, namespace))

    def locate(self, kind: str, namespace: Namespace, name: str) -> str | None:
        sql = f"SELECT metadata_location FROM iceberg_tables WHERE {self.NAMED}"
        return next(iter(self.database.column(sql, *self._key(kind, namespace), name)), None)

    def point_view(self, namespace: Namespace, name: str, location: str, *, exists: bool) -> None:
        columns = "metadata_location, catalog_name, table_namespace, iceberg_type, table_name"
        insert = f"INSERT INTO iceberg_tables ({columns}) VALUES (%s, %s, %s, %s, %s)"
        update = f"UPDATE iceberg_tables SET metadata_location = %s WHERE {self.NAMED}"
        self.database.query(
            update if exists else insert, location, *self._key("view", namespace), name
        )

    def rename_view(self, namespace: Namespace, name: str, new_name: str) -> None:
        sql = f"UPDATE iceberg_tables SET table_name = %s WHERE {self.NAMED}"
        self.database.query(sql, new_name, *self._key("view", namespace), name)

    def drop_view(self, namespace: Namespace, name: str) -> None:
        self.database.query(
            f"DELETE FROM iceberg_tables WHERE {self.NAMED}", *self._key("view", namespace), name
        )


class PurgingHiveCatalog(HiveCatalog):
    # HiveCatalog overrides the purge that it inherits with a refusal.
    purge_table = MetastoreCatalog.purge_table


class HiveBackend(FileBackend):
    def __init__(self, properties: dict[str, str]) -> None:
        super().__init__(properties)
        self.metastore = Metastore(properties["uri"])

    def client(self) -> contextlib.AbstractContextManager[Catalog]:
        """A new one each time, because it has a single connection."""
        return contextlib.nullcontext(
            PurgingHiveCatalog(self.name, **self.properties | {"hive.hive2-compatible": "true"})
        )

    def default_namespace_properties(self, name: str) -> dict[str, str]:
        return {"location": f"{self.warehouse}/{name}.db"}

    def _format(self, kind: str) -> str:
        return "iceberg" if kind == "table" else "iceberg-view"

    def names(self, kind: str, namespace: Namespace) -> list[str]:
        return [
            one.tableName
            for one in self.metastore.tables(*namespace)
            if format_of(one) == self._format(kind)
        ]

    def locate(self, kind: str, namespace: Namespace, name: str) -> str | None:
        stored = self.metastore.table(".".join(namespace), name)
        return (
            stored.parameters["metadata_location"]
            if stored and format_of(stored) == self._format(kind)
            else None
        )

    def point_view(self, namespace: Namespace, name: str, location: str, *, exists: bool) -> None:
        stored = new_hive_table(
            *namespace,
            name,
            VIEW,
            [],
            {"table_type": "ICEBERG-VIEW", "metadata_location": location},
        )
        if exists:
            self.metastore.call("alter_table", *namespace, name, stored)
        else:
            self.metastore.call("create_table", stored)

    def rename_view(self, namespace: Namespace, name: str, new_name: str) -> None:
        self.metastore.rename_table(*namespace, name, new_name)

    def drop_view(self, namespace: Namespace, name: str) -> None:
        self.metastore.call("drop_table", *namespace, name, False)


BACKENDS = {"rest": RestBackend, "jdbc": JdbcBackend, "hive": HiveBackend}


def namespace_of(schema: str) -> Namespace:
    return tuple(schema.split(":"))


def by_id(entries: list[Json], key: str, wanted: int) -> Json:
    return next(entry for entry in entries if entry[key] == wanted)
