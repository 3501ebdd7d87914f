"""Metalakes and catalogs, the only objects that the server stores itself."""

import importlib
import re
import threading
from dataclasses import dataclass, field

from standins.gravitino.errors import GravitinoError, Json, already_exists, no_such, require
from standins.gravitino.model import new_audit, without
from standins.gravitino.providers.base import Provider

MASK = "******"
HIDDEN = (
    *(
        "jdbc-user",
        "jdbc-password",
        "s3-access-key-id",
        "s3-secret-access-key",
        "oss-access-key-id",
    ),
    *("oss-secret-access-key", "azure-storage-account-name", "azure-storage-account-key", "token"),
    *("dlf-access-key-id", "dlf-access-key-secret", "dlf-security-token"),
)
JDBC_REQUIRED = ("jdbc-url", "jdbc-driver", "jdbc-user", "jdbc-password")


@dataclass(frozen=True)
class ProviderRules:
    implementation: str
    required: tuple[str, ...]
    backends: tuple[str, ...] = ()
    defaults: dict[str, str] = field(default_factory=dict)


PROVIDERS = {
    "jdbc-postgresql": ProviderRules("postgresql.PostgreSql", (*JDBC_REQUIRED, "jdbc-database")),
    "jdbc-mysql": ProviderRules("mysql.MySql", JDBC_REQUIRED),
    "hive": ProviderRules(
        "hive.Hive",
        ("metastore.uris",),
        defaults={"gravitino.bypass.hive.metastore.client.capability.check": "false"},
    ),
    "lakehouse-iceberg": ProviderRules(
        "iceberg.Iceberg", ("catalog-backend", "uri"), ("rest", "jdbc", "hive")
    ),
    "lakehouse-paimon": ProviderRules(
        "paimon.Paimon", ("catalog-backend", "warehouse"), ("filesystem", "jdbc", "hive")
    ),
}

# Client libraries import each other in circles, which two threads must not enter at once.
_loading = threading.Lock()


def check_name(what: str, name: str, pattern: str = Provider.name_pattern) -> None:
    require(
        re.fullmatch(pattern, name), f"The {what} name '{name}' is illegal. Illegal name: {name}"
    )


@dataclass
class Catalog:
    name: str
    provider_name: str
    properties: dict[str, str]
    audit: Json
    comment: str | None = None
    in_use: bool = True
    secrets: str = "omitted"
    vended: list[Json] | None = None
    literal: Provider | None = None
    _provider: Provider | None = None

    def check(self) -> None:
        require(
            self.provider_name in PROVIDERS, f"No catalog provider found for: {self.provider_name}"
        )
        rules = PROVIDERS[self.provider_name]
        missing = [key for key in rules.required if key not in self.properties]
        require(
            not missing, f"Properties or property prefixes are required and must be set: {missing}"
        )
        require(
            "in-use" not in self.properties, "Properties are reserved and cannot be set: [in-use]"
        )
        backend = self.properties.get("catalog-backend", "")
        require(
            not rules.backends or backend.lower() in rules.backends,
            f"Invalid value '{backend}' for catalog-backend",
        )
        self.properties = rules.defaults | self.properties

    def provider(self) -> Provider:
        if not self.in_use:
            raise GravitinoError(
                1009, "CatalogNotInUseException", f"Catalog {self.name} is not in use"
            )
        if self.literal:
            return self.literal
        if self._provider is None:
            with _loading:
                module, name = PROVIDERS[self.provider_name].implementation.split(".")
                implementation = getattr(
                    importlib.import_module(f"standins.gravitino.providers.{module}"), name
                )
            self._provider = implementation(self.properties)
        return self._provider

    def _shown_properties(self) -> dict[str, str]:
        if self.secrets == "omitted":
            return without(self.properties, HIDDEN)
        masked = [key for key in HIDDEN if key in self.properties and self.secrets == "masked"]
        in_clear = ["jdbc-user"] if self.provider_name.startswith("jdbc-") else []
        return self.properties | without(dict.fromkeys(masked, MASK), in_clear)

    def json(self) -> Json:
        return {
            "name": self.name,
            "type": "relational",
            "provider": self.provider_name,
            "comment": self.comment,
            "properties": self._shown_properties() | {"in-use": str(self.in_use).lower()},
            "audit": self.audit,
        }


@dataclass
class Metalake:
    name: str
    comment: str | None = None
    properties: dict[str, str] = field(default_factory=dict)
    audit: Json = field(default_factory=lambda: new_audit("anonymous"))
    catalogs: dict[str, Catalog] = field(default_factory=dict)
    # Each entry is a user and the names of a catalog, schema or table.
    forbidden: set[tuple[str, ...]] = field(default_factory=set)

    def catalog(self, name: str) -> Catalog:
        if name not in self.catalogs:
            raise no_such("Catalog", f"Catalog {self.name}.{name} does not exist")
        return self.catalogs[name]

    def add(self, catalog: Catalog) -> None:
        if self.catalogs.setdefault(catalog.name, catalog) is not catalog:
            raise already_exists("Catalog", f"{self.name}.{catalog.name}")

    def allows(self, user: str, *names: str) -> bool:
        return not any(
            (user, *names[:depth]) in self.forbidden for depth in range(1, len(names) + 1)
        )

    def authorize(self, user: str, *names: str) -> None:
        if not self.allows(user, *names):
            message = f"User '{user}' is not authorized to use '{'.'.join(names)}'"
            raise GravitinoError(1008, "ForbiddenException", message)

    def json(self) -> Json:
        properties = self.properties | {"in-use": "true"}
        return {
            "name": self.name,
            "comment": self.comment,
            "properties": properties,
            "audit": self.audit,
        }
