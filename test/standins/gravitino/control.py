"""Steers a Gravitino stand-in from a test. Settings name a catalog of its first metalake."""

from typing import Any

from standins.control import Control


class GravitinoControl(Control):
    def show_secrets(self, catalog: str, mode: str) -> None:
        """How a load shows passwords and keys: "omitted" like 1.3.0, "masked" like later versions,
        or "clear" like those up to 1.2, which vend only what `credential-providers` lists."""
        self.call("show_secrets", catalog=catalog, mode=mode)

    def forbid(self, user: str, *names: str) -> None:
        """Denies a user a catalog, schema or table and all below it: 403, and absent from lists."""
        self.call("forbid", user=user, names=names)

    def allow(self, user: str, *names: str) -> None:
        """Undoes the same call of forbid()."""
        self.call("allow", user=user, names=names)

    def literal_catalog(
        self,
        name: str,
        provider: str,
        properties: dict[str, str],
        schemas: dict[str, dict[str, Any]],
    ) -> None:
        """Adds or replaces a read-only catalog of any provider, with no back end.

        `schemas` maps a schema's name to its tables by name, each as a load returns it:
        {"app": {"t": {"columns": [{"name": "id", "type": "long"}]}}}. Fields left out get their
        usual values, and nothing is checked.
        """
        self.call(
            "literal_catalog", name=name, provider=provider, properties=properties, schemas=schemas
        )

    def vend(self, catalog: str, credentials: list[dict[str, Any]] | None) -> None:
        """Makes a catalog vend these, until None is given. Each has credentialType, expireTimeInMs
        and credentialInfo. The Iceberg REST service hands on the first that is for storage."""
        self.call("vend", catalog=catalog, credentials=credentials)
