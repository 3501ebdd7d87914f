"""A Hive table's partitions. Gravitino works from their names, and never unescapes a value."""

import copy
import time

from hive_metastore import ttypes

from standins.gravitino.datatypes import literal
from standins.gravitino.errors import GravitinoError, Json, already_exists, no_such, require
from standins.gravitino.providers.metastore import Metastore

ALL = -1
ESCAPED = set("\"#%'*/:=?\\\x7f{[]^") | {chr(code) for code in range(32)}


def escape(value: str) -> str:
    return "".join(
        f"%{ord(character):02X}" if character in ESCAPED else character for character in value
    )


class HivePartitions:
    def __init__(self, metastore: Metastore, table: ttypes.Table) -> None:
        self.metastore = metastore
        self.table = table
        self.address = (table.dbName, table.tableName)
        self.keys = [key.name for key in table.partitionKeys]

    def _name(self, values: list[str]) -> str:
        return "/".join(f"{key}={value}" for key, value in zip(self.keys, values, strict=True))

    def _missing(self, name: str) -> GravitinoError:
        return no_such("Partition", f"Hive partition {name} does not exist in Hive Metastore")

    def _values(self, name: str) -> list[str]:
        pairs = [part.split("=", 1) for part in name.split("/")]
        if any(len(pair) != 2 or pair[0] not in self.keys for pair in pairs):
            raise self._missing(name)
        return [dict(pairs).get(key, "") for key in self.keys]

    def _described(self, partition: ttypes.Partition) -> Json:
        values = [escape(value) for value in partition.values]
        return {
            "type": "identity",
            "name": self._name(values),
            "fieldNames": [[key] for key in self.keys],
            "values": [literal("string", value) for value in values],
            "properties": partition.parameters,
        }

    def names(self) -> list[str]:
        return self.metastore.call("get_partition_names", *self.address, ALL)

    def details(self) -> list[Json]:
        return [
            self._described(partition)
            for partition in self.metastore.call("get_partitions", *self.address, ALL)
        ]

    def get(self, name: str) -> Json:
        if partition := self.metastore.find("get_partition", *self.address, self._values(name)):
            return self._described(partition)
        raise self._missing(name)

    def add(self, partition: Json) -> Json:
        require(partition.get("type") == "identity", "Hive only supports identity partition")
        given = dict(
            zip((path[0] for path in partition["fieldNames"]), partition["values"], strict=False)
        )
        require(
            sorted(given) == sorted(self.keys), f"Hive partition field names must be {self.keys}"
        )
        name = self._name([given[key]["value"] for key in self.keys])
        storage = copy.copy(self.table.sd)
        storage.location = None
        parameters = partition.get("properties") or {}
        stored = ttypes.Partition(
            self._values(name), *self.address, int(time.time()), 0, storage, parameters
        )
        try:
            return self._described(self.metastore.call("add_partition", stored))
        except ttypes.AlreadyExistsException as error:
            raise already_exists("Partition", name) from error

    def drop(self, name: str) -> bool:
        """A name may leave keys out, and then stands for all their values."""
        partitions = (
            self.metastore.find("get_partitions_ps", *self.address, self._values(name), ALL) or []
        )
        for partition in partitions:
            self.metastore.call("drop_partition", *self.address, partition.values, True)
        return bool(partitions)
