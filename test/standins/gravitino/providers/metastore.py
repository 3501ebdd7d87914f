"""A Hive metastore over Thrift, for the provider hive and the back ends of that name."""

import getpass
import time
from typing import Any
from urllib.parse import urlsplit

from hive_metastore import ThriftHiveMetastore, ttypes
from thrift.protocol.TBinaryProtocol import TBinaryProtocolAccelerated
from thrift.transport import TSocket, TTransport

from standins.gravitino.errors import Json, not_empty
from standins.gravitino.providers.pool import Pool

VIEW = "VIRTUAL_VIEW"
TIMEOUT_MS = 60_000


class Connection(ThriftHiveMetastore.Client):
    def __init__(self, uris: str) -> None:
        address = urlsplit(uris.split(",")[0].strip())
        socket = TSocket.TSocket(address.hostname, address.port)
        socket.setTimeout(TIMEOUT_MS)
        transport = TTransport.TBufferedTransport(socket)
        transport.open()
        super().__init__(TBinaryProtocolAccelerated(transport))
        self.close = transport.close


def new_hive_table(
    schema: str,
    name: str,
    table_type: str,
    columns: list[ttypes.FieldSchema],
    parameters: dict[str, str],
    classes: tuple[str | None, str | None, str | None] = (None, None, None),
) -> ttypes.Table:
    """`classes` are the input format, the output format and the serde."""
    storage = ttypes.StorageDescriptor(
        cols=columns,
        inputFormat=classes[0],
        outputFormat=classes[1],
        serdeInfo=ttypes.SerDeInfo(serializationLib=classes[2], parameters={}),
        numBuckets=0,
        parameters={},
    )
    return ttypes.Table(
        tableName=name,
        dbName=schema,
        owner=getpass.getuser(),
        createTime=int(time.time()),
        sd=storage,
        partitionKeys=[],
        parameters=parameters | ({"EXTERNAL": "TRUE"} if table_type == "EXTERNAL_TABLE" else {}),
        tableType=table_type,
    )


def format_of(table: ttypes.Table) -> str:
    """iceberg, iceberg-view, paimon, or nothing."""
    return table.parameters.get("table_type", "").lower()


class Metastore:
    def __init__(self, uris: str) -> None:
        self._pool = Pool(
            lambda: Connection(uris),
            lambda _, error: isinstance(error, TTransport.TTransportException | OSError),
        )

    def call(self, method: str, *arguments: Any) -> Any:
        return self._pool.run(lambda connection: getattr(connection, method)(*arguments))

    def find(self, method: str, *arguments: Any) -> Any:
        try:
            return self.call(method, *arguments)
        except ttypes.NoSuchObjectException:
            return None

    def table(self, schema: str, name: str) -> ttypes.Table | None:
        return self.find("get_table", schema, name)

    def tables(self, schema: str) -> list[ttypes.Table]:
        names = self.call("get_all_tables", schema)
        tables = self.call("get_table_objects_by_name", schema, names) if names else []
        return sorted(tables, key=lambda table: table.tableName)

    def rename_table(self, schema: str, name: str, new_name: str) -> None:
        table = self.table(schema, name)
        table.tableName = new_name
        self.call("alter_table", schema, name, table)

    def schema(self, name: str) -> Json | None:
        database = self.find("get_database", name)
        if not database:
            return None
        return {
            "comment": database.description,
            "properties": database.parameters | {"location": database.locationUri},
        }

    def create_schema(self, schema: Json, default_location: str | None = None) -> None:
        properties = dict(schema["properties"])
        location = properties.pop("location", default_location)
        database = ttypes.Database(schema["name"], schema["comment"], location, properties)
        database.ownerName, database.ownerType = getpass.getuser(), ttypes.PrincipalType.USER
        self.call("create_database", database)

    def set_schema_properties(self, name: str, properties: dict[str, str]) -> None:
        database = self.call("get_database", name)
        database.parameters = {key: value for key, value in properties.items() if key != "location"}
        self.call("alter_database", name, database)

    def drop_schema(self, name: str, *, cascade: bool) -> None:
        try:
            self.call("drop_database", name, True, cascade)
        except ttypes.InvalidOperationException as error:
            raise not_empty("Schema", name) from error
