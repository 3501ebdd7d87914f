"""What the API asks of a catalog provider.

Before it calls for a change, the API has checked the request's spelling and whether the object
exists. A load raises the not-found error itself, in the provider's own words.
"""

from abc import ABC, abstractmethod
from typing import Protocol

from standins.gravitino.errors import Json, unsupported


class Views(ABC):
    @abstractmethod
    def names(self, schema: str) -> list[str]: ...

    @abstractmethod
    def load(self, schema: str, name: str) -> Json: ...

    @abstractmethod
    def create(self, schema: str, view: Json) -> Json: ...

    def replace(self, schema: str, view: Json) -> None:
        raise unsupported(f"Catalog cannot replace view {schema}.{view['name']}")

    def rename(self, schema: str, name: str, new_name: str) -> None:
        raise unsupported(f"Catalog cannot rename view {schema}.{name} to {new_name}")

    def drop(self, schema: str, name: str) -> None:
        raise unsupported(f"Catalog cannot drop view {schema}.{name}")

    def check_writable(self) -> None:
        """Refuses a drop whether or not the view exists."""
        return


class Partitions(Protocol):
    def names(self) -> list[str]: ...

    def details(self) -> list[Json]: ...

    def get(self, name: str) -> Json: ...

    def add(self, partition: Json) -> Json: ...

    def drop(self, name: str) -> bool: ...


class Provider(ABC):
    name_pattern = r"(?a)\w[\w/=-]{0,63}"  # binds new names only
    has_not_null = True
    has_defaults = False
    reserved_properties: tuple[str, ...] = ()
    immutable_properties: tuple[str, ...] = ()

    @abstractmethod
    def list_schemas(self) -> list[str]: ...

    @abstractmethod
    def load_schema(self, name: str) -> Json:
        """The schema's comment and properties."""

    @abstractmethod
    def list_tables(self, schema: str) -> list[str]: ...

    @abstractmethod
    def load_table(self, schema: str, name: str) -> Json: ...

    def list_child_schemas(self, parent: str) -> list[str]:
        raise unsupported(f"Catalog does not support schemas below {parent}")

    def schema_levels(self, name: str) -> list[str]:
        return [name]

    def create_schema(self, schema: Json) -> None:
        raise unsupported(f"Catalog cannot create schema {schema['name']}")

    def set_schema_properties(self, name: str, properties: dict[str, str]) -> None:
        raise unsupported(f"Catalog cannot alter schema {name}")

    def drop_schema(self, name: str, *, cascade: bool) -> None:
        raise unsupported(f"Catalog cannot drop schema {name}")

    def create_table(self, schema: str, table: Json) -> None:
        """The reply echoes `table`, with whatever this adds to it."""
        raise unsupported(f"Catalog cannot create table {schema}.{table['name']}")

    def alter_table(self, schema: str, table: Json, updates: list[Json]) -> Json:
        """Takes the table as just loaded, and returns it altered."""
        raise unsupported(f"Catalog cannot alter table {schema}.{table['name']}")

    def check_drop(self, *, purge: bool) -> None:
        """Refuses a kind of drop whether or not the table exists."""
        return

    def drop_table(self, schema: str, name: str, *, purge: bool) -> None:
        raise unsupported(f"Catalog cannot drop table {schema}.{name}")

    def partitions(self, schema: str, table: str) -> Partitions:
        self.load_table(schema, table)
        raise unsupported("Table does not support partition operations.")

    def views(self) -> Views:
        raise unsupported("Catalog does not support view operations")
